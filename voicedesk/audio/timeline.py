"""Mapping times in decoded audio to its container's timestamps.

Sound may start late, or have gaps. Filling those with silence would let one timestamp cost hours of work,
so a gap becomes a short pause, and times in the decoded sound are mapped back afterwards.
"""

from bisect import bisect_right
from dataclasses import dataclass

_JITTER_S = 0.03  # containers round their timestamps
_MIN_GAP_S = 0.25  # a smaller step is drift or a lost packet, and silence there would split a word
_MAX_PAUSE_S = 2.0
_SPARE_PAUSES_S = 10.0  # beyond this, the pauses together last no longer than the sound


@dataclass(frozen=True)
class _Segment:
    """A stretch of audio whose timestamps are continuous."""

    start_s: float
    """Where it starts in the decoded audio, inserted pauses included."""
    lead_s: float
    """How far its timestamps are ahead of the sound that the file holds before it."""
    delay_s: float
    """How far a player's clock is ahead of that sound. It runs on where the timestamps start again."""
    paused_s: float
    """The total of the pauses so far."""


class Timeline:
    """Maps times in decoded audio to the times that a player shows.

    The decoder calls `follow` for each frame. `time_of` and `span_of` are valid once it has finished.
    """

    def __init__(self) -> None:
        self._segments = [_Segment(0, 0, 0, 0)]
        self._sound_s = 0.0
        self._last_timestamp_s: float | None = None

    def follow(self, timestamp_s: float | None, length_s: float) -> float:
        """Takes a frame's time from the file's start, and returns the seconds of silence to put before it."""
        pause_s = 0.0
        if timestamp_s is not None and timestamp_s != self._last_timestamp_s:
            lead_s = timestamp_s - self._sound_s
            if not self._sound_s:
                self._segments = [_Segment(0, lead_s, lead_s, 0)]
            elif abs(lead_s - self._segments[-1].lead_s) > _JITTER_S:
                pause_s = self._begin_segment(lead_s)
            self._last_timestamp_s = timestamp_s
        self._sound_s += length_s
        return pause_s

    def time_of(self, decoded_s: float) -> float:
        """Returns the time in the file of a moment of the decoded audio, in seconds."""
        index = bisect_right(self._segments, decoded_s, lo=1, key=lambda segment: segment.start_s)
        segment = self._segments[index - 1]
        return max(0.0, decoded_s - segment.paused_s + segment.delay_s)

    def span_of(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Returns a word's or phrase's times in the file. It keeps its length, so never covers a gap."""
        middle_s, half_s = self.time_of((start_s + end_s) / 2), (end_s - start_s) / 2
        return max(0.0, middle_s - half_s), middle_s + half_s

    def _begin_segment(self, lead_s: float) -> float:
        """Starts a segment after a jump in the timestamps, and returns the seconds of pause before it."""
        paused_s = self._segments[-1].paused_s
        if len(self._segments) > 1 and abs(lead_s - self._segments[-2].lead_s) <= _JITTER_S:
            self._segments.pop()  # the clock is back on course, so the last jump was damage
        last = self._segments[-1]
        step_s, pause_s = lead_s - last.lead_s, 0.0
        if step_s <= -_MIN_GAP_S:  # recordings that were joined, each with its own clock
            step_s = 0
        elif step_s >= _MIN_GAP_S:
            pause_s = min(step_s, _MAX_PAUSE_S, self._sound_s + _SPARE_PAUSES_S - paused_s)
        # It begins in the middle of the pause, since a recogniser's times are a little off either way.
        start_s = self._sound_s + paused_s + pause_s / 2
        self._segments.append(_Segment(start_s, lead_s, last.delay_s + step_s, paused_s + pause_s))
        return pause_s
