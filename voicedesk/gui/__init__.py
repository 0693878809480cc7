"""The window. Nothing outside this package imports Qt."""

from collections.abc import Mapping

from voicedesk.install.profiles import Choice
from voicedesk.runtime.heap import lasting_allocations


def run_window(
    choice: Choice,
    backend: str,
    overrides: Mapping[str, object] | None = None,
    *,
    yes: bool,
    in_tray: bool = False,
) -> int:
    """Shows the window until it is closed, or raises the one that this home already has."""
    with lasting_allocations():
        from voicedesk.gui.application import run  # loads Qt, which the other commands do without

    return run(choice, backend, overrides, yes=yes, in_tray=in_tray)
