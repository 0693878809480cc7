"""A small view of the current turn, above other programs. It never takes the focus."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QRectF, Qt, QTimer
from PySide6.QtGui import QCursor, QGuiApplication, QPainterPath, QRegion, QTextDocument
from PySide6.QtWidgets import QFrame, QWidget

from voicedesk.app.assistant import Level
from voicedesk.app.dictation import Dictating, DictationStep, NotTyped
from voicedesk.conversation.events import Heard, Phase, PhaseChanged, Replied
from voicedesk.events import Event, Notice
from voicedesk.gui.conversation.markdown import render
from voicedesk.gui.icons import IconButton
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.tray.status import Status
from voicedesk.gui.widgets import STRETCH, column, label, row

_WIDTH, _BOTTOM_MARGIN, _RADIUS = 440, 48, 14
_MAX_TRANSCRIPT_CHARACTERS, _MAX_REPLY_CHARACTERS = 140, 320
_LINGER_MS, _LINGER_PER_CHARACTER_MS = 700, 40
_REDRAW_MS = 50


class Overlay(QObject):
    """Shows the transcript and the reply in a panel, or a notification on Wayland, while `is_wanted`."""

    def __init__(
        self, window: QWidget, status: Status, is_wanted: Callable[[], bool], stop: Callable[[], None]
    ) -> None:
        super().__init__(window)
        self._status, self._is_wanted = status, is_wanted
        self._view = _Notification() if QGuiApplication.platformName().startswith("wayland") else _Panel(stop)
        self.destroyed.connect(self._view.close)
        self._transcript = self._reply = self._message = ""
        self._turn: int | None = None
        self._is_active = self._is_opening = False
        self._close_timer = QTimer(self, singleShot=True)
        self._close_timer.timeout.connect(self.close)
        self._redraw_timer = QTimer(self, singleShot=True, interval=_REDRAW_MS)  # not for every token
        self._redraw_timer.timeout.connect(self._draw)

    def begin(self) -> None:
        """Shows the overlay as the key goes down, since the microphone may take a while to open."""
        self._transcript = self._reply = self._message = ""
        self._is_active = self._is_opening = True
        self._draw()

    def show_message(self, text: str) -> None:
        self._message, self._is_active, self._is_opening = text, True, False
        self._draw()

    def close(self) -> None:
        self._transcript = self._reply = self._message = ""
        self._is_active = self._is_opening = False
        self._view.close()

    def show_event(self, event: Event) -> None:
        match event:
            case Level(rms):
                self._view.show_level(rms)
                return
            case PhaseChanged(Phase.LISTENING) | Dictating(DictationStep.OPENING):
                self._transcript = self._reply = self._message = ""
            case Heard(turn, text):
                self._transcript, self._reply, self._turn = (
                    text,
                    self._reply if turn == self._turn else "",
                    turn,
                )
            case Replied(_, text):
                self._reply += text
            case Dictating(_, text):
                self._transcript = text
            case Notice(text) | NotTyped(problem=text) if self._is_active:
                self._message = text
            case PhaseChanged():
                pass
            case _:
                return
        self._is_active, self._is_opening = self._is_active or self._status.is_busy, False
        if self._is_active and not self._redraw_timer.isActive():
            self._redraw_timer.start()

    def _draw(self) -> None:
        if self._status.is_busy:
            self._close_timer.stop()
        elif self._is_opening:
            self._close_timer.start(10 * _LINGER_MS)
        else:
            self._close_timer.start(
                _LINGER_MS + _LINGER_PER_CHARACTER_MS * len(self._message or self._reply[:60])
            )
        if self._is_active and self._is_wanted():
            is_waiting = self._is_opening and not self._status.is_recording
            title = self.tr("Opening the microphone…") if is_waiting else str(self._status)
            self._view.show_turn(
                title, _transcript_tail(self._transcript), self._message or _reply_head(self._reply)
            )
        else:
            self._view.close()


def _transcript_tail(transcript: str) -> str:
    return (
        transcript
        if len(transcript) <= _MAX_TRANSCRIPT_CHARACTERS
        else f"…{transcript[-_MAX_TRANSCRIPT_CHARACTERS:]}"
    )


def _reply_head(markdown: str) -> str:
    render(document := QTextDocument(), markdown[: 2 * _MAX_REPLY_CHARACTERS])
    text = " ".join(document.toPlainText().split())
    return text if len(text) <= _MAX_REPLY_CHARACTERS else f"{text[:_MAX_REPLY_CHARACTERS]}…"


class _Panel(QFrame):
    def __init__(self, stop: Callable[[], None]) -> None:
        kind = Qt.WindowType
        super().__init__(None, kind.ToolTip | kind.WindowDoesNotAcceptFocus | kind.WindowStaysOnTopHint)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setProperty("look", "card")
        self.setWindowTitle(self.tr("Overlay"))
        self.setAccessibleName(self.tr("Overlay"))
        self._meter, self._title = LevelMeter(), label(look="note", wrap=False)
        self._transcript, self._reply = label(look="muted"), label()
        button = IconButton("close", self.tr("Stop"), side=26)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(stop)
        self._layout = column(
            row(self._meter, self._title, STRETCH, button), self._transcript, self._reply, spacing=4
        )
        self._layout.setContentsMargins(16, 10, 12, 12)
        self.setLayout(self._layout)

    def show_level(self, rms: float) -> None:
        if self.isVisible():
            self._meter.show_level(rms)

    def show_turn(self, title: str, transcript: str, reply: str) -> None:
        for part, text in ((self._title, title), (self._transcript, transcript), (self._reply, reply)):
            part.setText(text)
            part.setVisible(bool(text))
        screen = (
            self.screen() if self.isVisible() else QGuiApplication.screenAt(QCursor.pos()) or self.screen()
        )
        area = screen.availableGeometry()
        self.ensurePolished()
        self._layout.invalidate()
        width = min(_WIDTH, area.width())
        self.setFixedSize(width, max(self.heightForWidth(width), self.minimumSizeHint().height()))
        self.move(area.center().x() - width // 2, area.bottom() - _BOTTOM_MARGIN - self.height())
        outline = QPainterPath()  # a mask, since see-through corners are black without a compositor
        outline.addRoundedRect(QRectF(self.rect()), _RADIUS, _RADIUS)
        self.setMask(QRegion(outline.toFillPolygon().toPolygon()))
        self.show()


class _Notification:
    def __init__(self) -> None:
        from voicedesk.desktop.wayland.notification import TransientNotification

        self._notification = TransientNotification()

    def show_level(self, rms: float) -> None:
        """Does nothing: a notification has no level meter."""

    def show_turn(self, title: str, transcript: str, reply: str) -> None:
        self._notification.show(title, "\n".join(filter(None, (transcript, reply))))

    def close(self) -> None:
        self._notification.hide()
