"""Driving the real window as a person would: by the names of its controls, and by keys."""

from functools import cache
from tempfile import TemporaryDirectory

import pytest
from PySide6.QtCore import QEvent, QKeyCombination, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from tests.support.devices import FakeSoundSystem
from voicedesk.app.assistant import Assistant
from voicedesk.app.entry_service import EntryService
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Answering, Heard, Phase, Replied, Timings, TurnEnded
from voicedesk.gui.bridge import Bridge
from voicedesk.gui.window import Window
from voicedesk.install.profiles import Choice
from voicedesk.models.store import ModelStore
from voicedesk.skills.service import SkillService

TIMINGS = Timings(asr=80, llm=120, tts=50, wait=250)


@cache
def _real_assistant():
    """Returns a closed `Assistant`. Many of its methods are set in `__init__`, so its class would not do."""
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch, FakeSoundSystem([]):
        patch.setenv("VOICEDESK_HOME", f"{folder}/home")
        patch.setenv("VOICEDESK_MODELS", f"{folder}/models")
        assistant = Assistant(SettingsStore(), Choice(), lambda event: None)
        assistant.close()
    return assistant


class Recorder:
    """A fake with the methods of `real` and no others. Each appends its call to `calls`, and does nothing."""

    def __init__(self, real, calls):
        self._real, self.calls = real, calls

    def __getattr__(self, name):
        if not callable(getattr(self._real, name)):
            raise AttributeError(f"{name} is not a method, so the fake must be given a value for it")

        def record(*arguments, **options):
            self.calls.append((name, *arguments, *options.values()) if arguments or options else name)

        return record


class RecordingAssistant(Recorder):
    """A fake `Assistant` with real settings and skills. Calls to it and to its services go to `calls`."""

    def __init__(self, emit):
        real = _real_assistant()
        super().__init__(real, [])
        self.emit = emit
        self.settings = SettingsStore()
        self.store = ModelStore()
        self.phase = Phase.LOADING
        self.backends = {"asr": "auto", "llm": "auto", "tts": "auto"}
        self.models = Recorder(real.models, self.calls)
        self.models.queue = Recorder(real.models.queue, self.calls)
        self.model_tasks = Recorder(real.model_tasks, self.calls)
        self.doctor = Recorder(real.doctor, self.calls)
        self.history = Recorder(real.history, self.calls)
        conversation = Recorder(Conversation, self.calls)
        self.skills = SkillService(self.settings, self.change_settings, conversation, print)
        self.entries = EntryService(self.skills, emit)
        self.files = Recorder(real.files, self.calls)
        self.files.has_work_to_lose = False
        self.voices = Recorder(real.voices, self.calls)
        self.servers = Recorder(real.servers, self.calls)
        self.tools = Recorder(real.tools, self.calls)
        self.accepts_text = True

    @property
    def choice(self):
        current = self.settings.current
        return Choice(current.profile, current.asr, current.llm, current.tts)

    def change_settings(self, **changes):
        self.settings.update(**changes)

    def renew_standby(self):
        """Does nothing. The window calls it at every key press, so it is not recorded."""

    def send(self, text):
        self.calls.append(("send", text))
        return self.accepts_text


class User:
    """Opens a window, and operates it through its controls' accessible names."""

    def __init__(self, qtbot, make_assistant):
        self._qtbot = qtbot
        self._bridge = Bridge()
        self._clock_ms = 1000
        self.assistant = make_assistant(self._bridge.send_event)
        self.window = Window(self.assistant)
        self._bridge.attach(self.window)
        qtbot.addWidget(self.window)
        with qtbot.waitActive(self.window):
            self.window.bring_forward()

    def wait_until(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)

    def receive(self, *events):
        for event in events:
            self._bridge.send_event(event)
        QApplication.processEvents()

    def settle(self):
        """Lets a change of size pass through the layouts, which takes it up by one parent at a time."""
        for _ in range(20):
            QApplication.processEvents()

    def receive_turn(self, number, heard, reply, *, remembered=None):
        """Delivers a whole turn, interrupted if `remembered` is given, and returns the reply's bubble."""
        earlier = self.find_all("Reply")
        self.receive(
            Heard(number, heard, final=True),
            Replied(number, reply),
            Answering(number, TIMINGS),
            TurnEnded(number, heard, reply if remembered is None else remembered, remembered is not None),
        )
        self.wait_until(lambda: set(self.find_all("Reply")) - set(earlier))
        return self.find_all("Reply")[-1]

    def visible(self, kind=QWidget):
        return [widget for widget in self.window.findChildren(kind) if widget.isVisible()]

    def find_all(self, name):
        return [widget for widget in self.visible() if widget.accessibleName() == name]

    def find(self, name):
        self.wait_until(lambda: self.find_all(name))
        return self.find_all(name)[0]

    def sees(self, text):
        return any(text in label.text() for label in self.visible(QLabel))

    def click(self, name):
        control = self.find(name)
        self.wait_until(lambda: not control.size().isEmpty())  # a new one waits for its layout
        self._qtbot.mouseClick(control, Qt.MouseButton.LeftButton)
        QApplication.processEvents()

    def open_settings(self, page):
        self.click("Settings")
        self.click(page)

    def type(self, text):
        self._qtbot.keyClicks(QApplication.focusWidget(), text)

    def tap(self, keys):
        combination = QKeySequence(keys)[0]
        self._qtbot.keyClick(QApplication.focusWidget(), combination.key(), combination.keyboardModifiers())

    def key_down(self, keys, *, after_ms=200, repeat=False):
        """Sends one raw press event. `keys` names the key, with the modifiers that are down at the time."""
        self._send_key(QEvent.Type.KeyPress, QKeySequence(keys)[0], after_ms, repeat)

    def key_up(self, keys, *, after_ms=200, repeat=False):
        self._send_key(QEvent.Type.KeyRelease, QKeySequence(keys)[0], after_ms, repeat)

    def _send_key(self, kind, combination: QKeyCombination, after_ms, repeat):
        text = " " if combination.key() == Qt.Key.Key_Space else ""
        event = QKeyEvent(kind, combination.key(), combination.keyboardModifiers(), text, repeat)
        self._clock_ms += after_ms
        event.setTimestamp(self._clock_ms)
        QApplication.sendEvent(QApplication.focusWidget() or self.window, event)
