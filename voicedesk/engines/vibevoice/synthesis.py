"""Synthesis passage by passage, under the watchdog."""

from collections.abc import Iterator, Sequence

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import Attempt, WatchedStream
from voicedesk.engines.protocols import AudioChunk, Line
from voicedesk.engines.vibevoice.model import Generation, VibeVoice
from voicedesk.runtime.convert.checkpoint import Floats

_CONTEXT_PER_TOKEN = 10
"""A token of text takes about three positions with its speech. The rest is for the voices, and to spare."""


class VibeVoiceStream:
    """One utterance or script.

    Each passage starts afresh from the voices, so memory does not grow with a script's length.
    """

    def __init__(self, model: VibeVoice, voices: Sequence[Floats], rate: float, cancel: CancelToken) -> None:
        self._prompter, self._max_tokens = model.prompter, model.language.context // _CONTEXT_PER_TOKEN
        self._generator = _SpeechGenerator(model, voices, cancel)
        self._utterance = WatchedStream(self._generator, rate)

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        passages = self._prompter.passages([Line(0, text)], self._max_tokens)
        *earlier, last = [line.text for (line,) in passages] or [""]
        for piece in earlier:
            yield from self._utterance.speak(piece)
        yield from self._utterance.speak(last, following)

    def speak_script(self, script: Sequence[Line]) -> Iterator[AudioChunk]:
        for passage in self._prompter.passages(script, self._max_tokens):
            self._generator.speakers = [line.speaker for line in passage]
            yield from self._utterance.speak("\n".join(line.text for line in passage))


class _SpeechGenerator:
    resumes = True
    _generation: Generation

    def __init__(self, model: VibeVoice, voices: Sequence[Floats], cancel: CancelToken) -> None:
        self._model, self._voices, self._cancel = model, voices, cancel
        self.rate_hz = model.config.rate_hz
        self.speakers = [0]
        """The speaker of each line of the next text."""

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        if attempt.kept_samples:
            self._generation.rewind(attempt.kept_samples)
        else:
            lines = [Line(*line) for line in zip(self.speakers, text.split("\n"), strict=True)]
            self._generation = Generation(self._model, self._voices, lines, self._cancel)
            yield from (NOTHING for _ in self._generation.begin())
        yield from self._generation.run(attempt.random(text))
