from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from voicedesk.gui import macos

ACTIVE, INACTIVE = Qt.ApplicationState.ApplicationActive, Qt.ApplicationState.ApplicationInactive


class Application(QObject):
    applicationStateChanged = Signal(Qt.ApplicationState)

    def applicationState(self):
        return INACTIVE


def test_shortcuts_gain_a_command_form_unless_the_system_has_it(qapp):
    window = QWidget()
    shortcuts = [QShortcut(QKeySequence(keys), window) for keys in ("Ctrl+,", "Ctrl+H", "Esc")]
    action = QAction(window, shortcut=QKeySequence("Ctrl+S"))
    macos.add_command_shortcuts(window)
    names = [[keys.toString() for keys in shortcut.keys()] for shortcut in shortcuts]  # noqa: SIM118
    assert names == [["Ctrl+,", "Meta+,"], ["Ctrl+H"], ["Esc"]]
    assert action.shortcuts() == [QKeySequence("Ctrl+S"), QKeySequence("Meta+S")]


def test_a_dock_click_is_told_from_merely_becoming_active(qapp):
    application, clicks = Application(), []
    macos.on_dock_click(application, lambda: clicks.append(True))
    for state in (ACTIVE, INACTIVE, INACTIVE, ACTIVE):
        application.applicationStateChanged.emit(state)
    assert not clicks
    application.applicationStateChanged.emit(ACTIVE)
    assert clicks == [True]
