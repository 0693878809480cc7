"""The strip under every page that says whether the microphone is open, and closes it."""

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QWidget

from voicedesk.app.assistant import Assistant, Level
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode
from voicedesk.events import Event
from voicedesk.gui.level import CLOSED_AFTER_MS
from voicedesk.gui.theme import colours
from voicedesk.gui.widgets import announce, button, label, restyle, row, show_checked


class MicrophoneBar(QFrame):
    """Shows whether the microphone is open, with the hands-free switch.

    It goes by the levels that the device reports, so it is right whatever opened the microphone.
    """

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._hands_free = HandsFreeChanged(HandsFreeMode.CLOSED)
        self._indicator, self._state = _Indicator(), label(look="note")
        self._close = button(
            self.tr("Turn off"), assistant.close_microphone, "small", name=self.tr("Turn the microphone off")
        )
        policy = self._close.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._close.setSizePolicy(policy)
        self._switch = QCheckBox(self.tr("Hands-free"))
        self._switch.setProperty("look", "note")
        self._switch.setAccessibleName(self.tr("Hands-free"))
        self._switch.setToolTip(self.tr("Keep listening, and answer without the talk key"))
        self._switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._switch.toggled.connect(assistant.set_hands_free)
        self._closed_timer = QTimer(self, singleShot=True, interval=CLOSED_AFTER_MS)
        self._closed_timer.timeout.connect(self._show_state)

        layout = row(self._indicator, self._state, self._close, self._switch, spacing=10)
        layout.setStretchFactor(self._state, 1)
        layout.setContentsMargins(16, 4, 16, 4)
        self.setLayout(layout)
        self.setProperty("look", "footer")
        self._show_state()

    def show_event(self, event: Event) -> None:
        match event:
            case Level():
                self._closed_timer.start()
                if not self._indicator.is_lit:
                    self._show_state()
            case HandsFreeChanged(_, is_on):
                self._hands_free = event
                show_checked(self._switch, is_on)
                self._show_state()
                announce(self, self._state.text() if is_on else self.tr("Hands-free is off"))

    def _show_state(self) -> None:
        is_open = self._indicator.is_lit = self._closed_timer.isActive()
        self._indicator.update()
        self._state.setText(self._state_text(is_open))
        self._close.setVisible(is_open)
        restyle(self, "live", is_open and self._hands_free.mode is not HandsFreeMode.CLOSED)

    def _state_text(self, is_open: bool) -> str:
        if not is_open:
            waiting = self.tr("Microphone off until hands-free is ready")
            return waiting if self._hands_free.is_on else self.tr("Microphone off")
        phrase = self._assistant.settings.current.wake_phrase.strip()
        return {
            HandsFreeMode.CLOSED: self.tr("Microphone on"),
            HandsFreeMode.ASLEEP: self.tr("Microphone on. Begin with “{}”.").format(phrase),
            HandsFreeMode.AWAKE: self.tr("Microphone on. Just talk."),
        }[self._hands_free.mode]


class _Indicator(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.is_lit = False
        self.setFixedSize(10, 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours().live if self.is_lit else colours().muted))
            if self.is_lit:
                painter.setBrush(QColor(colours().live))
            painter.drawEllipse(QPointF(5, 5), 4, 4)
