"""What Mac users expect of a window: shortcuts on the Command key, and a Dock icon that brings it back."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

_SYSTEM_SHORTCUTS = ("Meta+H", "Meta+M", "Meta+Q")  # hide, minimise and quit


def add_command_shortcuts(window: QWidget) -> None:
    """Makes each of the window's Ctrl shortcuts work with Command too, which Qt here calls Meta."""
    for shortcut in window.findChildren(QShortcut):
        shortcut.setKeys(_with_command_forms(shortcut.keys()))
    for action in window.findChildren(QAction):
        action.setShortcuts(_with_command_forms(action.shortcuts()))


def on_dock_click(application: QGuiApplication, callback: Callable[[], None]) -> None:
    """Calls back when the running application is opened again, from the Dock or Finder.

    Qt reports that as becoming active while already active. Becoming active alone also happens at login.
    """
    previous = application.applicationState()

    def on_state(state: Qt.ApplicationState) -> None:
        nonlocal previous
        is_reopened = previous == state == Qt.ApplicationState.ApplicationActive
        previous = state
        if is_reopened:
            callback()

    application.applicationStateChanged.connect(on_state)


def _with_command_forms(keys: list[QKeySequence]) -> list[QKeySequence]:
    names = [each.toString() for each in keys]
    names += [name.replace("Ctrl+", "Meta+") for name in names]
    return [QKeySequence(name) for name in dict.fromkeys(names) if name not in _SYSTEM_SHORTCUTS]
