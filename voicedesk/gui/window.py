"""The main window: a header, notices, and one page at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QApplication, QStackedWidget, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import Installing, ModelsLoaded, SetupNeeded
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.conversation.tool_use.approvals import ApprovalNeeded
from voicedesk.events import Event, Notice
from voicedesk.gui.conversation.approval import ApprovalBar
from voicedesk.gui.conversation.page import ConversationPage
from voicedesk.gui.conversation.talk_key import TalkKey, UnusableKeyError, parse_talk_key
from voicedesk.gui.doctor_page import DoctorPage
from voicedesk.gui.header import Header
from voicedesk.gui.microphone_bar import MicrophoneBar
from voicedesk.gui.models.better_offer import BetterOffer
from voicedesk.gui.models.download import DownloadPanel
from voicedesk.gui.models.hardware_page import HardwarePage
from voicedesk.gui.models.page import ModelsPage
from voicedesk.gui.models.setup_page import SetupPage
from voicedesk.gui.notices import Notices
from voicedesk.gui.settings.page import SettingsPage
from voicedesk.gui.skills.page import SkillsPage
from voicedesk.gui.tray.controller import Presence
from voicedesk.gui.voices.page import VoicesPage
from voicedesk.gui.widgets import centred_column, column


class Listener(Protocol):
    """A part of the window that receives every event."""

    def show_event(self, event: Event) -> None: ...


class Window(QWidget):
    """The main window, which passes each event on to its pages and runs `voicedesk ctl` commands."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self.tray_controller = Presence(self, assistant, self.run_command)
        self._header = Header()
        self._notices = Notices()
        self._conversation = ConversationPage(assistant)
        self._conversation.interaction_started.connect(self._notices.dismiss_shown)
        self._setup = SetupPage(assistant)
        self._setup.accepted.connect(self._leave_setup)
        self._home = QStackedWidget()
        self._home.addWidget(self._conversation)
        self._home.addWidget(self._setup)
        self._pages = QStackedWidget()
        self._tabs: dict[QWidget, QAbstractButton] = {}
        self._listeners: list[Listener] = [
            self.tray_controller,
            self._header.outbound,
            self._conversation,
            self._setup,
        ]
        self._add_button("history", self.tr("History"), "Ctrl+H", self._toggle_history)
        self._add_button("plus", self.tr("New conversation"), "Ctrl+N", self._new_conversation)
        self._add_pages()
        QShortcut(QKeySequence("Esc"), self, self._conversation.stop)
        QShortcut(QKeySequence("Ctrl+Q"), self, QApplication.quit)

        self._talk_key = TalkKey(self, parse_talk_key(Settings().talk_key))
        self._talk_key.pressed.connect(self._conversation.press)
        self._talk_key.released.connect(self._conversation.release)
        self._talk_key.user_active.connect(lambda: assistant.renew_standby())
        self._apply_talk_key()

        approval, download, microphone = (
            ApprovalBar(assistant.send),
            DownloadPanel(assistant),
            MicrophoneBar(assistant),
        )
        self._listeners += [approval, download, microphone, better := BetterOffer(assistant)]
        banners = centred_column(
            column(self._notices, approval, self.tray_controller.cards, better, download, spacing=0)
        )
        layout = column(self._header, banners, self._pages, microphone, spacing=0)
        layout.setStretchFactor(self._pages, 1)
        self.setLayout(layout)
        self.setWindowTitle("voicedesk")
        self.setMinimumSize(360, 480)
        self.resize(QSize(760, 760).boundedTo(self.screen().availableSize() * 0.92))
        self._open(self._home)

    def show_event(self, event: Event) -> None:
        match event:
            case Notice():
                self._notices.add(event)
            case ApprovalNeeded() if not self.isVisible():
                self.bring_forward()
            case PhaseChanged(phase):
                self._header.show_phase(phase)
            case SetupNeeded():
                self._header.show_phase(Phase.LOADING, self.tr("Needs models"))
                self._home.setCurrentWidget(self._setup)
            case Installing():
                self._leave_setup()
            case ModelsLoaded(models):
                self._header.show_credits(model.attribution for model in models.values())
                self._leave_setup()
        for listener in self._listeners:
            listener.show_event(event)

    def show_crash_notice(self, stacks: Path) -> None:
        text = self.tr("voicedesk crashed the last time. To report it, send the Doctor page’s report and {}.")
        self.show_event(Notice(text.format(stacks), is_error=True))

    def run_command(self, command: str) -> None:
        """Carries out a command from `voicedesk ctl`."""
        actions: dict[str, Callable[[], object]] = {
            "press": self._conversation.press,
            "release": self._conversation.release,
            "toggle": self._conversation.toggle,
            "stop": self._conversation.stop,
            "show": self.bring_forward,
            "quit": QApplication.quit,
            **self.tray_controller.commands,
        }
        actions[command]()

    def bring_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            if not self.isActiveWindow():
                self._conversation.talk_button.end_hold()
            self._assistant.set_active(self.isActiveWindow())

    def _add_pages(self) -> None:
        assistant = self._assistant
        hardware, voices, models = HardwarePage(assistant), VoicesPage(assistant), ModelsPage(assistant)
        doctor, settings = DoctorPage(assistant), SettingsPage(assistant, self.tray_controller.keys)
        self._listeners += [hardware, voices, models, doctor, settings]
        for failed in (voices.failed, models.failed):
            failed.connect(lambda problem: self._notices.add(Notice(problem, is_error=True)))
        settings.changed.connect(self._apply_talk_key)
        settings.changed.connect(self.tray_controller.restart_idle_timer)
        self.tray_controller.settings_requested.connect(lambda: self._open(settings))
        for page, icon, name, keys in (
            (self._home, "conversation", self.tr("Conversation"), "Ctrl+1"),
            (hardware, "hardware", self.tr("Hardware"), "Ctrl+2"),
            (voices, "voices", self.tr("Voices"), "Ctrl+3"),
            (SkillsPage(assistant), "timer", self.tr("Timers and notes"), "Ctrl+4"),
            (models, "models", self.tr("Models"), "Ctrl+M"),
            (doctor, "doctor", self.tr("Doctor"), "F1"),
            (settings, "settings", self.tr("Settings"), "Ctrl+,"),
        ):
            self._tabs[page] = self._add_button(icon, name, keys, partial(self._open, page))
            self._tabs[page].setCheckable(True)
            self._pages.addWidget(page)

    def _add_button(self, icon: str, name: str, keys: str, callback: Callable[[], None]) -> QAbstractButton:
        button = self._header.add_button(icon, name)
        button.clicked.connect(lambda: callback())
        button.setToolTip(f"{name} ({keys})")
        QShortcut(QKeySequence(keys), self, button.click)
        return button

    def _open(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        for each, tab in self._tabs.items():  # not a QButtonGroup, whose other buttons Tab would skip
            tab.setChecked(each is page)

    def _leave_setup(self) -> None:
        if self._home.currentWidget() is self._setup:
            self._home.setCurrentWidget(self._conversation)
            self._header.show_phase(self._assistant.phase)

    def _toggle_history(self) -> None:
        was_on_other_page = self._pages.currentWidget() is not self._home
        self._open(self._home)
        if not (was_on_other_page and self._conversation.history.is_open):
            self._conversation.history.toggle()

    def _new_conversation(self) -> None:
        self._conversation.new_conversation()
        self._open(self._home)

    def _apply_talk_key(self) -> None:
        try:
            self._talk_key.combination = parse_talk_key(self._assistant.settings.current.talk_key)
        except UnusableKeyError as error:
            self._notices.add(Notice(f"talk_key: {error}", is_error=True))
        self._conversation.set_talk_key_name(QKeySequence(self._talk_key.combination).toString())
