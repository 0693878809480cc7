"""Kokoro as a `Voice`, which speaks a clause or a few at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING, Tempo
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.scripts import NON_LATIN
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.homographs import CONTEXT_WORDS
from voicedesk.engines.kokoro.model import Kokoro
from voicedesk.engines.kokoro.passages import passage_length, with_early_comma
from voicedesk.engines.kokoro.speakers import accent_of, choose_speaker
from voicedesk.engines.kokoro.spectra import RATE_HZ, synthesise
from voicedesk.engines.protocols import AudioChunk, VoiceOptions

_AUDIBLE = 0.002
_ONSET_SAMPLES = RATE_HZ // 100
_PAUSES_S = dict.fromkeys(".!?", 0.4) | dict.fromkeys(",;:", 0.2)
_PAUSE_BETWEEN_WORDS_S = 0.05
_OWN_RATES = 0.8, 1.25  # beyond these the model slurs or adds sounds, so its sound is stretched


class KokoroVoice:
    """A `Voice` with built-in speakers. Each accent's phonemiser starts when it is first needed."""

    min_words = 2

    def __init__(self, kokoro: Kokoro, speakers: Sequence[str]) -> None:
        self._kokoro, self._speakers = kokoro, speakers
        self._phonemizers: dict[str, Phonemizer] = {}
        self._phonemizer_for(speakers[0])

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> "KokoroStream":
        speaker = choose_speaker(self._speakers, voice_options.speaker, voice_options.language)
        return KokoroStream(self._kokoro, self._phonemizer_for(speaker), speaker, voice_options.rate, cancel)

    def _phonemizer_for(self, speaker: str) -> Phonemizer:
        accent = accent_of(speaker)
        if accent.espeak_voice not in self._phonemizers:
            self._phonemizers[accent.espeak_voice] = Phonemizer(accent.espeak_voice, accent.notation)
        return self._phonemizers[accent.espeak_voice]


class KokoroStream:
    """One utterance. All the sound of a passage is made before any is given, so it cannot break off."""

    def __init__(
        self, kokoro: Kokoro, phonemizer: Phonemizer, speaker: str, rate: float, cancel: CancelToken
    ) -> None:
        self._kokoro, self._phonemizer = kokoro, phonemizer
        self._speaker, self._cancel = speaker, cancel
        self._own_rate = float(np.clip(rate, *_OWN_RATES))
        self._stretch = rate / self._own_rate
        self._waiting: list[str] = []
        self._said: list[str] = []
        self._words_done = self._symbols_done = 0

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        # eSpeak would say "Japanese letter" for each character of a script that the voice lacks.
        self._waiting += [NON_LATIN.sub("", word) for word in text.split()]
        if following:  # part of a clause waits for the rest
            return
        words, self._waiting = self._waiting if self._said else with_early_comma(self._waiting), []
        phonemes = self._phonemizer.phonemize(words, self._said)
        self._said = [*self._said, *words][-CONTEXT_WORDS:]
        symbols, word_ends = phonemes.symbols, phonemes.word_ends
        while symbols or word_ends:
            length = passage_length(symbols, self._symbols_done)
            yield from self._passage(symbols[:length], [end for end in word_ends if end <= length])
            symbols, word_ends = symbols[length:], [end - length for end in word_ends if end > length]

    def _passage(self, symbols: str, word_ends: list[int]) -> Iterator[AudioChunk]:
        """Yields a chunk for each word, and then the pause."""
        symbols = symbols.rstrip()
        if not any(symbol.isalpha() and symbol in self._kokoro.vocabulary for symbol in symbols):
            yield self._chunk(NOTHING, len(word_ends))
            return
        plan = self._kokoro.plan(symbols, self._speaker, self._own_rate, self._cancel)
        yield self._chunk(NOTHING, 0)
        audio = synthesise(self._kokoro.spectrum(plan, self._cancel))
        audio /= max(np.abs(audio).max(), 1)  # the loudest speakers would clip
        self._symbols_done += len(symbols)
        start, end = _audible_range(audio)
        cuts = plan.ends.take(word_ends, mode="clip").clip(start, end) - start
        pause_s = _PAUSES_S.get(symbols[-1], _PAUSE_BETWEEN_WORDS_S) / self._own_rate
        *words, rest = np.split(audio[start : end + int(pause_s * RATE_HZ)], cuts)
        tempo = Tempo(self._stretch, RATE_HZ)
        for word in words:
            yield self._chunk(tempo.push(word), 1)
        yield self._chunk(np.concatenate([tempo.push(rest), tempo.finish()]), 0)

    def _chunk(self, audio: Samples, finished_words: int) -> AudioChunk:
        words = range(self._words_done, self._words_done + finished_words)
        self._words_done = words.stop
        return AudioChunk(audio, RATE_HZ, words)


def _audible_range(audio: Samples) -> tuple[int, int]:
    """Returns where the speech starts and ends. The model puts a third of a second or more around it."""
    is_audible = np.abs(audio) > _AUDIBLE
    return max(int(is_audible.argmax()) - _ONSET_SAMPLES, 0), len(audio) - int(is_audible[::-1].argmax())
