"""Taking what the speaker played out of what the microphone heard."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.voice_activity import FRAME_SAMPLES

if TYPE_CHECKING:
    from pywebrtc_audio import EchoCanceller

CANCELLER_LAG = 128
"""By how many samples it delays what it cleans."""
ECHO_SAMPLES = SPEECH_RATE_HZ * 7 // 10
"""A slow speaker's delay, and then the room's ringing."""
_STEP = SPEECH_RATE_HZ // 100  # the canceller takes whole 10 ms
_PEAK_FRAMES = 8
_SLACK = 2 * _STEP
_MOST_WAITING = 12 * _STEP
_NOTHING: Samples = np.zeros(0, np.float32)
_SILENCE: Samples = np.zeros(FRAME_SAMPLES, np.float32)


@dataclass(frozen=True)
class Frame:
    """32 ms from the microphone, less the echo."""

    samples: Samples
    echoing: bool = False
    """Whether the speaker may be heard in it."""
    survival: float = 1.0
    """Its level, as a share of the loudest that the microphone has just heard. An echo's is small."""
    heard: Samples = field(default_factory=lambda: _SILENCE)
    played: Samples = field(default_factory=lambda: _SILENCE)
    """What the microphone and the speaker were given."""


class Pairing:
    """Keeps two streams in step, sample for sample, although they arrive in bursts and their clocks differ.

    The canceller finds the delay between them, but must find it again after each slip. So only a
    lead that has lasted for a second is corrected.
    """

    def __init__(self) -> None:
        self._heard = self._played = _NOTHING
        self._leads: list[int] = []
        self._watched = 0

    def __call__(self, heard: Samples, played: Samples) -> tuple[Samples, Samples]:
        self._heard = np.concatenate([self._heard, heard])
        self._played = np.concatenate([self._played, played])
        self._leads.append(lead := len(self._played) - len(self._heard))
        self._watched += len(heard)
        if lead < -_MOST_WAITING:  # the speaker is closed, or has stalled
            self._slip(lead + _MOST_WAITING)
        elif self._watched >= SPEECH_RATE_HZ:
            least, most = min(self._leads), max(self._leads)
            self._slip(least if least > _SLACK else most if most < -_SLACK else 0)
        length = min(len(self._heard), len(self._played)) // _STEP * _STEP
        pair = self._heard[:length], self._played[:length]
        self._heard, self._played = self._heard[length:], self._played[length:]
        return pair

    def _slip(self, lead: int) -> None:
        self._played = self._played[lead:] if lead >= 0 else np.pad(self._played, (0, -lead))
        self._leads, self._watched = [], 0


class EchoFilter:
    """It rests while the speaker is silent, and then passes the microphone on untouched."""

    def __init__(self) -> None:
        self._pair = Pairing()
        self._since_sound = ECHO_SAMPLES
        self._heard = self._played = self._cleaned = _NOTHING
        self._levels: deque[float] = deque(maxlen=_PEAK_FRAMES)

    def __call__(self, heard: Samples, played: Samples, *, cancelling: bool = True) -> list[Frame]:
        """Both are all the 16 kHz audio since the last call. Without `cancelling`, an echo is only marked."""
        heard, played = self._pair(heard, played)
        if not heard.size:
            return []
        was_resting = self._since_sound >= ECHO_SAMPLES
        self._since_sound = 0 if played.any() else self._since_sound + len(played)
        echoing = self._since_sound < ECHO_SAMPLES
        cleaned = self._canceller.process(heard, played) if echoing and cancelling else heard
        if echoing and was_resting:  # it begins with the end of what it last heard, and no echo is here yet
            cleaned[: 2 * _STEP] = heard[: 2 * _STEP]
        self._heard = np.concatenate([self._heard, heard])
        self._played = np.concatenate([self._played, played])
        self._cleaned = np.concatenate([self._cleaned, cleaned])
        return [self._next_frame(echoing) for _ in range(len(self._cleaned) // FRAME_SAMPLES)]

    @cached_property
    def _canceller(self) -> "EchoCanceller":
        from pywebrtc_audio import EchoCanceller  # so that all else works where it does not

        return EchoCanceller(SPEECH_RATE_HZ)

    def _next_frame(self, echoing: bool) -> Frame:
        heard, self._heard = self._heard[:FRAME_SAMPLES], self._heard[FRAME_SAMPLES:]
        cleaned, self._cleaned = self._cleaned[:FRAME_SAMPLES], self._cleaned[FRAME_SAMPLES:]
        played, self._played = self._played[:FRAME_SAMPLES], self._played[FRAME_SAMPLES:]
        if not echoing:
            self._levels.clear()
            return Frame(cleaned, heard=heard)
        self._levels.append(float(heard.std()))
        return Frame(cleaned, echoing, float(cleaned.std()) / max(*self._levels, 1e-6), heard, played)
