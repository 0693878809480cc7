"""Inferring the key releases that GNOME does not report.

It sends Activated for a press and for each auto-repeat, but Deactivated only if the modifiers are still down.
"""

import math
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass

_MARGIN_S = 0.4  # how late a busy desktop may send a repeat

KeyChange = tuple[bool, float]
"""Whether the key went down or up, and when."""


@dataclass(frozen=True)
class RepeatTiming:
    """The longest waits for a held key's first repeat, and for each further one."""

    delay_s: float = 1.0
    interval_s: float = 0.1


def repeat_timing() -> RepeatTiming:
    """Returns GNOME's keyboard settings, and elsewhere a timing slower than any desktop's default."""
    if "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", ""):
        with suppress(OSError, subprocess.SubprocessError, LookupError, ValueError):
            command = ["gsettings", "list-recursively", "org.gnome.desktop.peripherals.keyboard"]
            listed = subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout
            values = {words[1]: words[-1] for words in map(str.split, listed.splitlines())}
            return RepeatTiming(int(values["delay"]) / 1000, int(values["repeat-interval"]) / 1000)
    return RepeatTiming()


class RepeatFilter:
    """Turns one shortcut's Activated and Deactivated signals into presses and releases that alternate."""

    def __init__(self, timing: RepeatTiming) -> None:
        self._timing = timing
        self._pressed_s: float | None = None
        self.release_due_s = math.inf
        """When `released` is to be called, unless the key repeats first."""

    def activated(self, now_s: float) -> list[KeyChange]:
        pressed_s, is_repeating = self._pressed_s, self.release_due_s < math.inf
        if pressed_s is not None and (is_repeating or now_s - pressed_s < self._timing.delay_s + _MARGIN_S):
            self.release_due_s = now_s + self._timing.interval_s + _MARGIN_S
            return []
        # A press that never repeated was a tap. That shows only now, since some desktops repeat no key.
        lost = [] if pressed_s is None else [(False, pressed_s)]
        self._pressed_s = now_s
        return [*lost, (True, now_s)]

    def released(self, now_s: float) -> list[KeyChange]:
        was_down = self._pressed_s is not None
        self._pressed_s, self.release_due_s = None, math.inf
        return [(False, now_s)] if was_down else []
