"""What voicedesk is doing, in the few words that the tray and the overlay have room for."""

from dataclasses import dataclass

from PySide6.QtCore import QCoreApplication

from voicedesk.app.dictation import Dictating, DictationStep
from voicedesk.app.model_events import ModelsLoaded, ModelsUnloaded
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode, Phase, PhaseChanged
from voicedesk.events import Event


@dataclass
class Status:
    """The state that the tray and the overlay show. `str()` gives its translated label."""

    phase: Phase = Phase.LOADING
    dictation: DictationStep = DictationStep.ENDED
    is_hands_free: bool = False
    is_microphone_open: bool = False
    is_unloaded: bool = False
    """Whether the models have been unloaded to free memory."""

    def handle_event(self, event: Event) -> None:
        match event:
            case PhaseChanged(phase):
                self.phase = phase
            case Dictating(step):
                self.dictation = step
            case HandsFreeChanged(mode, is_on):
                self.is_hands_free, self.is_microphone_open = is_on, mode is not HandsFreeMode.CLOSED
            case ModelsLoaded() | ModelsUnloaded():
                self.is_unloaded = isinstance(event, ModelsUnloaded)

    @property
    def is_dictating(self) -> bool:
        return self.dictation is not DictationStep.ENDED

    @property
    def is_recording(self) -> bool:
        return self.phase is Phase.LISTENING or self.dictation is DictationStep.LISTENING

    @property
    def is_busy(self) -> bool:
        return self.is_dictating or self.phase in (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING)

    def __str__(self) -> str:
        if self.is_dictating:
            return {
                DictationStep.OPENING: QCoreApplication.translate("Status", "Opening the microphone…"),
                DictationStep.LISTENING: QCoreApplication.translate("Status", "Dictating"),
                DictationStep.WRITING: QCoreApplication.translate("Status", "Writing…"),
            }[self.dictation]
        if self.phase is Phase.IDLE and self.is_microphone_open:
            return QCoreApplication.translate("Status", "The microphone is open")
        if self.phase is Phase.IDLE and self.is_unloaded:
            return QCoreApplication.translate("Status", "Resting, with the models unloaded")
        return {
            Phase.LOADING: QCoreApplication.translate("Status", "Loading"),
            Phase.IDLE: QCoreApplication.translate("Status", "Ready"),
            Phase.LISTENING: QCoreApplication.translate("Status", "Listening"),
            Phase.THINKING: QCoreApplication.translate("Status", "Thinking"),
            Phase.SPEAKING: QCoreApplication.translate("Status", "Speaking"),
            Phase.ERROR: QCoreApplication.translate("Status", "Not working"),
        }[self.phase]
