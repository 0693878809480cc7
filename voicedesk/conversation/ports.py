"""What a conversation needs of a microphone and a speaker. `voicedesk.audio` provides both."""

from collections.abc import Callable
from typing import Protocol

from voicedesk.audio import Samples
from voicedesk.audio.device.monitor import Ducking
from voicedesk.errors import VoicedeskError


class Recording(Protocol):
    """An open recording from a microphone."""

    def read(self, timeout_s: float) -> Samples:
        """Returns all audio captured since the last read, at 16 kHz; empty if none comes in time.

        Raises `VoicedeskError` once the device is missing, lost or stalled.
        """

    def close(self) -> None: ...


class AudioInput(Protocol):
    def record(self, *, pre_roll: bool) -> Recording:
        """Starts recording and returns at once. `pre_roll` adds the moment before, if it was captured."""


class Playback(Protocol):
    """One reply's audio. No method blocks."""

    def write(self, samples: Samples, rate_hz: int) -> None: ...

    def mark_sentence_end(self) -> None:
        """Marks the end of a sentence, so that a gap here counts as a pause and not as an underrun."""

    def finish(self) -> None:
        """Declares that nothing more will be written."""

    def stop(self) -> None:
        """Falls silent at once. `played_s` keeps its value, and no callback follows."""

    @property
    def played_s(self) -> float:
        """How much of the written audio has left the speaker."""

    @property
    def underruns(self) -> int:
        """How often the buffer ran empty inside a sentence."""

    @property
    def pauses(self) -> int:
        """How often the buffer ran empty between two sentences."""


class AudioOutput(Protocol):
    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> Playback:
        """Replaces whatever is playing.

        `on_started` comes with the first sample played. `on_ended` comes once, after the last sample of
        a finished playback or with the device's failure. Neither is called from an audio callback.
        """


class Loudspeaker(AudioOutput, Protocol):
    """An output that can be ducked, as hands-free needs."""

    def duck(self, how: Ducking) -> None:
        """Sets the ducking of this and every later playback, until it is set again."""
