"""The main page: the conversation, and the means to add to it."""

import math
from collections.abc import Callable
from functools import partial
from time import monotonic

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from voicedesk.app.assistant import Assistant, Level
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode, Phase, PhaseChanged, Returned
from voicedesk.events import Event, Notice
from voicedesk.gui.conversation.composer import Composer
from voicedesk.gui.conversation.talk_button import TalkButton
from voicedesk.gui.conversation.talk_key import REPEAT_GAP_MS
from voicedesk.gui.conversation.transcript import Transcript
from voicedesk.gui.conversation.voice_note import VoiceNote
from voicedesk.gui.conversation.welcome import Welcome
from voicedesk.gui.history.side_bar import SideBar
from voicedesk.gui.history.split import Split
from voicedesk.gui.icons import IconButton
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.skills.timers import RunningTimers
from voicedesk.gui.widgets import STRETCH, button, centred_column, column, frame, label, row
from voicedesk.skills.dialogue import UNDO_REQUEST

_COMPACT_BELOW_HEIGHT = 480


class ConversationPage(QWidget):
    """The transcript, the talk button and the message box, beside the history."""

    interaction_started = Signal()
    """The user has begun something new, so the notices on screen are out of date."""
    setup_requested = Signal()
    failed = Signal(str)

    def __init__(self, assistant: Assistant, show_timers: Callable[[], object]) -> None:
        super().__init__()
        self._assistant = assistant
        self._phase = Phase.LOADING
        self._is_opening = False  # pressed, but no sound has come from the microphone yet
        self._released_s, self._was_opening = -math.inf, False
        self._key_name = ""
        self._needs_setup = False
        self._hands_free_mode = HandsFreeMode.CLOSED

        self._timers = RunningTimers(assistant, show_timers)
        self._timers.failed.connect(self.failed)
        self._welcome = Welcome(self._send)
        self._transcript = Transcript(self._welcome)
        self._transcript.replay_requested.connect(assistant.replay)
        self._transcript.undo_requested.connect(partial(self._send, UNDO_REQUEST))
        self.talk_button = TalkButton()
        self.talk_button.hold_started.connect(self.press)
        self.talk_button.hold_ended.connect(self.release)
        self.talk_button.clicked.connect(self.toggle)
        self._meter = LevelMeter()
        self._stop = IconButton("stop", self.tr("Stop"), look="round", side=42)
        self._stop.setToolTip(self.tr("Stop (Esc)"))
        self._stop.clicked.connect(self.stop)
        self._hint = label(look="note", centred=True)
        self._set_up = button(self.tr("Get the models…"), self.setup_requested.emit, "primary")
        self._composer = Composer(self._send)
        self._voice_note = VoiceNote(lambda model: assistant.model_tasks.install(model))

        layout = column(
            centred_column(column(self._timers)), self._transcript, self._lay_out_controls(), spacing=0
        )
        layout.setStretchFactor(self._transcript, 1)
        main = frame(layout)
        self._side_bar = SideBar(assistant)
        self.history = Split(self._side_bar, main, self._composer.box)
        self.setLayout(column(self.history))
        self._show_state()

    def show_event(self, event: Event) -> None:
        self._side_bar.show_event(event)
        self._voice_note.show_event(event)
        self._timers.show_event(event)
        match event:
            case Returned(text):
                self._composer.restore(text)
            case ModelsLoaded(models):
                self._welcome.set_private(not any(model.is_remote for model in models.values()))
            case Level(rms):
                self._meter.show_level(rms)
                self.talk_button.show_level(rms)
            case HandsFreeChanged(mode):
                self._hands_free_mode = mode
                self._show_state()
            case PhaseChanged(phase):
                self._phase = phase
                self._set_opening(self._is_opening)
            case Notice():  # such as a missing microphone, which ends the wait for it
                self._set_opening(False)
            case _:
                self._transcript.show_event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._composer.box.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.talk_button.set_compact(self.height() < _COMPACT_BELOW_HEIGHT)

    def set_needs_setup(self, needs_setup: bool) -> None:
        self._needs_setup = needs_setup
        self._show_state()

    def set_talk_key_name(self, name: str) -> None:
        self._key_name = name
        self._show_state()

    def press(self) -> None:
        self._assistant.press()
        self.history.reveal_main()
        if 1000 * (monotonic() - self._released_s) < REPEAT_GAP_MS:  # the same hold goes on
            self._set_opening(self._was_opening)
        else:
            self._notify_interaction()
            self._set_opening(True)

    def release(self) -> None:
        self._assistant.release()
        self._released_s, self._was_opening = monotonic(), self._is_opening
        self._set_opening(False)

    def toggle(self) -> None:
        if self._is_opening or self._phase == Phase.LISTENING:
            self.release()
        else:
            self.press()

    def stop(self) -> None:
        self._assistant.stop()
        self._set_opening(False)

    def new_conversation(self) -> None:
        self._assistant.new_conversation()
        self._transcript.clear()
        self.history.reveal_main()
        self._set_opening(False)

    def _send(self, text: str) -> bool:
        self._notify_interaction()
        return self._assistant.send(text)

    def _notify_interaction(self) -> None:
        if self._phase in (Phase.IDLE, Phase.SPEAKING):
            self.interaction_started.emit()

    def _set_opening(self, is_opening: bool) -> None:
        self._is_opening = is_opening and self._phase not in (Phase.LISTENING, Phase.LOADING, Phase.ERROR)
        self._show_state()

    def _show_state(self) -> None:
        is_busy = self._is_opening or self._phase in (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING)
        self.talk_button.show_state(self._phase, is_opening=self._is_opening)
        self._stop.setEnabled(is_busy)
        self._hint.setText(self._hint_text().format(key=self._key_name))
        self._set_up.setVisible(self._needs_setup)
        self._talking.setVisible(not self._needs_setup and self._phase != Phase.ERROR)
        self._welcome.set_can_chat(self._phase == Phase.IDLE)

    def _hint_text(self) -> str:
        if self._needs_setup or self._phase == Phase.ERROR:
            return self.tr("For now, you can type for timers, lists and sums.")
        if self._is_opening:
            return self.tr("Opening the microphone…")
        if self._hands_free_mode is not HandsFreeMode.CLOSED and (
            hint := self._hands_free_hints().get(self._phase)
        ):
            return hint
        return {
            Phase.LOADING: self.tr("Getting the models ready…"),
            Phase.IDLE: self.tr("Hold {key} or this button to talk"),
            Phase.LISTENING: self.tr("Listening. Let go when you have finished."),
            Phase.THINKING: self.tr("Thinking…"),
            Phase.SPEAKING: self.tr("Hold {key} to interrupt, or Esc to stop"),
        }[self._phase]

    def _hands_free_hints(self) -> dict[Phase, str]:
        hints = {Phase.LISTENING: self.tr("Listening…")}
        if self._hands_free_mode is HandsFreeMode.AWAKE:
            hints[Phase.IDLE] = self.tr("Just talk, or hold {key}")
        if self._assistant.settings.current.voice_interrupts:
            hints[Phase.SPEAKING] = self.tr("Talk to interrupt, or Esc to stop")
        return hints

    def _lay_out_controls(self) -> QLayout:
        self._talking = frame(row(STRETCH, self._meter, self.talk_button, self._stop, STRETCH, spacing=16))
        guidance = column(self._talking, row(STRETCH, self._set_up, STRETCH), self._hint, spacing=2)
        return centred_column(column(self._voice_note, guidance, self._composer, spacing=8), top=2, bottom=10)
