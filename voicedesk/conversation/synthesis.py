"""Synthesising phrases, and mapping the playback's position back to the words that were played."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from voicedesk.audio.tempo import Tempo
from voicedesk.cancel import CancelToken
from voicedesk.conversation.gate import Gate
from voicedesk.conversation.pace import Pace
from voicedesk.conversation.ports import Playback
from voicedesk.engines.common.tts_watchdog import validated_audio
from voicedesk.engines.protocols import AudioChunk, StyledVoice, Voice, VoiceOptions, VoiceStream
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.text.languages import VoiceRouter
from voicedesk.text.normalisation import Phrase

_WORD_TAIL_S = 0.08  # a word is understood a little before its last sample


@dataclass(frozen=True)
class Synthesizer:
    """A voice, with the worker, the options and the measured pace that it runs with."""

    voice: Voice
    worker: Worker
    voice_options: VoiceOptions = field(default_factory=VoiceOptions)
    pace: Pace = field(default_factory=Pace)
    router: VoiceRouter | None = None
    """Picks the voice for each language. Without it, `voice` is given every language."""

    @property
    def style_tags(self) -> Sequence[str]:
        return self.voice.style_tags if isinstance(self.voice, StyledVoice) else ()


class SpeechStream:
    """The sound of one reply. It is synthesised at once, and held back until `play_on`."""

    def __init__(self, synthesizer: Synthesizer, cancel: CancelToken) -> None:
        self.phrases: list[Phrase] = []
        self._synthesizer, self._voice, self._cancel = synthesizer, synthesizer.voice, cancel
        self._gate: Gate[Playback] = Gate()
        self._playback: Playback | None = None
        self._tempo: Tempo | None = None
        self._held: list[AudioChunk] = []
        self._has_sound = False
        self._sent_s = self._stopped_at_s = 0.0
        self._word_ends_s: list[float] = []

    def say(self, phrase: Phrase, on_error: Callable[[Exception], None]) -> None:
        """Queues a phrase for the voice of its language, if there is one."""
        if router := self._synthesizer.router:
            self._gate.send(lambda _: router.notify_if_unspoken(phrase))
            if not (voice := router.voice_for(phrase.language)):
                return
            self._voice = voice
        self.phrases.append(phrase)
        self._synthesizer.worker.submit(Priority.VOICE, self._synthesise(phrase), self._cancel, on_error)

    def relay(
        self, chunk: AudioChunk, work_s: float, on_error: Callable[[Exception], None], *, ends_sentence: bool
    ) -> None:
        """Takes sound that the chat model made itself, at its natural rate."""

        def step() -> Iterator[None]:
            self._tempo = self._tempo or Tempo(self._synthesizer.voice_options.rate, chunk.rate_hz)
            self._add(replace(chunk, samples=self._tempo.push(validated_audio(chunk.samples))), work_s)
            if ends_sentence:
                self._end_sentence()
            yield

        self._synthesizer.worker.submit(Priority.VOICE, step(), self._cancel, on_error)

    def finish(self, on_error: Callable[[Exception], None]) -> None:
        self._synthesizer.worker.submit(Priority.VOICE, self._finish(), self._cancel, on_error)

    def play_on(self, playback: Playback) -> None:
        self._playback = playback
        self._gate.open(playback)

    def stop(self) -> None:
        """Stops the sound, and drops the playback, whose callbacks would keep unplayed audio in memory."""
        self._cancel.cancel()
        self._gate = Gate()
        if playback := self._playback:
            playback.stop()
            self._synthesizer.pace.review(broke_off=playback.underruns > 0)
            self._stopped_at_s, self._playback = playback.played_s, None

    @property
    def ahead_s(self) -> float:
        """Seconds of sound that are waiting to be played."""
        return 0.0 if self._cancel.cancelled else self._sent_s - self._played_s

    @property
    def played_words(self) -> int:
        """How many words have been played."""
        return bisect_right(self._word_ends_s, self._played_s + _WORD_TAIL_S) if self._played_s else 0

    @property
    def _played_s(self) -> float:
        return playback.played_s if (playback := self._playback) else self._stopped_at_s

    @cached_property
    def _voice_stream(self) -> VoiceStream:
        """The voice's stream. It opens on the worker, where a failure costs the sound and not the text."""
        return self._voice.open(self._synthesizer.voice_options, self._cancel)

    def _synthesise(self, phrase: Phrase) -> Iterator[None]:
        began = time.monotonic()
        for chunk in self._voice_stream.speak(phrase.text, phrase.following):
            self._add(chunk, time.monotonic() - began)
            yield
            began = time.monotonic()
        if phrase.ends_sentence:
            self._end_sentence()

    def _add(self, chunk: AudioChunk, work_s: float) -> None:
        pace = self._synthesizer.pace
        self._has_sound = self._has_sound or len(chunk.samples) > 0
        if self._has_sound:  # getting ready adds to the wait, but cannot cause a stutter
            pace.add(work_s, chunk.duration_s)
        self._held.append(chunk)
        if not pace.is_slow:  # a slow voice sends whole sentences, so that the gaps fall between them
            self._send_held()

    def _finish(self) -> Iterator[None]:
        if self._tempo:
            self._held.append(AudioChunk(self._tempo.finish(), self._tempo.rate_hz, range(0)))
        self._send_held()
        self._gate.send(lambda playback: playback.finish())
        yield

    def _end_sentence(self) -> None:
        self._send_held()
        self._gate.send(lambda playback: playback.mark_sentence_end())

    def _send_held(self) -> None:
        for chunk in self._held:
            self._send(chunk)
        self._held.clear()

    def _send(self, chunk: AudioChunk) -> None:
        self._sent_s += chunk.duration_s
        self._word_ends_s += [self._sent_s] * len(chunk.words)
        if len(chunk.samples):
            self._gate.send(lambda playback: playback.write(chunk.samples, chunk.rate_hz))
