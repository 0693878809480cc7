"""All that stays when the window is out of sight, put together."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from voicedesk.app.assistant import Assistant, Level
from voicedesk.app.dictation import Dictating, DictationStep, NotTyped
from voicedesk.app.model_events import SetupNeeded
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.desktop.gesture import HoldOrTap
from voicedesk.desktop.ports import KeyAction
from voicedesk.events import Event, Notice
from voicedesk.gui.tray.cards import KeyCard, UntypedCard
from voicedesk.gui.tray.icon import Tray
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.tray.overlay import Overlay
from voicedesk.gui.tray.status import Status
from voicedesk.gui.widgets import column

_MINUTE_MS = 60_000
_TRAY_MAY_BE_LATE_MS = 5_000


class Presence(QObject):
    """It touches nothing outside the window until `start`. `obey` takes the commands of `voicedesk ctl`."""

    settings_wanted = Signal()

    def __init__(self, window: QWidget, assistant: Assistant, obey: Callable[[str], None]) -> None:
        super().__init__(window)
        self._window, self._assistant, self._obey = window, assistant, obey
        self.commands: dict[str, Callable[[], object]] = {
            "dictate": lambda: assistant.dictation.toggle(),
            "dictate-press": lambda: assistant.dictation.press(),
            "dictate-release": lambda: assistant.dictation.release(),
            "unload": lambda: assistant.models.unload(),
            "load": lambda: assistant.models.reload(),
        }
        self._status = Status()
        self._gestures = {
            KeyAction.TALK: HoldOrTap(self._start_talking, lambda: obey("release")),
            KeyAction.DICTATE: HoldOrTap(lambda: obey("dictate-press"), lambda: obey("dictate-release")),
        }
        self.keys = GlobalKeys(assistant, self)
        self.keys.moved.connect(self._follow_key)
        self._cards = KeyCard(assistant, self.keys, self._show_key_settings), UntypedCard()
        self.cards = column(*self._cards, spacing=0)
        self.tray: Tray | None = None
        self._overlay: Overlay | None = None
        self._has_told_of_tray = False
        self._is_held_in_window = False  # on X11, a held global key takes the window's focus
        self._idle = QTimer(self, singleShot=True)
        self._idle.timeout.connect(self._rest)

    def start(self) -> None:
        self.tray = Tray(self._window, self._obey)
        self.tray.hands_free_chosen.connect(self._assistant.set_hands_free)
        self.tray.show_status(self._status)
        self.tray.show()
        self._overlay = Overlay(self._window, self._status, self._wants_overlay, self._stop)
        self.keys.start()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setQuitOnLastWindowClosed(False)
        application.lastWindowClosed.connect(self._follow_closing, Qt.ConnectionType.QueuedConnection)
        application.aboutToQuit.connect(self.close)

    def wait_in_tray(self) -> None:
        """In place of showing the window. At login, the tray may come a moment after us, or never."""

        def show_unless_in_tray() -> None:
            if not QSystemTrayIcon.isSystemTrayAvailable() and not self._window.isVisible():
                self._window.showMinimized()

        QTimer.singleShot(_TRAY_MAY_BE_LATE_MS, self, show_unless_in_tray)

    def restart_idle_time(self) -> None:
        self._idle.stop()
        if minutes := self._assistant.settings.current.unload_after_minutes:
            self._idle.start(minutes * _MINUTE_MS)

    def show_event(self, event: Event) -> None:
        if not isinstance(event, Level):
            self._end_taps(event)
            self._status.follow(event)
            self.restart_idle_time()
            for card in self._cards:
                card.show_event(event)
            if self.tray:
                self.tray.show_status(self._status)
        if self._overlay:
            self._overlay.show_event(event)
            self._reach_user(event, self._overlay)

    def _follow_closing(self) -> None:
        """The window has been closed. Without a tray there would be no way back to it, so that quits."""
        wanted = self._assistant.settings.current.close_to_tray
        if not (wanted and self.tray and QSystemTrayIcon.isSystemTrayAvailable()):
            QApplication.quit()
        elif self._overlay and not self._has_told_of_tray:
            self._has_told_of_tray = True
            self._overlay.close()
            self._overlay.remark(self.tr("voicedesk goes on in the tray. Quit it from there."))

    def close(self) -> None:
        self.keys.pause()
        if self.tray and self._overlay:
            self.tray.hide()
            self._overlay.close()

    def _end_taps(self, event: Event) -> None:
        match event:
            case PhaseChanged() if self._status.phase is Phase.LISTENING:
                self._gestures[KeyAction.TALK].recording_ended()
            case Notice() if self._status.phase is not Phase.LISTENING:  # it never began
                self._gestures[KeyAction.TALK].recording_ended()
            case Dictating(DictationStep.ENDED):
                self._gestures[KeyAction.DICTATE].recording_ended()

    def _reach_user(self, event: Event, overlay: Overlay) -> None:
        """What cannot wait until the window is next looked at."""
        match event:
            case NotTyped():
                self._obey("show")
            case SetupNeeded() if not self._window.isVisible():
                self._obey("show")
            case Notice(text) if not self._window.isVisible() or self._status.phase is not Phase.LOADING:
                overlay.remark(text)

    def _follow_key(self, action: KeyAction, is_down: bool, at_s: float) -> None:
        self._is_held_in_window = is_down and self._window.isActiveWindow()
        self._gestures[action].key_moved(is_down, at_s)

    def _show_key_settings(self) -> None:
        self.settings_wanted.emit()
        self.keys.wanted.emit()

    def _start_talking(self) -> None:
        if self._status.dictation is DictationStep.LISTENING:  # the same words must not go both ways
            return
        if self._overlay and self._status.phase is not Phase.LISTENING:
            self._overlay.begin()
        self._obey("press")

    def _stop(self) -> None:
        self._obey("stop")
        if self._overlay:
            self._overlay.close()

    def _wants_overlay(self) -> bool:
        is_in_window = self._is_held_in_window or self._window.isActiveWindow()
        return self._assistant.settings.current.overlay and (self._status.is_dictating or not is_in_window)

    def _rest(self) -> None:
        if not self._status.is_busy and not self._status.is_hands_free:
            self._obey("unload")
