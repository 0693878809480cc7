"""Puts each dictation's text into the focused program, joined to the last if it continues that."""

import time
from collections.abc import Callable, Sequence

from voicedesk.config.settings import Settings, terms_in
from voicedesk.desktop import system
from voicedesk.desktop.input_watch import InputWatch
from voicedesk.desktop.keys import parse_keys
from voicedesk.desktop.line_breaks import takes_line_breaks, type_lines
from voicedesk.desktop.ports import Focus, Keyboard
from voicedesk.events import Event, Notice
from voicedesk.text.dictation.continuation import Passage, edit_for

MAX_PAUSE_S = 30
"""A dictation that begins later than this after the last stands alone."""
_HOTKEY_S = 0.8  # the dictation key's own modifiers go down within this time before it
_BACKSPACE = parse_keys("Backspace")
_NOTHING_LEFT = "That left nothing to type. Words that were typed earlier are unchanged."
_NO_LINE_BREAKS = (
    "Line breaks were typed as spaces, since they might send or run something in {program}. "
    "Copy the last dictation from the tray to get them, or allow them in Settings."
)


class Typist:
    """Types dictations in turn. It erases only its own text, and only if the cursor cannot have moved."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._last, self._program, self._typed_at = Passage(), "", 0.0
        self._watch: InputWatch | None = None

    def write(
        self, keyboard: Keyboard, pieces: Sequence[str], settings: Settings, focus: Focus, pressed_at: float
    ) -> str:
        """Types a dictation that began at `pressed_at` in `focus`. Returns the passage that it now ends."""
        is_idle = bool(self._watch and self._watch.was_idle_until(pressed_at - _HOTKEY_S))
        has_moved = bool(self._watch and self._watch.is_supported and not is_idle)
        is_next = focus.program == self._program and pressed_at - self._typed_at < MAX_PAUSE_S
        last = self._last if is_next and not has_moved else Passage()
        edit = edit_for(pieces, last, settings, lambda: is_idle and system.focus() == focus)
        self.close()
        if not (edit.erased or edit.text):
            self._emit(Notice(_NOTHING_LEFT))
            return ""
        for _ in range(edit.erased):
            keyboard.press(_BACKSPACE)
        own = terms_in(settings.line_break_programs)
        if type_lines(keyboard, edit.text, lambda: takes_line_breaks(system.focus(), own)):
            self._last, self._program, self._typed_at = edit.passage, focus.program, time.monotonic()
            self._watch = InputWatch(MAX_PAUSE_S)
        else:
            program = f"“{focus.program}”" if focus.program else "this program"
            self._emit(Notice(_NO_LINE_BREAKS.format(program=program)))
        return edit.passage.text

    def close(self) -> None:
        """Forgets the last dictation, so that the next stands alone."""
        if self._watch:
            self._watch.close()
        self._last, self._watch = Passage(), None
