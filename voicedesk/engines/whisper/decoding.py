"""Greedy decoding of one clip: its language, and then its text, with a way out of loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voicedesk.engines.common.spoken_languages import DEFAULT_LANGUAGES
from voicedesk.engines.whisper.config import Config
from voicedesk.engines.whisper.network import Prediction
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.sampling import Sampler

Read = Callable[[int, int], Prediction]
"""Takes a token and its position."""

_GREEDY = Sampler(temperature=0)
_NO_SPEECH = 0.6  # speech in loud noise reaches about 0.4; above this the model invents words
_SHORT_CLIP_S, _EXPECTED_LEAD = (
    3,
    2.0,
)  # a word or two of English can pass for Thai, by up to this many logits
_FEWEST_REPEATS = 3
_MOST_LOOPS = 3
# People repeat themselves too, so it is a loop only once the repeats alone could not be said in the time.
_REPEATED_TOKENS, _REPEATED_TOKENS_PER_S = 12, 6


@dataclass(frozen=True)
class Decoded:
    language: int
    tokens: list[int]
    attention: list[Floats]
    """For each token, and then for the end."""
    probabilities: list[float]

    @property
    def mean_log_probability(self) -> float:
        return float(np.log(self.probabilities).mean()) if self.probabilities else -np.inf


def decode(read: Read, config: Config, clip_s: float, expected: Sequence[str] = DEFAULT_LANGUAGES) -> Decoded:
    special = config.tokens
    opening = read(special.start, 0).logits.copy()
    is_short = clip_s < _SHORT_CLIP_S
    favoured = [special.languages[code] for code in expected if is_short and code in special.languages]
    language = max(
        special.languages.values(), key=lambda token: opening[token] + _EXPECTED_LEAD * (token in favoured)
    )
    if _probability(opening, special.no_speech) > _NO_SPEECH:
        return Decoded(language, [], [], [])
    # The language of a word or two is a poor guess, so an unexpected one must also give the likelier text.
    rivals = (
        [max(favoured, key=lambda token: opening[token])] if favoured and language not in favoured else []
    )
    texts = [_decode_in(each, read, config, clip_s) for each in (language, *rivals)]
    return max(texts, key=lambda text: text.mean_log_probability)


def _decode_in(language: int, read: Read, config: Config, clip_s: float) -> Decoded:
    special = config.tokens
    prompt = special.prompt(language)
    for position in range(1, len(prompt) - 1):
        read(prompt[position], position)

    tokens, attention = list(prompt), []
    probabilities: list[float] = []
    forbidden, loops = special.suppressed_first, 0
    while True:
        prediction = read(tokens[-1], len(tokens) - 1)
        attention.append(prediction.attention)
        prediction.logits[special.suppressed + forbidden] = -np.inf
        token = _GREEDY.choose(prediction.logits[: special.end + 1], seed=0, position=0)
        if token == special.end or len(tokens) == config.positions or loops == _MOST_LOOPS:
            return Decoded(language, tokens[len(prompt) :], attention, probabilities)
        tokens.append(token)
        probabilities.append(_probability(prediction.logits[: special.end + 1], token))
        forbidden = []
        if repeated := looping_tail(tokens, _REPEATED_TOKENS + int(_REPEATED_TOKENS_PER_S * clip_s)):
            # Back to where it began to repeat, to take another way: the rest of the clip may hold words.
            forbidden, loops = [tokens[-repeated]], loops + 1
            del tokens[-repeated:], attention[-repeated:], probabilities[-repeated:]


def looping_tail(tokens: Sequence[int], too_many: int) -> int:
    """How many of the last tokens only repeat those before them, if that is too many, and otherwise 0."""
    backwards = np.array(tokens[::-1])
    for period in np.flatnonzero(backwards == backwards[0])[1:]:
        repeated = int((backwards[period:] == backwards[:-period]).cumprod().sum())
        if repeated >= max(too_many, (_FEWEST_REPEATS - 1) * period):
            return repeated
    return 0


def _probability(logits: Floats, token: int) -> float:
    odds = np.exp(logits - logits.max())
    return float(odds[token] / odds.sum())
