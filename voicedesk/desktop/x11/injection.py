"""Typing. A character that the layout lacks borrows an unused key code, so no clipboard is needed."""

import select
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from Xlib import X
from Xlib import error as x_error
from Xlib.display import Display
from Xlib.protocol.event import ClientMessage

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.keysyms import keysym
from voicedesk.desktop.ports import DesktopError, Keyboard, wait_for_key_release
from voicedesk.desktop.x11.server import Layout, connected

_PING_TIMEOUT_S = 10.0
# For a program that cannot be pinged, such as xterm. Every program reloads the layout for each borrowed key.
_REMAP_DELAY_S, _REMAP_DELAY_PER_SYMBOL_S = 0.5, 0.06
_GROUP_SHIFT = 13


def check_typing() -> str:
    with keyboard(CancelToken()):
        return "X11's XTEST extension"


@contextmanager
def keyboard(cancel: CancelToken) -> Iterator[Keyboard]:
    with connected() as display:
        if not display.has_extension("XTEST"):
            raise DesktopError(
                "This X server lets no program type into another.", "Turn on its XTEST extension."
            )
        yield _XTestKeyboard(display, cancel)


class _XTestKeyboard:
    def __init__(self, display: Display, cancel: CancelToken) -> None:
        self._display, self._root, self._cancel = display, display.screen().root, cancel

    def type(self, text: str) -> None:
        layout = self._prepare_to_type()
        state = self._root.query_pointer().mask
        # It may need Shift: on some keyboards, that key alone is Esc.
        strokes = _strokes(layout, 0, layout.code(keysym(Modifier.SHIFT)))
        caps_lock = strokes.get(keysym("Caps_Lock"), []) if state & X.LockMask else []
        self._tap(caps_lock)
        try:
            self._send([*map(keysym, text)], layout, group=state >> _GROUP_SHIFT & 3)
        finally:
            self._tap(caps_lock)
            self._display.sync()

    def press(self, combination: Combination) -> None:
        layout = self._prepare_to_type()
        codes = [layout.code(keysym(key)) for key in combination.in_press_order]
        if not all(codes):
            raise DesktopError(f"The keyboard layout has no “{combination}”.", "Add a layout that has.")
        self._tap(codes)
        self._display.sync()

    def _prepare_to_type(self) -> Layout:
        """Waits for the user's keys to come up, and returns the layout that XTEST will type with."""
        locks = Layout(self._display).lock_codes()

        def is_any_key_down() -> bool:
            down = int.from_bytes(bytes(self._display.query_keymap()), "little")
            return any(down >> code & 1 for code in range(down.bit_length()) if code not in locks)

        wait_for_key_release(is_any_key_down, self._cancel)
        # XTEST's keyboard has a layout of its own, which the server shows only once it has sent something.
        self._display.xtest_fake_input(X.KeyRelease, self._display.display.info.min_keycode)
        self._display.sync()
        return Layout(self._display)

    def _send(self, symbols: list[int], layout: Layout, group: int) -> None:
        shift = layout.code(keysym(Modifier.SHIFT))
        mapped = _strokes(layout, group, shift)
        spare = [stroke for code in layout.spare_codes() for stroke in ([code], [shift, code])]
        if not spare and not mapped.keys() >= set(symbols):
            raise DesktopError(
                "The keyboard layout lacks some of these letters.", "Switch to one that has them."
            )
        borrowed: set[int] = set()
        try:
            for run, missing in _runs(symbols, mapped, len(spare)):
                self._cancel.check()
                borrowed |= self._borrow(layout.spare_codes(), missing)
                strokes = mapped | dict(zip(missing, spare, strict=False))
                for symbol in run:
                    self._tap(strokes[symbol])
                if missing:
                    self._wait_for_focused_window(len(missing))
        finally:
            self._remap(dict.fromkeys(borrowed, (X.NoSymbol, X.NoSymbol)))

    def _borrow(self, codes: list[int], symbols: list[int]) -> set[int]:
        """Maps the symbols to spare key codes, two to a key (plain and shifted). Returns the codes used."""
        pairs = [(symbols[start : start + 2] * 2)[:2] for start in range(0, len(symbols), 2)]
        self._remap(keys := dict(zip(codes, pairs, strict=False)))
        return set(keys)

    def _remap(self, keys: Mapping[int, Sequence[int]]) -> None:
        for code, symbols in keys.items():
            self._display.change_keyboard_mapping(code, [symbols])

    def _tap(self, codes: list[int]) -> None:
        for code in codes:
            self._display.xtest_fake_input(X.KeyPress, code)
        for code in reversed(codes):
            self._display.xtest_fake_input(X.KeyRelease, code)

    def _wait_for_focused_window(self, borrowed_symbols: int) -> None:
        """Waits until the focused program has processed the keys sent so far.

        It looks a key up only when it handles the event, so a borrowed mapping must stand until then.
        """
        display, ping = self._display, self._display.get_atom("_NET_WM_PING")
        if (window := self._pingable_focus(ping)) is None:
            time.sleep(_REMAP_DELAY_S + _REMAP_DELAY_PER_SYMBOL_S * borrowed_symbols)
            return
        # The answer goes to the root window, where GTK and Qt send it with different masks.
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        ping_data = [ping, time.monotonic_ns() & 0x7FFFFFFF, window.id, 0, 0]
        protocols = display.get_atom("WM_PROTOCOLS")
        window.send_event(ClientMessage(window=window, client_type=protocols, data=(32, ping_data)))
        display.flush()
        deadline = time.monotonic() + _PING_TIMEOUT_S
        while (left_s := deadline - time.monotonic()) > 0:
            if not display.pending_events():
                select.select([display], [], [], left_s)
            elif (event := display.next_event()).type == X.ClientMessage and [*event.data[1]] == ping_data:
                return

    def _pingable_focus(self, ping: int) -> Any:
        window = self._display.get_input_focus().focus
        with suppress(x_error.BadWindow):
            while not isinstance(window, int):  # the root's parent is a plain 0, as is no focus
                if ping in window.get_wm_protocols():
                    return window
                window = window.query_tree().parent
        return None


def _strokes(layout: Layout, group: int, shift: int) -> dict[int, list[int]]:
    """Returns the key codes to press for each keysym of the active group.

    Only the first two groups have a fixed place in the mapping.
    """
    strokes: dict[int, list[int]] = {}
    keypad = range(keysym("KP_Space"), keysym("KP_Equal") + 1)  # its levels follow Num Lock
    for level, held in enumerate(([], [shift]) if group < 2 else ()):
        for code, row in layout.keysyms.items():
            if row[0] not in keypad:
                strokes.setdefault(row[(2 * group + level) % len(row)], [*held, code])
    return strokes


def _runs(
    symbols: list[int], mapped: Container[int], max_missing: int
) -> Iterator[tuple[list[int], list[int]]]:
    """Cuts the text into runs, each with the symbols that it lacks, which are at most `max_missing`."""
    run: list[int] = []
    missing: list[int] = []
    for symbol in symbols:
        if symbol not in mapped and symbol not in missing:
            if len(missing) == max_missing:
                yield run, missing
                run, missing = [], []
            missing.append(symbol)
        run.append(symbol)
    yield run, missing
