"""Grabbing keys. Only the grabbed keys are seen, and none of the user's other typing."""

import select
import socket
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from Xlib import X
from Xlib import error as x_error
from Xlib.display import Display

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination
from voicedesk.desktop.keysyms import keysym
from voicedesk.desktop.ports import Binding, KeyAction, KeyListener, Keys, key_in_use, key_missing
from voicedesk.desktop.x11.server import Layout, connected

_Chord = tuple[int, int]
"""A key code and a mask of modifiers."""


def check_keys() -> str:
    with connected():
        return "X11"


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    wake_reader, wake_writer = socket.socketpair()
    with wake_reader, wake_writer, cancel.calling(wake_writer.close), connected() as display:
        grabs = _Grabs(display, keys, listener)
        while not cancel.cancelled:
            if not display.pending_events():
                select.select([display.fileno(), wake_reader.fileno()], [], [])
            for event in _without_repeats(display):
                grabs.handle_event(event)
        grabs.release()


def _without_repeats(display: Display) -> Iterator[Any]:
    """Yields the pending events without auto-repeat's releases.

    A held key repeats as a release and a press with the same time.
    """
    events: list[Any] = []
    while display.pending_events():
        events.append(display.next_event())
        if events[-1].type == X.KeyRelease:
            display.sync()  # or the press may still be on its way
    for event, following in zip_longest(events, events[1:]):
        is_pair = event.type == X.KeyRelease and following is not None and following.type == X.KeyPress
        if not (is_pair and (event.detail, event.time) == (following.detail, following.time)):
            yield event


class _Grabs:
    """The passive key grabs on the root windows, renewed when the layout changes."""

    def __init__(self, display: Display, keys: Keys, listener: KeyListener) -> None:
        self._display, self._keys, self._listener = display, keys, listener
        self._roots = [display.screen(number).root for number in range(display.screen_count())]
        self._wanted: dict[KeyAction, set[_Chord]] | None = None
        self._actions: dict[_Chord, KeyAction] = {}
        self._held: dict[int, KeyAction] = {}
        self._regrab()

    def handle_event(self, event: Any) -> None:
        if event.type == X.MappingNotify:
            self._regrab()
        elif event.type == X.KeyRelease and (action := self._held.pop(event.detail, None)):
            self._listener.key_changed(action, False, event.time / 1000)
        elif event.type == X.KeyPress:
            # While one key holds the grab, all others come here too, and the release of those may not.
            action = self._actions.get((event.detail, event.state & 0xFF))
            if action and not self._held:
                self._held[event.detail] = action
                self._listener.key_changed(action, True, event.time / 1000)

    def release(self) -> None:
        for root in self._roots:
            root.ungrab_key(X.AnyKey, X.AnyModifier)
        self._actions.clear()
        self._display.sync()

    def _regrab(self) -> None:
        layout = Layout(self._display)
        wanted = {action: _chords(combination, layout) for action, combination in self._keys.items()}
        if wanted != self._wanted:
            self._wanted = wanted
            self.release()
            self._listener.bindings_changed(
                {action: self._grab(action, chords) for action, chords in wanted.items()}
            )

    def _grab(self, action: KeyAction, chords: set[_Chord]) -> Binding:
        if not chords:
            return key_missing(self._keys[action])
        if chords & self._actions.keys():
            return key_in_use(self._keys[action])
        bad_access = x_error.CatchError(x_error.BadAccess)
        grabs = [(root, *chord) for root in self._roots for chord in chords]
        for root, code, mask in grabs:
            root.grab_key(code, mask, False, X.GrabModeAsync, X.GrabModeAsync, onerror=bad_access)
        self._display.sync()
        if bad_access.get_error():
            for root, code, mask in grabs:
                root.ungrab_key(code, mask)
            self._display.sync()
            return key_in_use(self._keys[action])
        self._actions |= dict.fromkeys(chords, action)
        return Binding(str(self._keys[action]))


def _chords(combination: Combination, layout: Layout) -> set[_Chord]:
    """Returns a combination's chord for each state of the lock keys, which X11 counts as modifiers."""
    code = layout.code(keysym(combination.key))
    held = {layout.mask(keysym(modifier)) for modifier in combination.modifiers}
    if not code or 0 in held:
        return set()
    masks = {sum(held)}
    for lock in (X.LockMask, layout.mask(keysym("Num_Lock")), layout.mask(keysym("Scroll_Lock"))):
        masks |= {mask | lock for mask in masks}
    return {(code, mask) for mask in masks}
