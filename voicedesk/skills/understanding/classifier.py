"""The intent classifier: two small networks over a sentence's embedding and its hashed n-grams.

One names the intent, and the other the kind of emergency. A third tells emergencies by the n-grams alone, so
it needs no encoder. `benchmarks/intents_fit.py` fits all three.
"""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.engines.protocols import SentenceEncoder
from voicedesk.paths import RESOURCES
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.understanding.words import plain
from voicedesk.storage.text import scrub

WEIGHTS_FILE = RESOURCES / "intents" / "classifier.npz"
_LAYERS = [7, 11]  # the earlier one knows more of a sentence's form, such as whether it is a question
_MAX_CHARACTERS_AT_EACH_END = 300
_STEM_LETTERS = 5
_CACHED_REQUESTS = 64

Floats = NDArray[np.float32]


class Features(NamedTuple):
    embedding: Floats
    ngrams: list[int]
    """The hashes of the words, their stems and their pairs."""

    def buckets(self, count: int) -> list[int]:
        return sorted({each % count for each in self.ngrams})


class Prediction(NamedTuple):
    """The probability of each label."""

    intents: dict[str, float]
    emergencies: dict[str, float]


@dataclass(frozen=True)
class Head:
    """One hidden layer over the embedding, beside a linear model of the n-grams."""

    labels: NDArray[np.str_]
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats
    ngrams: Floats

    def probabilities(self, features: Features) -> dict[str, float]:
        activations = np.maximum(features.embedding @ self.hidden + self.hidden_bias, 0)
        buckets = features.buckets(len(self.ngrams))
        lexical = self.ngrams[buckets].sum(axis=0) / np.sqrt(max(len(buckets), 1))
        logits = activations @ self.output + self.output_bias + lexical
        odds = np.exp(logits - logits.max())
        return dict(zip(self.labels.tolist(), (odds / odds.sum()).tolist(), strict=True))


class Classifier:
    """Predicts what a request means. Any thread may call it."""

    def __init__(self, encoder: SentenceEncoder, heads: Mapping[str, Head]) -> None:
        self._heads = heads
        # A draft, the final turn and its follow-ups ask about the same words.
        self._features = lru_cache(_CACHED_REQUESTS)(partial(features, encoder=encoder))
        self.predict = lru_cache(_CACHED_REQUESTS)(self._predict)

    @classmethod
    def load(cls, encoder: SentenceEncoder) -> Self:
        return cls(encoder, {name: _head(name) for name in Prediction._fields})

    def embed(self, text: str) -> Floats:
        """Returns the encoder's own sentence embedding, of unit length."""
        return np.split(self._features(text).embedding, len(_LAYERS))[-1]

    def _predict(self, request: str) -> Prediction:
        found = self._features(request)
        return Prediction(*(self._heads[head].probabilities(found) for head in Prediction._fields))


def emergencies_by_wording(request: str) -> dict[str, float]:
    """Returns the probability of each kind of emergency, without the encoder."""
    return _head("emergencies_by_wording").probabilities(features(request, None))


def features(request: str, encoder: SentenceEncoder | None) -> Features:
    """Case and punctuation are left out, since typists and recognisers differ in them."""
    text = scrub(request)
    if len(text) > 2 * _MAX_CHARACTERS_AT_EACH_END:
        text = f"{text[:_MAX_CHARACTERS_AT_EACH_END]} {text[-_MAX_CHARACTERS_AT_EACH_END:]}"
    bare = " ".join(re.sub(r"[,.!?¿¡;:\"“”«»]+(?!\w)|[¿¡\"“«]", " ", text.lower().replace("’", "'")).split())
    layers = encoder(bare)[_LAYERS] if encoder else np.empty((0, 0), np.float32)
    embedding = (layers / np.linalg.norm(layers, axis=1, keepdims=True)).ravel()
    words = re.sub(r"\d+(?:[.,:]\d+)*", "0", in_digits(plain(text))).split()
    pairs = map(" ".join, pairwise(["<", *words, ">"]))
    grams = {*words, *pairs, *(f"{word[:_STEM_LETTERS]}~" for word in words if len(word) >= _STEM_LETTERS)}
    return Features(embedding, [zlib.crc32(gram.encode()) for gram in grams])


@cache
def _head(name: str) -> Head:
    with np.load(WEIGHTS_FILE) as file:
        labels, *weights = (file[f"{name}.{each.name}"] for each in fields(Head))
    return Head(labels, *(each.astype(np.float32) for each in weights))
