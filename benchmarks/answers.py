"""How each chat model does on one set of 100 requests, with no skill or tool to help it.

The catalogue's `score` and `jobs` are copied from this table. The requests are in answers.toml, and replies
are judged by its patterns, on their first 60 words. Each goes to standard error with its verdict.

Replies are kept in the benchmarks' cache, so judging them again needs no model. To measure a model whose
weights have changed, delete its file there.
"""

import json
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.material import CACHE, engine
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.memory import Exchange, Memory
from voicedesk.conversation.responder import Responder
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import ChatModel
from voicedesk.pipeline.chat_session import SilentVoice
from voicedesk.runtime.worker import Worker
from voicedesk.skills.builtin.clipboard import REQUESTS, prompt_about
from voicedesk.text.languages import identify

MODELS = ("smollm2-135m", "smollm2-360m", "smollm2-1.7b", "smollm3-3b")
LANGUAGES = ("de", "fr", "es", "it", "pt")
JOBS = ("explain", "summarise", "draft", "translate", "sums", *LANGUAGES)
PASS_MARK = 0.75
JUDGED_WORDS = 60
"""A reply is cut off here, or one that rambles would come upon the answer by chance."""


@dataclass(frozen=True)
class Item:
    """A request, and the patterns that judge a reply to it."""

    kind: str
    ask: str
    must: Sequence[str]
    must_not: Sequence[str] = ()
    text: str = ""
    earlier: Sequence[str] = ()

    @property
    def request(self) -> str:
        return prompt_about(self.text, self.ask.format(**REQUESTS)) if self.text else self.ask

    def is_answered_by(self, reply: str) -> bool:
        said = " ".join(reply.replace("’", "'").replace("*", "").lstrip(' "“«').split()[:JUDGED_WORDS])
        only_repeats = self.kind in REQUESTS and self.text.rstrip(".") in said
        return (
            all(re.search(pattern, said, re.IGNORECASE) for pattern in self.must)
            and not any(re.search(pattern, said, re.IGNORECASE) for pattern in self.must_not)
            and not only_repeats
            and (self.kind not in LANGUAGES or identify(said) in (self.kind, None))
        )


def items() -> list[Item]:
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    unable = kinds.pop("patterns")["unable"]
    return [
        Item(kind, **entry | {"must": [pattern.replace("{unable}", unable) for pattern in entry["must"]]})
        for kind, entries in kinds.items()
        for entry in entries
    ]


def measure() -> Table:
    verdicts = {model: judged(model) for model in MODELS}
    totals = [sum(map(sum, by_kind.values())) for by_kind in verdicts.values()]
    rows = [
        [kind, len(marks), *(_cell(kind, by_kind[kind]) for by_kind in verdicts.values())]
        for kind, marks in verdicts[MODELS[0]].items()
    ]
    return [["", "of", *MODELS], ["score", len(items()), *totals], *rows]


def judged(model: str) -> dict[str, list[bool]]:
    """Returns whether each reply is right, by the kind of request."""
    verdicts: dict[str, list[bool]] = {}
    for item, reply in _replies(model):
        verdicts.setdefault(item.kind, []).append(is_right := item.is_answered_by(reply))
        print(
            "✓" if is_right else "✗",
            model,
            (item.text or item.ask)[:50],
            "=>",
            *reply.split(),
            file=sys.stderr,
        )
    return verdicts


def _cell(kind: str, marks: Sequence[bool]) -> str:
    is_given = kind in JOBS and sum(marks) >= PASS_MARK * len(marks)
    return f"**{sum(marks)}**" if is_given else str(sum(marks))


def _replies(model: str) -> Iterator[tuple[Item, str]]:
    path, chat = CACHE / "answers" / f"{model}.json", None
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = json.loads(path.read_text("utf-8")) if path.exists() else {}
    for item in items():
        if (key := "\n".join([DEFAULT_SYSTEM_PROMPT, *item.earlier, item.request])) not in kept:
            chat = chat or engine(model)
            kept[key] = _reply(chat, item)
            path.write_text(json.dumps(kept, ensure_ascii=False, indent=1), "utf-8")
        yield item, kept[key]


def _reply(chat: ChatModel, item: Item) -> str:
    memory, reply = Memory(DEFAULT_SYSTEM_PROMPT), ""
    memory.restore(map(Exchange, item.earlier[::2], item.earlier[1::2]))
    with closing(Worker()) as worker:
        responder = Responder(chat, Synthesizer(SilentVoice(), worker))
        if item.text:
            write = responder.prompt_writer(memory, item.request, item.ask.format(**REQUESTS))
        else:
            write = responder.writer(memory, item.request)
        for piece in write(CancelToken()):
            if isinstance(piece, str) and len((reply := reply + piece).split()) > JUDGED_WORDS:
                break
    return reply
