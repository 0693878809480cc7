"""What each system's module provides, and what those modules share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination
from voicedesk.errors import VoicedeskError

_LETTING_GO_S = 5.0


class DesktopError(VoicedeskError):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


class KeyAction(StrEnum):
    TALK = "talk"
    DICTATE = "dictate"


@dataclass(frozen=True)
class Binding:
    """The key that the system gave an action, which on Wayland need not be the one asked for, or why none."""

    key: str = ""
    problem: str = ""


Keys = Mapping[KeyAction, Combination]


class KeyListener(Protocol):
    """May be called on any thread."""

    def bound(self, bindings: Mapping[KeyAction, Binding]) -> None:
        """Comes once the system has answered, and again whenever its answer changes."""

    def moved(self, action: KeyAction, is_down: bool, at_s: float) -> None:
        """Only the differences between times mean anything."""


class Keyboard(Protocol):
    """Sends keys to the program that has the focus. Both methods block, and raise `DesktopError`."""

    def type(self, text: str) -> None: ...

    def press(self, combination: Combination) -> None: ...


def taken(combination: Combination) -> Binding:
    return Binding(problem=f"“{combination}” is taken by the system or another program. Choose another key.")


def absent(combination: Combination) -> Binding:
    return Binding(problem=f"This keyboard has no key for “{combination}”. Choose another key.")


def wait_for_free_hands(is_any_key_down: Callable[[], bool], cancel: CancelToken) -> None:
    """With the user's modifiers still down, each letter would be a shortcut."""
    deadline = time.monotonic() + _LETTING_GO_S
    while is_any_key_down():
        if time.monotonic() > deadline:
            raise DesktopError("Nothing was typed, because a key is held down.", "Let go of it next time.")
        cancel.sleep(0.005)
