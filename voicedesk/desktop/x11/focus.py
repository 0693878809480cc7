"""Which program has the keyboard, and how long the user has been idle."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from Xlib import X
from Xlib import error as x_error

from voicedesk.desktop.ports import DesktopError, Focus
from voicedesk.desktop.x11.server import connected


def focus() -> Focus:
    with connected() as display, suppress(x_error.XError):
        window = display.get_input_focus().focus
        while not isinstance(window, int):  # the root's parent is a plain 0, as is no focus
            if names := window.get_wm_class():
                title = window.get_full_property(display.get_atom("_NET_WM_NAME"), X.AnyPropertyType)
                return Focus(names[1], bytes(title.value).decode(errors="replace") if title else "")
            window = window.query_tree().parent
    return Focus()


@contextmanager
def idle_timer() -> Iterator[Callable[[], float]]:
    with connected() as display:
        if not display.has_extension("MIT-SCREEN-SAVER"):
            raise DesktopError("This X server has no idle timer.", "Turn on its MIT-SCREEN-SAVER extension.")
        yield lambda: display.screen().root.screensaver_query_info().idle / 1000
