"""Acoustic echo cancellation with WebRTC: removing what the speaker played from the microphone's signal."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.voice_activity import FRAME_SAMPLES

if TYPE_CHECKING:
    from pywebrtc_audio import EchoCanceller

CANCELLER_DELAY_SAMPLES = 128
"""How far the canceller's output lags its input."""
ECHO_SAMPLES = SPEECH_RATE_HZ * 7 // 10
"""The longest echo path: a slow speaker's latency, and then the room's reverberation."""
_STEP_SAMPLES = SPEECH_RATE_HZ // 100  # the canceller takes multiples of 10 ms
_PEAK_FRAMES = 8
_MAX_DRIFT_SAMPLES = 2 * _STEP_SAMPLES
_MAX_BACKLOG_SAMPLES = 12 * _STEP_SAMPLES
_EMPTY: Samples = np.zeros(0, np.float32)
_SILENCE: Samples = np.zeros(FRAME_SAMPLES, np.float32)


@dataclass(frozen=True)
class Frame:
    """32 ms from the microphone, after echo cancellation."""

    samples: Samples
    echoing: bool = False
    """Whether it may contain echo, since the speaker has just played something."""
    residual_ratio: float = 1.0
    """Its level after cancellation, over the microphone's recent peak level. Small for pure echo."""
    captured: Samples = field(default_factory=lambda: _SILENCE)
    """The microphone's signal before cancellation."""
    reference: Samples = field(default_factory=lambda: _SILENCE)
    """What the speaker was playing."""


class StreamAligner:
    """Keeps the captured and reference signals in step, although they come in bursts and their clocks drift.

    The canceller finds the delay between them, but must find it again after each slip. So only a
    lead that has lasted for a second is corrected.
    """

    def __init__(self) -> None:
        self._captured = self._reference = _EMPTY
        self._leads: list[int] = []
        self._samples_since_check = 0

    def __call__(self, captured: Samples, reference: Samples) -> tuple[Samples, Samples]:
        self._captured = np.concatenate([self._captured, captured])
        self._reference = np.concatenate([self._reference, reference])
        self._leads.append(lead := len(self._reference) - len(self._captured))
        self._samples_since_check += len(captured)
        if lead < -_MAX_BACKLOG_SAMPLES:  # the speaker is closed, or has stalled
            self._slip(lead + _MAX_BACKLOG_SAMPLES)
        elif self._samples_since_check >= SPEECH_RATE_HZ:
            least, most = min(self._leads), max(self._leads)
            self._slip(least if least > _MAX_DRIFT_SAMPLES else most if most < -_MAX_DRIFT_SAMPLES else 0)
        length = min(len(self._captured), len(self._reference)) // _STEP_SAMPLES * _STEP_SAMPLES
        pair = self._captured[:length], self._reference[:length]
        self._captured, self._reference = self._captured[length:], self._reference[length:]
        return pair

    def _slip(self, lead: int) -> None:
        self._reference = self._reference[lead:] if lead >= 0 else np.pad(self._reference, (0, -lead))
        self._leads, self._samples_since_check = [], 0


class EchoFilter:
    """Cancels echo and cuts the result into frames. The canceller is bypassed while the speaker is silent."""

    def __init__(self) -> None:
        self._align = StreamAligner()
        self._samples_since_playback = ECHO_SAMPLES
        self._captured = self._reference = self._cleaned = _EMPTY
        self._levels: deque[float] = deque(maxlen=_PEAK_FRAMES)

    def __call__(self, captured: Samples, reference: Samples, *, cancelling: bool = True) -> list[Frame]:
        """Takes all the 16 kHz audio of both signals since the last call, and returns the complete frames.

        Without `cancelling`, frames are marked as `echoing` but left as they are.
        """
        captured, reference = self._align(captured, reference)
        if not captured.size:
            return []
        was_bypassed = self._samples_since_playback >= ECHO_SAMPLES
        self._samples_since_playback = 0 if reference.any() else self._samples_since_playback + len(reference)
        echoing = self._samples_since_playback < ECHO_SAMPLES
        cleaned = self._canceller.process(captured, reference) if echoing and cancelling else captured
        if echoing and was_bypassed:  # its output begins with stale audio, and no echo has arrived yet
            cleaned[: 2 * _STEP_SAMPLES] = captured[: 2 * _STEP_SAMPLES]
        self._captured = np.concatenate([self._captured, captured])
        self._reference = np.concatenate([self._reference, reference])
        self._cleaned = np.concatenate([self._cleaned, cleaned])
        return [self._next_frame(echoing) for _ in range(len(self._cleaned) // FRAME_SAMPLES)]

    @cached_property
    def _canceller(self) -> "EchoCanceller":
        from pywebrtc_audio import EchoCanceller  # so that all else works where it does not

        return EchoCanceller(SPEECH_RATE_HZ)

    def _next_frame(self, echoing: bool) -> Frame:
        captured, self._captured = self._captured[:FRAME_SAMPLES], self._captured[FRAME_SAMPLES:]
        cleaned, self._cleaned = self._cleaned[:FRAME_SAMPLES], self._cleaned[FRAME_SAMPLES:]
        reference, self._reference = self._reference[:FRAME_SAMPLES], self._reference[FRAME_SAMPLES:]
        if not echoing:
            self._levels.clear()
            return Frame(cleaned, captured=captured)
        self._levels.append(float(captured.std()))
        return Frame(cleaned, echoing, float(cleaned.std()) / max(*self._levels, 1e-6), captured, reference)
