"""A turn that begins while the models are unloaded, and becomes a `Turn` when they are back."""

from collections.abc import Callable

from voicedesk.conversation import state_machine
from voicedesk.conversation.buffered_recording import BufferedRecording
from voicedesk.conversation.events import Heard, TurnEnded
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.state_machine import Ending
from voicedesk.conversation.turn import Turn, TurnContext
from voicedesk.errors import explain
from voicedesk.events import Notice


class PendingTurn:
    """Has a `Turn`'s interface. It buffers the audio or the text until `proceed`."""

    def __init__(self, number: int, context: TurnContext) -> None:
        self._number, self._context = number, context
        self._buffered: BufferedRecording | None = None
        self._start: Callable[[Turn], None] = lambda turn: None
        self._question = ""
        self._is_announcement = False

    def listen(self, *, pre_roll: bool, earlier: BufferedRecording | None) -> None:
        recording = self._context.microphone.record(pre_roll=pre_roll)
        self._buffered = buffered = BufferedRecording(recording, self._audio_flowing, self._recorded, earlier)
        self._start = lambda turn: turn.catch_up(buffered)

    def key_moved(self, released_at: float | None) -> None:
        if self._buffered:
            self._buffered.released_at = released_at

    def end_recording(self) -> None:
        if self._buffered and self._buffered.released_at is None:
            self._buffered.close()
            self._context.post(state_machine.Recorded(self._number, Ending.CUT))

    def retract(self) -> BufferedRecording | None:
        buffered, self._buffered = self._buffered, None
        return buffered

    def answer(self, question: str, typed_at: float | None) -> None:
        self._question = question
        self._context.emit(Heard(self._number, question, final=False))
        self._start = lambda turn: turn.answer(question, typed_at)

    def speak_text(self, text: str, *, ring: bool) -> None:
        self._is_announcement = True
        self._start = lambda turn: turn.speak_text(text, ring=ring)

    def end(self, *, interrupted: bool, stopped: bool) -> None:
        if self._buffered:
            self._buffered.close()
            if not stopped:
                self._context.emit(Notice("The recording could not be recognised without the models."))
        if not self._is_announcement:
            self._context.emit(TurnEnded(self._number, self._question, "", interrupted))

    def proceed(self, stages: Stages) -> Turn:
        turn = Turn(self._number, stages, self._context)
        self._start(turn)
        return turn

    def _audio_flowing(self) -> None:
        self._context.post(state_machine.AudioFlowing(self._number))

    def _recorded(self, error: Exception | None) -> None:
        if error:
            self._context.emit(Notice(explain(error), is_error=True))
        self._context.post(state_machine.Recorded(self._number, Ending.CUT if error else Ending.FINISHED))
