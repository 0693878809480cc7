"""Global keys and typing, through the module for the system that this is."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.desktop.keys import parse_keys
from voicedesk.desktop.ports import Binding, DesktopError, Keyboard, KeyListener, Keys
from voicedesk.errors import explain

__all__ = ["DesktopError", "check_keys", "check_typing", "keyboard", "listen", "name", "press_keys"]

_LETTING_GO_S = 2.0


class _System(Protocol):
    def check_keys(self) -> str: ...

    def check_typing(self) -> str: ...

    def listen(self, keys: Keys, listener: KeyListener, cancel: CancelToken) -> None: ...

    def keyboard(self, cancel: CancelToken) -> AbstractContextManager[Keyboard]: ...


def name() -> str:
    """The module's, or empty where there is no desktop or the window is not on it."""
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal", "vnc")):
        return ""
    if known := {"win32": "windows", "darwin": "macos"}.get(sys.platform):
        return known
    # Even if the window goes through XWayland, whose keys and typing reach only other X programs.
    if Path(os.environ.get("XDG_RUNTIME_DIR", ""), os.environ.get("WAYLAND_DISPLAY", "")).is_socket():
        return "wayland"
    return "x11" if os.environ.get("DISPLAY") else ""


def check_keys() -> str:
    """How global keys work here. Raises `DesktopError` if they cannot. It takes no key."""
    return _system().check_keys()


def check_typing() -> str:
    """How typing works here. Raises `DesktopError` if it cannot. It asks for no permission."""
    return _system().check_typing()


def listen(keys: Keys, listener: KeyListener) -> Callable[[], None]:
    """Takes the keys from every other program, until what it returns is called. For the main thread."""
    cancel = CancelToken()

    def hold() -> None:
        try:
            _system().listen(keys, listener, cancel)
        except Cancelled:
            pass
        except Exception as error:
            listener.bound(dict.fromkeys(keys, Binding(problem=explain(error))))

    if name() == "macos":  # its keys come through the main thread's event loop, so nothing blocks
        hold()
        return cancel.cancel
    thread = threading.Thread(target=hold, name="keys", daemon=True)
    thread.start()

    def let_go() -> None:
        cancel.cancel()
        thread.join(_LETTING_GO_S)

    return let_go


def keyboard(cancel: CancelToken) -> AbstractContextManager[Keyboard]:
    """Entering it may ask the user for permission, and raises `DesktopError` without."""
    return _system().keyboard(cancel)


def press_keys(keys: str) -> None:
    """Presses, say, "Ctrl+C" or "Volume Up" in the program that has the focus."""
    with keyboard(CancelToken()) as opened:
        opened.press(parse_keys(keys))


def _system() -> _System:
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
