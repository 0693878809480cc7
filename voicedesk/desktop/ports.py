"""The protocols that each platform's hotkey and typing modules implement, and the helpers they share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination
from voicedesk.errors import VoicedeskError

_KEY_RELEASE_TIMEOUT_S = 5.0


class DesktopError(VoicedeskError):
    """Hotkeys or typing are unavailable. It holds the cause and the fix apart, for the doctor."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


class KeyAction(StrEnum):
    """What a global hotkey does."""

    TALK = "talk"
    DICTATE = "dictate"


@dataclass(frozen=True)
class Binding:
    """The key that the system bound to an action, or why it bound none.

    On Wayland it need not be the key that was asked for.
    """

    key: str = ""
    problem: str = ""


Keys = Mapping[KeyAction, Combination]


class KeyListener(Protocol):
    """Callbacks for global hotkeys, which may be called on any thread."""

    def bindings_changed(self, bindings: Mapping[KeyAction, Binding]) -> None:
        """Called once the system has registered or refused the keys, and again whenever that changes."""

    def key_changed(self, action: KeyAction, is_down: bool, at_s: float) -> None:
        """Called when a hotkey goes down or up. `at_s` has an arbitrary origin."""


@dataclass(frozen=True)
class Focus:
    """The program that has the keyboard, and its window's title. Both are empty if that cannot be told."""

    program: str = ""
    title: str = ""


class Keyboard(Protocol):
    """Sends keys to the program that has the focus. Both methods block, and raise `DesktopError`."""

    def type(self, text: str) -> None: ...

    def press(self, combination: Combination) -> None: ...


def key_in_use(combination: Combination) -> Binding:
    return Binding(problem=f"“{combination}” is taken by the system or another program. Choose another key.")


def key_missing(combination: Combination) -> Binding:
    return Binding(problem=f"This keyboard has no key for “{combination}”. Choose another key.")


def wait_for_key_release(is_any_key_down: Callable[[], bool], cancel: CancelToken) -> None:
    """Blocks until the user's keys are up, since with a modifier down each letter would be a shortcut."""
    deadline = time.monotonic() + _KEY_RELEASE_TIMEOUT_S
    while is_any_key_down():
        if time.monotonic() > deadline:
            raise DesktopError("Nothing was typed, because a key is held down.", "Let go of it next time.")
        cancel.sleep(0.005)
