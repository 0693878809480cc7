"""A connection to the X server, and its keyboard layout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from Xlib import error as x_error
from Xlib.display import Display

from voicedesk.desktop.keysyms import keysym
from voicedesk.desktop.ports import DesktopError


@contextmanager
def connected() -> Iterator[Display]:
    """Opens a connection to the X server, for use by one thread."""
    try:
        display = Display()
        display.set_error_handler(lambda *_: None)  # such as a window that has just closed
        try:
            yield display
        finally:
            display.close()
    except (x_error.DisplayError, x_error.ConnectionClosedError, x_error.XauthError) as error:
        raise DesktopError(
            f"The X server at “{os.environ.get('DISPLAY', '')}” cannot be reached.",
            "Check DISPLAY and XAUTHORITY.",
        ) from error


class Layout:
    """A snapshot of the keyboard mapping."""

    def __init__(self, display: Display) -> None:
        first, last = display.display.info.min_keycode, display.display.info.max_keycode
        rows = display.get_keyboard_mapping(first, last - first + 1)
        self.keysyms: dict[int, list[int]] = {code: list(row) for code, row in enumerate(rows, first)}
        """By key code: plain and shifted in the first group, the same in the second, and then the rest."""
        self._modifier_codes = [set(codes) - {0} for codes in display.get_modifier_mapping()]

    def code(self, symbol: int) -> int:
        """Returns the code of the key that has the keysym at the lowest level, or 0 if none has it."""
        found = [(row.index(symbol), code) for code, row in self.keysyms.items() if symbol in row]
        return min(found)[1] if found else 0

    def mask(self, symbol: int) -> int:
        """Returns the bit that a modifier key sets, or 0."""
        code = self.code(symbol)
        return next((1 << bit for bit, codes in enumerate(self._modifier_codes) if code in codes), 0)

    def spare_codes(self) -> list[int]:
        """Returns the key codes that have no keysym, and so can be remapped."""
        modifiers = set[int]().union(*self._modifier_codes)
        # Some programs take the lowest code, 8, for no key at all.
        return [
            code for code, row in self.keysyms.items() if code > 8 and not any(row) and code not in modifiers
        ]

    def lock_codes(self) -> set[int]:
        return {self.code(keysym(name)) for name in ("Caps_Lock", "Num_Lock", "Scroll_Lock")}
