"""Wires together what works while the window is hidden: the tray icon, the overlay and the hotkeys."""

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
_TRAY_TIMEOUT_MS = 5_000


class Presence(QObject):
    """The controller of the tray icon, the overlay, the global hotkeys and idle unloading.

    It touches nothing outside the window until `start`. `run_command` runs a command of `voicedesk ctl`.
    """

    settings_requested = Signal()

    def __init__(self, window: QWidget, assistant: Assistant, run_command: Callable[[str], None]) -> None:
        super().__init__(window)
        self._window, self._assistant, self._run_command = window, assistant, run_command
        self.commands: dict[str, Callable[[], object]] = {
            "dictate": lambda: assistant.dictation.toggle(),
            "dictate-press": lambda: assistant.dictation.press(),
            "dictate-release": lambda: assistant.dictation.release(),
            "copy-dictation": self._copy_dictation,
            "unload": lambda: assistant.models.unload(),
            "load": lambda: assistant.models.reload(),
        }
        self._status = Status()
        self._gestures = {
            KeyAction.TALK: HoldOrTap(self._start_talking, lambda: run_command("release")),
            KeyAction.DICTATE: HoldOrTap(
                lambda: run_command("dictate-press"), lambda: run_command("dictate-release")
            ),
        }
        self.keys = GlobalKeys(assistant, self)
        self.keys.key_changed.connect(self._on_key)
        self._cards = KeyCard(assistant, self.keys, self._show_key_settings), UntypedCard()
        self.cards = column(*self._cards, spacing=0)
        self.tray: Tray | None = None
        self._overlay: Overlay | None = None
        self._has_shown_tray_hint = False
        self._is_held_in_window = False  # on X11, a held global key takes the window's focus
        self._idle_timer = QTimer(self, singleShot=True)
        self._idle_timer.timeout.connect(self._unload_if_idle)

    def start(self) -> None:
        self.tray = Tray(self._window, self._run_command)
        self.tray.hands_free_chosen.connect(self._assistant.set_hands_free)
        self.tray.show_status(self._status)
        self.tray.show()
        self._overlay = Overlay(self._window, self._status, self._wants_overlay, self._stop)
        self.keys.start()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setQuitOnLastWindowClosed(False)
        application.lastWindowClosed.connect(self._on_window_closed, Qt.ConnectionType.QueuedConnection)
        application.aboutToQuit.connect(self.close)

    def wait_in_tray(self) -> None:
        """Leaves the window hidden, but shows it minimised if no tray appears.

        At login, the tray may start a moment after us, or never.
        """

        def show_unless_in_tray() -> None:
            if not QSystemTrayIcon.isSystemTrayAvailable() and not self._window.isVisible():
                self._window.showMinimized()

        QTimer.singleShot(_TRAY_TIMEOUT_MS, self, show_unless_in_tray)

    def restart_idle_timer(self) -> None:
        self._idle_timer.stop()
        if minutes := self._assistant.settings.current.unload_after_minutes:
            self._idle_timer.start(minutes * _MINUTE_MS)

    def show_event(self, event: Event) -> None:
        if not isinstance(event, Level):
            self._sync_gestures(event)
            self._status.handle_event(event)
            self.restart_idle_timer()
            for card in self._cards:
                card.show_event(event)
            if self.tray:
                self.tray.show_status(self._status)
        if self._overlay:
            self._overlay.show_event(event)
            self._surface_urgent(event, self._overlay)

    def _on_window_closed(self) -> None:
        """Keeps running in the tray, or quits if that is off or there is no tray to come back from."""
        wanted = self._assistant.settings.current.close_to_tray
        if not (wanted and self.tray and QSystemTrayIcon.isSystemTrayAvailable()):
            self._run_command("ask-to-quit")
        elif self._overlay and not self._has_shown_tray_hint:
            self._has_shown_tray_hint = True
            self._overlay.close()
            self._overlay.show_message(self.tr("voicedesk goes on in the tray. Quit it from there."))

    def close(self) -> None:
        self.keys.pause()
        if self.tray and self._overlay:
            self.tray.hide()
            self._overlay.close()

    def _sync_gestures(self, event: Event) -> None:
        """Notifies a hotkey's gesture when its recording has ended by other means."""
        match event:
            case PhaseChanged() if self._status.phase is Phase.LISTENING:
                self._gestures[KeyAction.TALK].recording_ended()
            case Notice() if self._status.phase is not Phase.LISTENING:  # it never began
                self._gestures[KeyAction.TALK].recording_ended()
            case Dictating(DictationStep.ENDED):
                self._gestures[KeyAction.DICTATE].recording_ended()

    def _surface_urgent(self, event: Event, overlay: Overlay) -> None:
        """Shows the window or the overlay for an event that cannot wait until the user next looks."""
        match event:
            case NotTyped():
                self._run_command("show")
            case SetupNeeded() if not self._window.isVisible():
                self._run_command("show")
            case Notice(text) if not self._window.isVisible() or self._status.phase is not Phase.LOADING:
                overlay.show_message(text)

    def _on_key(self, action: KeyAction, is_down: bool, at_s: float) -> None:
        self._is_held_in_window = is_down and self._window.isActiveWindow()
        self._gestures[action].key_changed(is_down, at_s)

    def _copy_dictation(self) -> None:
        if text := self._assistant.dictation.last_text:
            QApplication.clipboard().setText(text)
        if self._overlay:
            self._overlay.close()
            self._overlay.show_message(
                self.tr("The last dictation is copied.")
                if text
                else self.tr("Nothing has been dictated yet.")
            )

    def _show_key_settings(self) -> None:
        self.settings_requested.emit()
        self.keys.edit_requested.emit()

    def _start_talking(self) -> None:
        if self._status.dictation is DictationStep.LISTENING:  # the same words must not go both ways
            return
        if self._overlay and self._status.phase is not Phase.LISTENING:
            self._overlay.begin()
        self._run_command("press")

    def _stop(self) -> None:
        self._run_command("stop")
        if self._overlay:
            self._overlay.close()

    def _wants_overlay(self) -> bool:
        is_in_window = self._is_held_in_window or self._window.isActiveWindow()
        return self._assistant.settings.current.overlay and (self._status.is_dictating or not is_in_window)

    def _unload_if_idle(self) -> None:
        if not self._status.is_busy and not self._status.is_hands_free:
            self._run_command("unload")
