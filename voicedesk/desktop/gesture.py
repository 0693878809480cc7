"""The push-to-talk gesture: hold the key while talking, or tap it before and after."""

import math
from collections.abc import Callable

REPEAT_GAP_S = 0.06
"""A held key can repeat as releases and presses. A press this soon after a release is the same hold.

The window's talk key keeps repeats from the text box, and its page keeps the button down through them.
`Listening` records for this long after a release, and the turn's state machine joins a press to that.
"""
MAX_TAP_S = 0.35
# A busy machine delays auto-repeat. Mistaken for a tap, a late repeat would let the next end the recording.
_LATE_REPEAT_GAP_S = 0.25


class HoldOrTap:
    """Turns key presses and releases into `start` and `finish` calls.

    Recording starts as the key goes down, before it is known whether this is a hold or a tap.
    """

    def __init__(self, start: Callable[[], None], finish: Callable[[], None]) -> None:
        self._start, self._finish = start, finish
        self.is_latched = False
        """A tap began the recording, and the next press will finish it."""
        self._is_down = self._began_recording = self._has_ended = False
        self._down_s = self._up_s = -math.inf

    def key_changed(self, is_down: bool, at_s: float) -> None:
        if is_down == self._is_down:
            return
        self._is_down = is_down
        if not is_down:
            self._on_release(at_s)
        elif 0 <= at_s - self._up_s < (_LATE_REPEAT_GAP_S if self._was_held else REPEAT_GAP_S):
            self._on_auto_repeat()
        else:
            self._on_press(at_s)

    def recording_ended(self) -> None:
        """Notes that something other than the key ended the recording, so the next press starts another."""
        self.is_latched, self._has_ended = False, True

    @property
    def _was_held(self) -> bool:
        return self._began_recording and self._up_s - self._down_s >= MAX_TAP_S

    def _on_press(self, at_s: float) -> None:
        self._down_s, self._began_recording, self.is_latched = at_s, not self.is_latched, False
        self._has_ended = False
        if self._began_recording:
            self._start()
        else:
            self._finish()

    def _on_auto_repeat(self) -> None:
        # The release was forwarded at once, for latency. A press this soon resumes the same recording.
        if self._began_recording and not self.is_latched:
            self._start()
        self.is_latched = False

    def _on_release(self, at_s: float) -> None:
        self._up_s = at_s
        if self._began_recording:
            self.is_latched = at_s - self._down_s < MAX_TAP_S and not self._has_ended
            if not self.is_latched:
                self._finish()
