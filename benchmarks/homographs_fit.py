"""Fits `resources/homographs/weights.json.gz`. Run it as `python -m benchmarks.homographs_fit`.

It is logistic regression by AdaGrad. Every noun, verb and adjective of a treebank teaches the grammar's
weights, and sentences whose homograph is labelled teach those and the weights of each sense.
"""

import gzip
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.homographs_data import (
    PARTS_BY_TAG,
    Example,
    Tagged,
    everyday,
    told_by_tags,
    treebank,
    wikipedia,
)
from voicedesk.engines.homographs.classifier import (
    WEIGHT_UNIT,
    WEIGHTS_FILE,
    Model,
    possible_readings,
    prior_feature,
)
from voicedesk.engines.homographs.context import Context, Token
from voicedesk.engines.homographs.readings import Part

_EPOCHS = 4
_RATE = 0.15
_EVERYDAY_REPEATS = 3  # they are few, and nearest to how an assistant talks
_CUT_SHARE = 0.15
_LEAST_USES = 4
_LEAST_WEIGHT = 0.25
_SECOND_TAG_SHARE = 0.15
_AUXILIARIES = {
    "be", "am", "is", "are", "was", "were", "been", "'s", "'re", "'m",
    "have", "has", "had", "'ve", "'d", "do", "does", "did",
}  # fmt: skip

Ids = NDArray[np.intp]


@dataclass(frozen=True)
class _Case:
    """A choice among candidates, each a part of speech with its features of sense."""

    grammar: Ids
    parts: Ids
    is_right: NDArray[np.bool_]
    turn_models: Ids | None = None
    """[candidates, features], padded with the id of no feature."""


class _Cases:
    """Turns sentences into cases, and numbers their features."""

    def __init__(self, lexicon: dict[str, str]) -> None:
        self.grammar: dict[str, int] = {}
        self.sense: dict[str, int] = {"": 0}
        self._lexicon = lexicon
        self._random = random.Random(0)

    def of_sentence(self, sentence: Tagged) -> Iterator[_Case]:
        parts = np.arange(len(Part))
        for index, tag in enumerate(sentence.tags):
            usual = self._lexicon.get(sentence.tokens[index].key, "")
            # Auxiliaries and most adverbs stand where no homograph could.
            if tag in PARTS_BY_TAG and not _is_function_word(sentence.tokens[index].key, tag, usual):
                context = self._context(sentence.tokens, index)
                yield _Case(_ids(context.of_grammar(), self.grammar), parts, parts == PARTS_BY_TAG[tag])

    def of_example(self, example: Example) -> Iterator[_Case]:
        token, context = example.tokens[example.index], self._context(example.tokens, example.index)
        if example.reading not in (readings := possible_readings(example.tokens, example.index)):
            return
        candidates = [(reading, part) for reading in readings for part in reading.parts]
        rows = [
            _ids([prior_feature(token, reading, part), *context.of_sense(reading)], self.sense)
            for reading, part in candidates
        ]
        yield _Case(
            _ids(context.of_grammar(), self.grammar),
            np.array([part for _, part in candidates]),
            np.array([reading == example.reading for reading, _ in candidates]),
            np.array([np.pad(row, (0, max(map(len, rows)) - len(row))) for row in rows]),
        )

    def _context(self, tokens: list[Token], index: int) -> Context:
        """Some are cut short, so that the model learns how unsure to be of a sentence still being written."""
        end = index + self._random.randint(2, 4)
        if self._random.random() < _CUT_SHARE and end < len(tokens):
            return Context(tokens[:end], index, self._lexicon, finished=False)
        return Context(tokens, index, self._lexicon)


def _is_function_word(word: str, tag: str, usual_tags: str) -> bool:
    return word in _AUXILIARIES or (tag == "RB" and "JJ" not in usual_tags)


def _ids(names: Iterable[str], known: dict[str, int]) -> Ids:
    return np.array([known.setdefault(name, len(known)) for name in names])


def _lexicon(sentences: list[Tagged]) -> dict[str, str]:
    """Words seen once are left out, so that fitting meets unknown words too."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for token, tag in zip(sentence.tokens, sentence.tags, strict=True):
            if tag and token.key[-1].isalpha():
                counts[token.key][tag] += 1
    return {
        word: "/".join(tag for tag, count in tags.most_common(2) if count >= _SECOND_TAG_SHARE * tags.total())
        for word, tags in counts.items()
        if tags.total() > 1
    }


def _descend(cases: list[_Case], features: _Cases) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The weights of grammar, as [features, parts], and of sense."""
    grammar, sense = np.zeros((len(features.grammar), len(Part))), np.zeros(len(features.sense))
    grammar_squares, sense_squares = np.full_like(grammar, 0.5), np.full_like(sense, 0.5)
    is_common = np.bincount(np.concatenate([case.grammar for case in cases])) >= _LEAST_USES
    shuffler = random.Random(0)
    for _ in range(_EPOCHS):
        for case in shuffler.sample(cases, len(cases)):
            rows = case.grammar[is_common[case.grammar]]
            scores = grammar[rows].sum(0)[case.parts]
            if case.turn_models is not None:
                scores += sense[case.turn_models].sum(1)
            odds = np.exp(scores - scores.max())
            errors = odds / odds.sum() - odds * case.is_right / odds[case.is_right].sum()
            slope = np.bincount(case.parts, errors, len(Part))
            grammar_squares[rows] += slope**2
            grammar[rows] -= _RATE * slope / np.sqrt(grammar_squares[rows])
            if case.turn_models is not None:
                ids, places = np.unique(case.turn_models.ravel(), return_inverse=True)
                slope = np.bincount(places, errors.repeat(case.turn_models.shape[1])) * (ids > 0)
                sense_squares[ids] += slope**2
                sense[ids] -= _RATE * slope / np.sqrt(sense_squares[ids])
    return grammar, sense


def fit(sentences: list[Tagged], examples: list[Example]) -> Model:
    features = _Cases(lexicon := _lexicon(sentences))
    cases = [case for sentence in sentences for case in features.of_sentence(sentence)]
    labelled = [*examples, *(example for sentence in sentences for example in told_by_tags(sentence))]
    cases += [case for example in labelled for case in features.of_example(example)]
    grammar, sense = _descend(cases, features)
    return Model(
        lexicon,
        {
            name: [round(weight / WEIGHT_UNIT) for weight in grammar[row]]
            for name, row in features.grammar.items()
            if np.abs(grammar[row]).max() >= _LEAST_WEIGHT
        },
        {name: weight for name, row in features.sense.items() if (weight := round(sense[row] / WEIGHT_UNIT))},
    )


if __name__ == "__main__":
    model = fit(
        [*treebank("ewt")], [*wikipedia("train"), *[*everyday("homographs_fit.txt")] * _EVERYDAY_REPEATS]
    )
    text = json.dumps(vars(model), separators=(",", ":"), sort_keys=True)
    WEIGHTS_FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
