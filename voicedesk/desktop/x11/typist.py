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
from voicedesk.desktop.ports import DesktopError, Keyboard, wait_for_free_hands
from voicedesk.desktop.x11.server import Layout, connected

_LONGEST_CATCHING_UP_S = 10.0
# For a program that cannot be asked, such as xterm. Every program reloads the layout for each borrowed key.
_CATCHING_UP_S, _CATCHING_UP_PER_SYMBOL_S = 0.5, 0.06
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
        yield _Typist(display, cancel)


class _Typist:
    def __init__(self, display: Display, cancel: CancelToken) -> None:
        self._display, self._root, self._cancel = display, display.screen().root, cancel

    def type(self, text: str) -> None:
        layout = self._take_over()
        state = self._root.query_pointer().mask
        # It may need Shift: on some keyboards, that key alone is Esc.
        strokes = _strokes(layout, 0, layout.code(keysym(Modifier.SHIFT)))
        caps_lock = strokes.get(keysym("Caps_Lock"), []) if state & X.LockMask else []
        self._strike(caps_lock)
        try:
            self._send([*map(keysym, text)], layout, group=state >> _GROUP_SHIFT & 3)
        finally:
            self._strike(caps_lock)
            self._display.sync()

    def press(self, combination: Combination) -> None:
        layout = self._take_over()
        codes = [layout.code(keysym(key)) for key in combination.in_order]
        if not all(codes):
            raise DesktopError(f"The keyboard layout has no “{combination}”.", "Add a layout that has.")
        self._strike(codes)
        self._display.sync()

    def _take_over(self) -> Layout:
        locks = Layout(self._display).lock_codes()

        def is_any_key_down() -> bool:
            down = int.from_bytes(bytes(self._display.query_keymap()), "little")
            return any(down >> code & 1 for code in range(down.bit_length()) if code not in locks)

        wait_for_free_hands(is_any_key_down, self._cancel)
        # XTEST's keyboard has a layout of its own, which the server shows only once it has sent something.
        self._display.xtest_fake_input(X.KeyRelease, self._display.display.info.min_keycode)
        self._display.sync()
        return Layout(self._display)

    def _send(self, symbols: list[int], layout: Layout, group: int) -> None:
        shift = layout.code(keysym(Modifier.SHIFT))
        at_hand = _strokes(layout, group, shift)
        spare = [stroke for code in layout.spare_codes() for stroke in ([code], [shift, code])]
        if not spare and not at_hand.keys() >= set(symbols):
            raise DesktopError(
                "The keyboard layout lacks some of these letters.", "Switch to one that has them."
            )
        borrowed: set[int] = set()
        try:
            for run, missing in _runs(symbols, at_hand, len(spare)):
                self._cancel.check()
                borrowed |= self._borrow(layout.spare_codes(), missing)
                strokes = at_hand | dict(zip(missing, spare, strict=False))
                for symbol in run:
                    self._strike(strokes[symbol])
                if missing:
                    self._let_focus_catch_up(len(missing))
        finally:
            self._remap(dict.fromkeys(borrowed, (X.NoSymbol, X.NoSymbol)))

    def _borrow(self, codes: list[int], symbols: list[int]) -> set[int]:
        """Two symbols to a key: one plain, and one with Shift."""
        pairs = [(symbols[start : start + 2] * 2)[:2] for start in range(0, len(symbols), 2)]
        self._remap(keys := dict(zip(codes, pairs, strict=False)))
        return set(keys)

    def _remap(self, keys: Mapping[int, Sequence[int]]) -> None:
        for code, symbols in keys.items():
            self._display.change_keyboard_mapping(code, [symbols])

    def _strike(self, codes: list[int]) -> None:
        for code in codes:
            self._display.xtest_fake_input(X.KeyPress, code)
        for code in reversed(codes):
            self._display.xtest_fake_input(X.KeyRelease, code)

    def _let_focus_catch_up(self, borrowed_symbols: int) -> None:
        """A program looks a key up when it gets round to it, so the mapping must stand until then."""
        display, ping = self._display, self._display.get_atom("_NET_WM_PING")
        if (window := self._focus_that_answers(ping)) is None:
            time.sleep(_CATCHING_UP_S + _CATCHING_UP_PER_SYMBOL_S * borrowed_symbols)
            return
        # The answer goes to the root window, where GTK and Qt send it with different masks.
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        question = [ping, time.monotonic_ns() & 0x7FFFFFFF, window.id, 0, 0]
        protocols = display.get_atom("WM_PROTOCOLS")
        window.send_event(ClientMessage(window=window, client_type=protocols, data=(32, question)))
        display.flush()
        deadline = time.monotonic() + _LONGEST_CATCHING_UP_S
        while (left_s := deadline - time.monotonic()) > 0:
            if not display.pending_events():
                select.select([display], [], [], left_s)
            elif (event := display.next_event()).type == X.ClientMessage and [*event.data[1]] == question:
                return

    def _focus_that_answers(self, ping: int) -> Any:
        window = self._display.get_input_focus().focus
        with suppress(x_error.BadWindow):
            while not isinstance(window, int):  # the root's parent is a plain 0, as is no focus
                if ping in window.get_wm_protocols():
                    return window
                window = window.query_tree().parent
        return None


def _strokes(layout: Layout, group: int, shift: int) -> dict[int, list[int]]:
    """The keys to press for each symbol of the active group. Only the first two have a fixed place."""
    strokes: dict[int, list[int]] = {}
    keypad = range(keysym("KP_Space"), keysym("KP_Equal") + 1)  # its levels follow Num Lock
    for level, held in enumerate(([], [shift]) if group < 2 else ()):
        for code, row in layout.keysyms.items():
            if row[0] not in keypad:
                strokes.setdefault(row[(2 * group + level) % len(row)], [*held, code])
    return strokes


def _runs(symbols: list[int], at_hand: Container[int], room: int) -> Iterator[tuple[list[int], list[int]]]:
    """Cuts the text into runs, each with the symbols that it lacks, which are at most `room`."""
    run: list[int] = []
    missing: list[int] = []
    for symbol in symbols:
        if symbol not in at_hand and symbol not in missing:
            if len(missing) == room:
                yield run, missing
                run, missing = [], []
            missing.append(symbol)
        run.append(symbol)
    yield run, missing
