"""Greedy decoding of one clip: language detection, and then the text, with recovery from repetition loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voicedesk.engines.common.spoken_languages import DEFAULT_LANGUAGES
from voicedesk.engines.whisper.config import Config
from voicedesk.engines.whisper.network import Prediction
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.sampling import Sampler

DecoderStep = Callable[[int, int], Prediction]
"""Runs the decoder on a token at a position."""

_GREEDY = Sampler(temperature=0)
_NO_SPEECH = 0.6  # speech in loud noise reaches about 0.4; above this the model hallucinates
_SHORT_CLIP_S = 3
_EXPECTED_LANGUAGE_BONUS = 2.0  # a word or two of English can pass for Thai, by up to this many logits
_MIN_REPEATS = 3
_MAX_LOOPS = 3
# People repeat themselves too, so it is a loop only once the repeats alone could not be said in the time.
_REPEATED_TOKENS, _REPEATED_TOKENS_PER_S = 12, 6


@dataclass(frozen=True)
class Decoded:
    """The result for one clip: its language token and its text tokens."""

    language: int
    tokens: list[int]
    attention: list[Floats]
    """The alignment heads' cross-attention for each token, and then for the end of the text."""
    probabilities: list[float]

    @property
    def mean_log_probability(self) -> float:
        return float(np.log(self.probabilities).mean()) if self.probabilities else -np.inf


def decode(
    step: DecoderStep, config: Config, clip_s: float, expected: Sequence[str] = DEFAULT_LANGUAGES
) -> Decoded:
    """Detects the language and decodes the text. On a short clip, the `expected` languages are favoured."""
    special = config.tokens
    opening = step(special.start, 0).logits.copy()
    is_short = clip_s < _SHORT_CLIP_S
    favoured = [special.languages[code] for code in expected if is_short and code in special.languages]
    language = max(
        special.languages.values(),
        key=lambda token: opening[token] + _EXPECTED_LANGUAGE_BONUS * (token in favoured),
    )
    if _probability(opening, special.no_speech) > _NO_SPEECH:
        return Decoded(language, [], [], [])
    # The language of a word or two is a poor guess, so an unexpected one must also give the likelier text.
    rivals = (
        [max(favoured, key=lambda token: opening[token])] if favoured and language not in favoured else []
    )
    texts = [_decode_in(each, step, config, clip_s) for each in (language, *rivals)]
    return max(texts, key=lambda text: text.mean_log_probability)


def _decode_in(language: int, step: DecoderStep, config: Config, clip_s: float) -> Decoded:
    special = config.tokens
    prompt = special.prompt(language)
    for position in range(1, len(prompt) - 1):
        step(prompt[position], position)

    tokens, attention = list(prompt), []
    probabilities: list[float] = []
    forbidden, loops = special.suppressed_first, 0
    while True:
        prediction = step(tokens[-1], len(tokens) - 1)
        attention.append(prediction.attention)
        prediction.logits[special.suppressed + forbidden] = -np.inf
        token = _GREEDY.choose(prediction.logits[: special.end + 1], seed=0, position=0)
        if token == special.end or len(tokens) == config.positions or loops == _MAX_LOOPS:
            return Decoded(language, tokens[len(prompt) :], attention, probabilities)
        tokens.append(token)
        probabilities.append(_probability(prediction.logits[: special.end + 1], token))
        forbidden = []
        if repeated := looping_tail(tokens, _REPEATED_TOKENS + int(_REPEATED_TOKENS_PER_S * clip_s)):
            # Backtrack to where the loop began and ban that token: the rest of the clip may hold words.
            forbidden, loops = [tokens[-repeated]], loops + 1
            del tokens[-repeated:], attention[-repeated:], probabilities[-repeated:]


def looping_tail(tokens: Sequence[int], too_many: int) -> int:
    """Returns how many of the last tokens only repeat those before them, or 0 if fewer than `too_many`."""
    backwards = np.array(tokens[::-1])
    for period in np.flatnonzero(backwards == backwards[0])[1:]:
        repeated = int((backwards[period:] == backwards[:-period]).cumprod().sum())
        if repeated >= max(too_many, (_MIN_REPEATS - 1) * period):
            return repeated
    return 0


def _probability(logits: Floats, token: int) -> float:
    odds = np.exp(logits - logits.max())
    return float(odds[token] / odds.sum())
