import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.support.window import RecordingAssistant, User
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.gui import theme

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def themed(qapp):
    theme.follow_system(qapp)


@pytest.fixture
def open_window(themed, qtbot, tmp_path, monkeypatch):
    """Returns a function that opens a window with no models installed, and returns its `User`.

    The function takes a factory that makes the assistant from `emit`.
    """
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    return lambda make_assistant=RecordingAssistant: User(qtbot, make_assistant)


@pytest.fixture
def user(open_window):
    """A `User` whose window has an idle `RecordingAssistant`."""
    user = open_window()
    user.receive(PhaseChanged(Phase.IDLE))
    user.assistant.calls.clear()
    return user


@pytest.fixture
def system_scheme(themed):
    """Yields a function that signals a new system colour scheme, as Qt's platform plug-in would."""
    changed = QApplication.styleHints().colorSchemeChanged
    yield changed.emit
    changed.emit(Qt.ColorScheme.Light)
