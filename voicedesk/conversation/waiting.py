"""A turn that begins while the models are away, and is handed on when they are back."""

from collections.abc import Callable

from voicedesk.conversation import machine
from voicedesk.conversation.backlog import Backlog
from voicedesk.conversation.events import Heard, Notice, TurnEnded
from voicedesk.conversation.machine import Ending
from voicedesk.conversation.stages import Stages
from voicedesk.conversation.turn import Surroundings, Turn
from voicedesk.errors import explain


class WaitingTurn:
    """Takes the same orders as a `Turn`."""

    def __init__(self, number: int, around: Surroundings) -> None:
        self._number, self._around = number, around
        self._backlog: Backlog | None = None
        self._order: Callable[[Turn], None] = lambda turn: None
        self._question = ""
        self._reciting = False

    def listen(self, *, pre_roll: bool, earlier: Backlog | None) -> None:
        recording = self._around.microphone.record(pre_roll=pre_roll)
        self._backlog = backlog = Backlog(recording, self._audio_flowing, self._recorded, earlier)
        self._order = lambda turn: turn.catch_up(backlog)

    def key_moved(self, released_at: float | None) -> None:
        if self._backlog:
            self._backlog.released_at = released_at

    def cut(self) -> None:
        if self._backlog and self._backlog.released_at is None:
            self._backlog.close()
            self._around.cue(machine.Recorded(self._number, Ending.CUT))

    def retract(self) -> Backlog | None:
        backlog, self._backlog = self._backlog, None
        return backlog

    def answer(self, question: str, typed_at: float | None) -> None:
        self._question = question
        self._around.emit(Heard(self._number, question, final=False))
        self._order = lambda turn: turn.answer(question, typed_at)

    def recite(self, text: str, *, ring: bool) -> None:
        self._reciting = True
        self._order = lambda turn: turn.recite(text, ring=ring)

    def end(self, *, interrupted: bool, stopped: bool) -> None:
        if self._backlog:
            self._backlog.close()
            if not stopped:
                self._around.emit(Notice("The recording could not be recognised without the models."))
        if not self._reciting:
            self._around.emit(TurnEnded(self._number, self._question, "", interrupted))

    def proceed(self, stages: Stages) -> Turn:
        turn = Turn(self._number, stages, self._around)
        self._order(turn)
        return turn

    def _audio_flowing(self) -> None:
        self._around.cue(machine.AudioFlowing(self._number))

    def _recorded(self, error: Exception | None) -> None:
        if error:
            self._around.emit(Notice(explain(error), is_error=True))
        self._around.cue(machine.Recorded(self._number, Ending.CUT if error else Ending.FINISHED))
