"""Finding the sentences that answer a question, by their words (BM25) and by their meaning."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voicedesk.documents.document import Document
from voicedesk.skills.wording import keywords

Floats = NDArray[np.float32]
Embed = Callable[[str], Floats]
"""Returns a sentence's embedding, of unit length."""

MONEY = re.compile(r"[$£€¥₹] ?\d|\d ?(?:[$£€%]|(?:dollars|pounds|euros|EUR|USD|GBP|per ?cent)\b)")
DATE = re.compile(
    r"\b(?:January|February|March|April|May \d|\d\w* (?:of )?May|June|July|August|September|October|November"
    r"|December|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[Tt]omorrow|\d+[./-]\d+[./-]\d+|\d\d?:\d\d"
    r"|(?:within|next|in) (?:\w+ )?(?:hours|days|weeks?|months?))"
)
_ANSWER_TYPES = [
    (re.compile(asks, re.IGNORECASE), holds)
    for asks, holds in (
        (r"\bhow much\b|\b(?:costs?|price|amount|owe|total|fee)\b", MONEY),
        (r"\bwhen\b|\b(?:what|which) (?:day|date|time)\b|\bdeadline\b|\bhow (?:long|soon)\b", DATE),
        (r"\b(?:tele)?phone\b|\b(?:call|ring|contact)\b", re.compile(r"\d[\d ()-]{7,}\d|\w@\w")),
    )
]
_K1, _B = 1.2, 0.5
_TYPE_BONUS = 0.2
_MIN_SCORE, _MIN_SCORE_BY_WORDS = 0.4, 0.15  # with the cosine added, and without
_SHORTLIST = 40
_STEM_LETTERS = 6


def terms(text: str) -> set[str]:
    """Returns the text's keywords, cut short so that "payment" meets "payments" in other languages too."""
    return {word[:_STEM_LETTERS] if word.isalpha() else word for word in keywords(text)}


class Index:
    """A document's sentences, ready to search. Embeddings are added as they are made, from any thread."""

    def __init__(self, document: Document, check: Callable[[], None] = lambda: None) -> None:
        self.document = document
        self.terms: list[set[str]] = []
        self._sentences_with: dict[str, list[int]] = defaultdict(list)
        self._embeddings: dict[int, Floats] = {}
        for number, sentence in enumerate(document.sentences):
            check()
            self.terms.append(terms(document[sentence]))
            for term in self.terms[-1]:
                self._sentences_with[term].append(number)

    def count(self, term: str) -> int:
        """Returns how many sentences hold a term."""
        return len(self._sentences_with.get(term, ()))

    def rarity(self, term: str) -> float:
        """Returns a term's inverse document frequency."""
        return math.log(1 + (len(self.terms) - self.count(term) + 0.5) / (self.count(term) + 0.5))

    def embedding(self, number: int, embed: Embed) -> Floats:
        if number not in self._embeddings:
            self._embeddings[number] = embed(self._text(number))
        return self._embeddings[number]

    def search(self, question: str, embed: Embed | None, count: int) -> list[int]:
        """Returns the indices of up to `count` sentences that bear on a question, the best first.

        Sentences with no embedding yet are found only if their words put them on the shortlist.
        """
        scores = self._word_scores(terms(question))
        candidates = np.argsort(-scores, kind="stable")[:_SHORTLIST].tolist()
        if embed:
            for number in candidates:
                self.embedding(number, embed)
            known = dict(self._embeddings)
            scores[list(known)] += np.stack(list(known.values())) @ embed(question)
            candidates = np.argsort(-scores, kind="stable")[:_SHORTLIST].tolist()
        wanted = [holds for asks, holds in _ANSWER_TYPES if asks.search(question)]
        for number in candidates:
            scores[number] += _TYPE_BONUS * any(holds.search(self._text(number)) for holds in wanted)
        best = sorted(candidates, key=lambda number: -scores[number])[:count]
        return [number for number in best if scores[number] >= (_MIN_SCORE if embed else _MIN_SCORE_BY_WORDS)]

    def _word_scores(self, asked: set[str]) -> NDArray[np.float64]:
        """Returns each sentence's BM25 score, as a share of what a sentence with every term would get."""
        scores = np.zeros(len(self.terms))
        for term in asked:
            scores[self._sentences_with.get(term, [])] += self.rarity(term)
        return scores * self._length_weights / (sum(map(self.rarity, asked)) or 1)

    @cached_property
    def _length_weights(self) -> NDArray[np.float64]:
        lengths = np.array([len(each) for each in self.terms], np.float64)
        weights = (_K1 + 1) / (1 + _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1)))
        return np.minimum(weights, 1.0)  # or a heading would beat the sentence under it

    def _text(self, number: int) -> str:
        return self.document[self.document.sentences[number]]
