"""Where decoded sound lies on its container's clock.

Sound may start late, or have gaps. Filling those with silence would let one timestamp cost hours of work,
so a gap becomes a short pause, and times in the decoded sound are mapped back afterwards.
"""

from bisect import bisect_right
from dataclasses import dataclass

_JITTER_S = 0.03  # containers round their timestamps
_SHORTEST_GAP_S = 0.25  # a smaller step is drift or a lost packet, and silence there would split a word
_LONGEST_PAUSE_S = 2.0
_SPARE_PAUSES_S = 10.0  # beyond this, the pauses together last no longer than the sound


@dataclass(frozen=True)
class _Segment:
    """Sound whose timestamps are continuous."""

    start_s: float
    """In the decoded sound, with its pauses."""
    lead_s: float
    """How far its timestamps are ahead of the sound that the file holds before it."""
    delay_s: float
    """The same for a player's clock, which carries on where the timestamps start again."""
    paused_s: float
    """The total of the pauses so far."""


class Timeline:
    """The decoder calls `follow` for each frame. Once it has finished, the others give a player's times."""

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
        """The time in the file of a moment of the decoded sound."""
        index = bisect_right(self._segments, decoded_s, lo=1, key=lambda segment: segment.start_s)
        segment = self._segments[index - 1]
        return max(0.0, decoded_s - segment.paused_s + segment.delay_s)

    def span_of(self, start_s: float, end_s: float) -> tuple[float, float]:
        """`time_of` for a word or a phrase. It keeps its length, and so never stretches over a gap."""
        middle_s, half_s = self.time_of((start_s + end_s) / 2), (end_s - start_s) / 2
        return max(0.0, middle_s - half_s), middle_s + half_s

    def _begin_segment(self, lead_s: float) -> float:
        """Returns the pause before it."""
        paused_s = self._segments[-1].paused_s
        if len(self._segments) > 1 and abs(lead_s - self._segments[-2].lead_s) <= _JITTER_S:
            self._segments.pop()  # the clock is back on course, so the last jump was damage
        last = self._segments[-1]
        step_s, pause_s = lead_s - last.lead_s, 0.0
        if step_s <= -_SHORTEST_GAP_S:  # recordings that were joined, each with its own clock
            step_s = 0
        elif step_s >= _SHORTEST_GAP_S:
            pause_s = min(step_s, _LONGEST_PAUSE_S, self._sound_s + _SPARE_PAUSES_S - paused_s)
        # It begins in the middle of the pause, since a recogniser's times are a little off either way.
        start_s = self._sound_s + paused_s + pause_s / 2
        self._segments.append(_Segment(start_s, lead_s, last.delay_s + step_s, paused_s + pause_s))
        return pause_s
