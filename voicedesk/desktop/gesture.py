"""One key, two ways to use it: hold it while talking, or tap it before and after."""

import math
from collections.abc import Callable

REPEAT_GAP_S = 0.06
"""A held key can repeat as releases and presses. A press this soon after a release is the same hold."""
LONGEST_TAP_S = 0.35
_LATE_REPEAT_GAP_S = (
    0.25  # on a busy machine. Taken for a tap, it would make the next repeat end the recording
)


class HoldOrTap:
    """Recording starts as the key goes down, before it is known which of the two this is."""

    def __init__(self, start: Callable[[], None], finish: Callable[[], None]) -> None:
        self._start, self._finish = start, finish
        self.is_latched = False
        """A tap began the recording, and the next press will finish it."""
        self._is_down = self._began_recording = self._has_ended = False
        self._down_s = self._up_s = -math.inf

    def key_moved(self, is_down: bool, at_s: float) -> None:
        if is_down == self._is_down:
            return
        self._is_down = is_down
        if not is_down:
            self._come_up(at_s)
        elif 0 <= at_s - self._up_s < (_LATE_REPEAT_GAP_S if self._was_held else REPEAT_GAP_S):
            self._go_on_holding()
        else:
            self._go_down(at_s)

    def recording_ended(self) -> None:
        """By other means than this key, whose next press then starts another."""
        self.is_latched, self._has_ended = False, True

    @property
    def _was_held(self) -> bool:
        return self._began_recording and self._up_s - self._down_s >= LONGEST_TAP_S

    def _go_down(self, at_s: float) -> None:
        self._down_s, self._began_recording, self.is_latched = at_s, not self.is_latched, False
        self._has_ended = False
        if self._began_recording:
            self._start()
        else:
            self._finish()

    def _go_on_holding(self) -> None:
        # The release was passed on at once, to save the wait. A recording allows for one that is taken back.
        if self._began_recording and not self.is_latched:
            self._start()
        self.is_latched = False

    def _come_up(self, at_s: float) -> None:
        self._up_s = at_s
        if self._began_recording:
            self.is_latched = at_s - self._down_s < LONGEST_TAP_S and not self._has_ended
            if not self.is_latched:
                self._finish()
