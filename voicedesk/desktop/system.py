"""Global hotkeys and typing, dispatched to this platform's module."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.desktop.keys import parse_keys
from voicedesk.desktop.ports import Binding, DesktopError, Focus, Keyboard, KeyListener, Keys
from voicedesk.errors import explain

__all__ = [
    "DesktopError",
    "check_keys",
    "check_typing",
    "focus",
    "idle_timer",
    "keyboard",
    "listen",
    "name",
    "press_keys",
]

_UNREGISTER_TIMEOUT_S = 2.0


class _Platform(Protocol):
    def check_keys(self) -> str: ...

    def check_typing(self) -> str: ...

    def listen(self, keys: Keys, listener: KeyListener, cancel: CancelToken) -> None: ...

    def focus(self) -> Focus: ...

    def idle_timer(self) -> AbstractContextManager[Callable[[], float]]: ...

    def keyboard(self, cancel: CancelToken) -> AbstractContextManager[Keyboard]: ...


def name() -> str:
    """Returns the platform module's name, or "" where there is no desktop or the window is not on it."""
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal", "vnc")):
        return ""
    if known := {"win32": "windows", "darwin": "macos"}.get(sys.platform):
        return known
    # Even if the window goes through XWayland, whose keys and typing reach only other X programs.
    if Path(os.environ.get("XDG_RUNTIME_DIR", ""), os.environ.get("WAYLAND_DISPLAY", "")).is_socket():
        return "wayland"
    return "x11" if os.environ.get("DISPLAY") else ""


def check_keys() -> str:
    """Describes how global hotkeys work here, without grabbing one. Raises `DesktopError` if they cannot."""
    return _platform().check_keys()


def check_typing() -> str:
    """Describes how typing works here, without asking for permission. Raises `DesktopError` if it cannot."""
    return _platform().check_typing()


def listen(keys: Keys, listener: KeyListener) -> Callable[[], None]:
    """Registers global hotkeys, and returns a function that unregisters them. Main thread only."""
    cancel = CancelToken()

    def run() -> None:
        try:
            _platform().listen(keys, listener, cancel)
        except Cancelled:
            pass
        except Exception as error:
            listener.bindings_changed(dict.fromkeys(keys, Binding(problem=explain(error))))

    if name() == "macos":  # its keys come through the main thread's event loop, so nothing blocks
        run()
        return cancel.cancel
    thread = threading.Thread(target=run, name="keys", daemon=True)
    thread.start()

    def unregister() -> None:
        cancel.cancel()
        thread.join(_UNREGISTER_TIMEOUT_S)

    return unregister


def keyboard(cancel: CancelToken) -> AbstractContextManager[Keyboard]:
    """Returns a context manager for a `Keyboard`.

    Entering it may ask the user for permission, and raises `DesktopError` if that is refused.
    """
    return _platform().keyboard(cancel)


def focus() -> Focus:
    """Returns the program that typed keys would reach."""
    return _platform().focus() if name() else Focus()


def idle_timer() -> AbstractContextManager[Callable[[], float]]:
    """Gives a function that returns the seconds since any key or mouse input. Raises `DesktopError`."""
    return _platform().idle_timer()


def press_keys(keys: str) -> None:
    """Presses, say, "Ctrl+C" or "Volume Up" in the program that has the focus."""
    with keyboard(CancelToken()) as opened:
        opened.press(parse_keys(keys))


def _platform() -> _Platform:
    match name():  # not one import by name, which freezing could not follow
        case "x11":
            from voicedesk.desktop import x11

            return x11
        case "wayland":
            from voicedesk.desktop import wayland

            return wayland
        case "macos":
            from voicedesk.desktop import macos

            return macos
        case "windows" if sys.platform == "win32":
            from voicedesk.desktop import windows

            return windows
    raise DesktopError("There is no desktop here.", "Start voicedesk in a graphical session.")
