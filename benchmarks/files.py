"""How often the passage that is quoted from a file holds the answer.

The texts and questions are XQuAD's (Artetxe, Ruder and Yogatama; CC BY-SA 4.0), and each article is one file.
The search was tuned on the even articles, and this scores the odd ones. A passage is right if it holds the
marked answer. An unrelated question is one about the next article, and should find nothing.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.material import engine, shared
from benchmarks.report import Table
from voicedesk.documents.answers import answer
from voicedesk.documents.document import Document
from voicedesk.documents.search import Embed, Index
from voicedesk.skills.understanding.classifier import Classifier

Article = dict[str, Any]


def measure() -> Table:
    embed = Classifier.load(engine("minilm")).embed
    heading = ["", "Questions", "In the quoted passage", "In those given to a model", "Unrelated: none found"]
    cases = {"English": ("en", embed), "English, no encoder": ("en", None), "German": ("de", embed)}
    return [heading, *([name, *score(articles(code)[1::2], by)] for name, (code, by) in cases.items())]


def articles(language: str) -> list[Article]:
    return json.loads(shared("data", "documents", f"xquad.{language}.json").read_text("utf-8"))["data"]


def score(chosen: list[Article], embed: Embed | None) -> list[object]:
    quoted, given, declined = [], [], []
    for article, other in zip(chosen, [*chosen[1:], chosen[0]], strict=True):
        index = Index(Document(Path(), "\n\n".join(each["context"] for each in article["paragraphs"])))
        for question, offset in _questions(article):
            for hits, by_model in ((quoted, False), (given, True)):
                passages = answer(index, question, embed, by_model=by_model).passages
                hits.append(any(start <= offset < end for start, end in passages))
        declined += [not answer(index, each, embed, by_model=False).passages for each, _ in _questions(other)]
    return [len(quoted), *(f"{100 * sum(hits) / len(hits):.0f} %" for hits in (quoted, given, declined))]


def _questions(article: Article) -> Iterator[tuple[str, int]]:
    """Yields each question, with where its answer starts in the whole article."""
    start = 0
    for paragraph in article["paragraphs"]:
        yield from (
            (each["question"], start + each["answers"][0]["answer_start"]) for each in paragraph["qas"]
        )
        start += len(paragraph["context"]) + 2
