"""Scores each reading of a homograph by the fitted weights of its context's features."""

import gzip
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from voicedesk.engines.homographs.context import Context, Token, tokenize
from voicedesk.engines.homographs.readings import FOLDER, Part, Reading, homographs

WEIGHTS_FILE = FOLDER / "weights.json.gz"
WEIGHT_UNIT = 0.05
_CONFIDENCE_THRESHOLD = 0.95
_MAX_WORDS_TO_WAIT = 6


@dataclass(frozen=True)
class Model:
    """The classifier's weights by feature name, as integer multiples of `WEIGHT_UNIT`."""

    lexicon: Mapping[str, str]
    grammar: Mapping[str, Sequence[int]]
    """For each feature, one weight per `Part`."""
    sense: Mapping[str, int]


@dataclass(frozen=True)
class Choice:
    """The reading that was chosen for one homograph."""

    token: Token
    reading: Reading
    probability: float


@cache
def load_model() -> Model:
    return Model(**json.loads(gzip.decompress(WEIGHTS_FILE.read_bytes())))


def preload() -> None:
    """Reads the files, so that the first reply need not wait for them."""
    homographs()
    load_model()


def choose(words: Sequence[str], *, finished: bool = True) -> Iterator[Choice]:
    """Yields the likeliest reading of each homograph in `words`. Unless `finished`, more words may follow."""
    tokens = tokenize(words)
    for index, token in enumerate(tokens):
        if readings := possible_readings(tokens, index):
            context = Context(tokens, index, load_model().lexicon, finished=finished)
            odds = _odds(token, readings, context)
            yield Choice(token, readings[odds.index(max(odds))], max(odds) / sum(odds))


def first_in_doubt(before: Sequence[str], words: Sequence[str]) -> int | None:
    """Returns the index of the first of `words` whose reading the next few words could still change."""
    for choice in choose([*before, *words], finished=False):
        index = choice.token.word - len(before)
        if index >= max(0, len(words) - _MAX_WORDS_TO_WAIT) and choice.probability < _CONFIDENCE_THRESHOLD:
            return index
    return None


def possible_readings(tokens: Sequence[Token], index: int) -> list[Reading]:
    """Returns the readings that the token's capitalisation and next word allow."""
    token, following = tokens[index], tokens[index + 1].key if index + 1 < len(tokens) else ""
    return [
        reading
        for reading in homographs().get(token.key, ())
        if reading.needs in ("", following) and (token.text[0].isupper() or not reading.needs_capital)
    ]


def prior_feature(token: Token, reading: Reading, part: Part) -> str:
    """Returns the name of the feature that weighs how often this written form is that part of speech."""
    return f"{token.key} {reading.name} as {part.name}"


def _odds(token: Token, readings: Sequence[Reading], context: Context) -> list[float]:
    model = load_model()
    rows = [model.grammar[name] for name in context.of_grammar() if name in model.grammar]
    odds = []
    for reading in readings:
        sense = sum(model.sense.get(name, 0) for name in context.of_sense(reading))
        scores = (
            sense + sum(row[part] for row in rows) + model.sense.get(prior_feature(token, reading, part), 0)
            for part in reading.parts
        )
        odds.append(sum(math.exp(WEIGHT_UNIT * score) for score in scores))
    return odds
