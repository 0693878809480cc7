"""The main window: a header, notices, and one page at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.entry_service import Rang
from voicedesk.app.file_events import Cited, FileActionWanted
from voicedesk.app.model_events import Installing, InstallRemark, ModelsFailed, ModelsLoaded, SetupNeeded
from voicedesk.app.server_watch import ServerFailed, ServersDown
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.conversation.tool_use.approvals import ApprovalNeeded
from voicedesk.events import Event, Notice
from voicedesk.gui import tab_order
from voicedesk.gui.banners import Banners
from voicedesk.gui.conversation.approval import ApprovalBar
from voicedesk.gui.conversation.home import Home
from voicedesk.gui.conversation.page import ConversationPage
from voicedesk.gui.conversation.talk_key import TalkKey, UnusableKeyError, parse_talk_key
from voicedesk.gui.files.drops import FileDrops
from voicedesk.gui.header import Header
from voicedesk.gui.microphone_bar import MicrophoneBar
from voicedesk.gui.models.better_offer import BetterOffer
from voicedesk.gui.models.download import DownloadPanel
from voicedesk.gui.models.failure import FailureBanner
from voicedesk.gui.notices import Notices
from voicedesk.gui.outbound import OutboundNote
from voicedesk.gui.pages import Listener, Pages
from voicedesk.gui.servers_down import ServersDownNote
from voicedesk.gui.settings.place import SettingsPlace
from voicedesk.gui.skills.clipboard import ClipboardAccess
from voicedesk.gui.skills.due import DueCards
from voicedesk.gui.tray.controller import Presence
from voicedesk.gui.widgets import button, column

if TYPE_CHECKING:
    from voicedesk.gui.files.page import FilesPage

_MIN_PAGE_HEIGHT = 190
_MIN_BANNER_HEIGHT = 90


class Window(QWidget):
    """The main window, which passes each event on to its pages and runs `voicedesk ctl` commands.

    Only the conversation is built at the start. Every other page is imported when it is first opened.
    """

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        clipboard, world = ClipboardAccess(self), assistant.skills.world
        world.read_text, world.write_text = clipboard.read_text, clipboard.write_text
        self.tray_controller = Presence(self, assistant, self.run_command)
        self._notices = Notices()
        self._places = Pages("tab")
        self._conversation = ConversationPage(assistant, partial(self._places.open, "lists"))
        self._home = Home(assistant, self._conversation)
        self._add_places()
        notes = OutboundNote(), ServersDownNote(assistant)
        self._header = Header(self._places.tabs, self._make_actions(), notes)

        due = DueCards(assistant, self._show_failure)
        self._conversation.failed.connect(self._show_failure)
        self._conversation.interaction_started.connect(self._notices.dismiss_shown)
        self._conversation.interaction_started.connect(due.dismiss_timers)
        urgent = ApprovalBar(assistant.send), due, FailureBanner(self._try_models_again)
        others = BetterOffer(assistant), DownloadPanel(assistant)
        self._banners = Banners(*urgent, self._notices, self.tray_controller.cards, *others)
        self._microphone = MicrophoneBar(assistant)
        self._listeners: list[Listener] = [self.tray_controller, self._places, self._microphone]
        self._listeners += [*notes, *urgent, *others]
        self._phase, self._is_server_down = Phase.LOADING, False

        self._talk_key = TalkKey(self, parse_talk_key(Settings().talk_key))
        self._talk_key.pressed.connect(self._conversation.press)
        self._talk_key.released.connect(self._conversation.release)
        self._talk_key.user_active.connect(lambda: assistant.renew_standby())
        self._apply_talk_key()
        QShortcut(QKeySequence("Esc"), self, self._conversation.stop)
        QShortcut(QKeySequence("Ctrl+Q"), self, self._ask_to_quit)

        layout = column(self._header, self._banners, self._places, self._microphone, spacing=0)
        layout.setStretchFactor(self._places, 1)
        self.setLayout(layout)
        self.setWindowTitle("voicedesk")
        self.setMinimumSize(360, 480)
        self.resize(QSize(800, 760).boundedTo(self.screen().availableSize() * 0.92))
        self._places.open("home")

    def show_event(self, event: Event) -> None:
        match event:
            case ModelsFailed():
                self._notices.withdraw(InstallRemark)
            case Rang():
                QApplication.alert(self)
            case Notice() if not isinstance(event, ServerFailed):  # which the header shows
                self._notices.add(event)
            case ApprovalNeeded() if not self.isVisible():
                self.bring_forward()
            case Cited() | FileActionWanted():
                self._open_files()
                if isinstance(event, FileActionWanted) and event.action != "show":
                    self.bring_forward()
            case ServersDown(problems):
                self._is_server_down = bool(problems)
                self._show_phase(self._phase)
            case PhaseChanged(phase):
                self._show_phase(phase)
            case SetupNeeded():
                self._header.show_phase(Phase.LOADING, self.tr("Needs models"))
            case Installing() if self._home.needs_setup:
                self._show_phase(self._phase)
            case ModelsLoaded(models):
                self._header.show_credits(model.attribution for model in models.values())
        for listener in self._listeners:
            listener.show_event(event)

    def show_crash_notice(self, stacks: Path) -> None:
        text = self.tr("voicedesk crashed the last time. To report it, send {} and the Doctor’s report (F1).")
        self.show_event(Notice(text.format(stacks), is_error=True))

    def run_command(self, command: str) -> None:
        """Carries out a command from `voicedesk ctl` or the tray."""
        actions: dict[str, Callable[[], object]] = {
            "press": self._conversation.press,
            "release": self._conversation.release,
            "toggle": self._conversation.toggle,
            "stop": self._conversation.stop,
            "show": self.bring_forward,
            "quit": QApplication.quit,
            "ask-to-quit": self._ask_to_quit,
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

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.height() - self._header.height() - self._microphone.height() - _MIN_PAGE_HEIGHT
        self._banners.limit_height(max(_MIN_BANNER_HEIGHT, min(room, self.height() // 2)))

    def focusNextPrevChild(self, forward: bool) -> bool:
        tab_order.follow_layout(self)
        return super().focusNextPrevChild(forward)

    def _ask_to_quit(self) -> None:
        if self._assistant.files.has_work_to_lose:
            self.bring_forward()
            self._open_files().unless_kept(QApplication.quit)
        else:
            QApplication.quit()

    def _add_places(self) -> None:
        self._places.add("home", self.tr("Conversation"), lambda: self._home, "Ctrl+1")
        self._places.add("lists", self.tr("Lists"), self._make_lists, "Ctrl+2")
        self._places.add("files", self.tr("Files"), self._make_files, "Ctrl+3")
        self._places.add("voices", self.tr("Voices"), self._make_voices, "Ctrl+4")
        self._places.add("settings", self.tr("Settings"), self._make_settings, "Ctrl+,")
        QShortcut(QKeySequence("Ctrl+O"), self, lambda: self._open_files().browse())
        FileDrops(self, lambda paths: self._open_files().open(paths))
        QShortcut(QKeySequence("Ctrl+M"), self, partial(self._open_settings, "models"))
        QShortcut(QKeySequence("F1"), self, partial(self._open_settings, "doctor"))
        self.tray_controller.settings_requested.connect(partial(self._open_settings, "general"))

    def _make_lists(self) -> QWidget:
        from voicedesk.gui.skills.page import ListsPage

        return ListsPage(self._assistant)

    def _make_files(self) -> QWidget:
        from voicedesk.gui.files.page import FilesPage

        page = FilesPage(self._assistant, self._conversation.toggle)
        page.failed.connect(self._show_failure)
        page.interaction_started.connect(self._notices.dismiss_shown)
        return page

    def _open_files(self) -> "FilesPage":
        return cast("FilesPage", self._places.open("files"))

    def _make_voices(self) -> QWidget:
        from voicedesk.gui.voices.page import VoicesPage

        page = VoicesPage(self._assistant)
        page.failed.connect(self._show_failure)
        return page

    def _make_settings(self) -> QWidget:
        place = SettingsPlace(self._assistant, self.tray_controller.keys, self._show_failure)
        place.changed.connect(self._apply_talk_key)
        place.changed.connect(self.tray_controller.restart_idle_timer)
        return place

    def _make_actions(self) -> list[QPushButton]:
        history = button(self.tr("History"), self._toggle_history, "quiet")
        new = button(self.tr("New"), self._new_conversation, "quiet", name=self.tr("New conversation"))
        for action, keys in ((history, "Ctrl+H"), (new, "Ctrl+N")):
            action.setToolTip(f"{action.accessibleName()} ({keys})")
            QShortcut(QKeySequence(keys), self, action.click)
        return [history, new]

    def _open_settings(self, page: str) -> None:
        cast(Pages, self._places.page("settings")).open(page)
        self._places.open("settings")

    def _toggle_history(self) -> None:
        was_elsewhere = not self._conversation.isVisible()
        self._places.open("home")
        self._home.show_conversation()
        if not (was_elsewhere and self._conversation.history.is_open):
            self._conversation.history.toggle()

    def _new_conversation(self) -> None:
        self._conversation.new_conversation()
        self._places.open("home")

    def _try_models_again(self) -> None:
        self._notices.dismiss_shown()
        self._assistant.start(download=True)

    def _show_phase(self, phase: Phase) -> None:
        self._phase = phase
        if self._is_server_down and phase is Phase.IDLE:
            self._header.show_phase(Phase.ERROR, self.tr("Server down"))
        else:
            self._header.show_phase(phase)

    def _show_failure(self, problem: str) -> None:
        self._notices.add(Notice(problem, is_error=True))

    def _apply_talk_key(self) -> None:
        try:
            self._talk_key.combination = parse_talk_key(self._assistant.settings.current.talk_key)
        except UnusableKeyError as error:
            self._notices.add(Notice(f"talk_key: {error}", is_error=True))
        self._conversation.set_talk_key_name(QKeySequence(self._talk_key.combination).toString())
