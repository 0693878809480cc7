"""Parakeet's recognition of one clip, as timed words."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.spoken_languages import DEFAULT_LANGUAGES
from voicedesk.engines.parakeet.alphabets import Alphabets
from voicedesk.engines.parakeet.clock_times import may_be_time, with_times, without_digits
from voicedesk.engines.parakeet.config import FRAME_S, Config
from voicedesk.engines.parakeet.convert import PIECES_FILE
from voicedesk.engines.parakeet.encoder import Encoder
from voicedesk.engines.parakeet.features import MIN_SAMPLES, features
from voicedesk.engines.parakeet.hotwords import WORD_START, Hotwords, recases_a_word
from voicedesk.engines.parakeet.transducer import Emission, Transducer
from voicedesk.engines.protocols import DictationHints, Word, text_of
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import read_json
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights

_NO_HINTS = DictationHints()


class Parakeet:
    """The loaded model, with the user's hotwords and languages."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        self.config, weights = Config.read(folder), Weights(folder)
        self.encoder = Encoder(self.config, Graph(weights, backend))
        self.transducer = Transducer(self.config, weights)  # steps too small to be worth a GPU
        self._pieces: list[str] = read_json(folder / PIECES_FILE)
        self._terms: Sequence[str] = ()
        self._hotwords = lru_cache(2)(partial(Hotwords, pieces=self._pieces))  # with commands, and without
        self._without_digits = without_digits(self._pieces)
        self._languages = DEFAULT_LANGUAGES
        self._alphabets = lru_cache(1)(partial(Alphabets, pieces=self._pieces))
        self._alphabets(self._languages)  # now, and not while the first turn waits

    def expect(self, languages: Sequence[str]) -> None:
        self._languages = tuple(languages)

    def set_hotwords(self, terms: Sequence[str]) -> None:
        self._terms = tuple(term for term in terms if not recases_a_word(term))

    def recognize(self, clip: Samples, cancel: CancelToken, hints: DictationHints = _NO_HINTS) -> list[Word]:
        """Returns the words in `clip`, which is 16 kHz audio of at most 30 s."""
        if len(clip) < MIN_SAMPLES:
            return []
        encoded = self.encoder.encode(features(clip, self.config.mel_bins), cancel)
        is_biased = self._terms or hints.commands
        hotwords = self._hotwords(self._terms, commands=hints.commands) if is_biased else None
        decode = partial(self.transducer.decode, encoded, cancel, hotwords)
        join = partial(join_words, pieces=self._pieces, clip_s=len(clip) / SPEECH_RATE_HZ)
        words = join(self._alphabets(self._languages).respell(decode(), decode))
        if hints.times_in and any(map(may_be_time, words)):
            spelt_out = join(self.transducer.decode(encoded, cancel, choose=self._without_digits))
            return with_times(words, hints.times_in(text_of(spelt_out)))
        return words


def join_words(emissions: Sequence[Emission], pieces: Sequence[str], clip_s: float) -> list[Word]:
    """Joins emitted subword tokens into timed words, and drops control tokens."""
    words: list[Word] = []
    for emission in emissions:
        piece = WORD_START + emission.term if emission.term else pieces[emission.token]
        if piece.startswith("<") and piece.endswith(">"):
            continue
        start_s = min(emission.frame * FRAME_S, clip_s)
        end_s = min((emission.frame + emission.frames) * FRAME_S, clip_s)
        word = Word(piece.removeprefix(WORD_START), start_s, end_s, confidence=emission.probability)
        if piece.startswith(WORD_START) or not words:
            words.append(word)
        else:
            words[-1] = words[-1].continued_by(word)
    return [word for word in words if word.text]
