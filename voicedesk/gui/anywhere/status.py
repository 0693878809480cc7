"""What voicedesk is doing, in the few words that the tray and the overlay have room for."""

from dataclasses import dataclass

from PySide6.QtCore import QCoreApplication

from voicedesk.conversation.events import Ears, Event, HandsFreeChanged, Phase, PhaseChanged
from voicedesk.dictation import Dictating, Step
from voicedesk.loader import ModelsLoaded, ModelsUnloaded


@dataclass
class Status:
    phase: Phase = Phase.LOADING
    dictation: Step = Step.ENDED
    is_hands_free: bool = False
    has_ears_open: bool = False
    is_resting: bool = False
    """The models are unloaded."""

    def follow(self, event: Event) -> None:
        match event:
            case PhaseChanged(phase):
                self.phase = phase
            case Dictating(step):
                self.dictation = step
            case HandsFreeChanged(mode, is_on):
                self.is_hands_free, self.has_ears_open = is_on, mode is not Ears.CLOSED
            case ModelsLoaded() | ModelsUnloaded():
                self.is_resting = isinstance(event, ModelsUnloaded)

    @property
    def is_dictating(self) -> bool:
        return self.dictation is not Step.ENDED

    @property
    def is_recording(self) -> bool:
        return self.phase is Phase.LISTENING or self.dictation is Step.LISTENING

    @property
    def is_busy(self) -> bool:
        return self.is_dictating or self.phase in (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING)

    def __str__(self) -> str:
        if self.is_dictating:
            return {
                Step.OPENING: QCoreApplication.translate("Status", "Opening the microphone…"),
                Step.LISTENING: QCoreApplication.translate("Status", "Dictating"),
                Step.WRITING: QCoreApplication.translate("Status", "Writing…"),
            }[self.dictation]
        if self.phase is Phase.IDLE and self.has_ears_open:
            return QCoreApplication.translate("Status", "The microphone is open")
        if self.phase is Phase.IDLE and self.is_resting:
            return QCoreApplication.translate("Status", "Resting, with the models unloaded")
        return {
            Phase.LOADING: QCoreApplication.translate("Status", "Loading"),
            Phase.IDLE: QCoreApplication.translate("Status", "Ready"),
            Phase.LISTENING: QCoreApplication.translate("Status", "Listening"),
            Phase.THINKING: QCoreApplication.translate("Status", "Thinking"),
            Phase.SPEAKING: QCoreApplication.translate("Status", "Speaking"),
            Phase.ERROR: QCoreApplication.translate("Status", "Not working"),
        }[self.phase]
