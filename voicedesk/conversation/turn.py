"""One turn, from the key going down to the last sound. It does what the state machine decides."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from voicedesk.audio.chime import chime
from voicedesk.cancel import CancelToken
from voicedesk.conversation import machine
from voicedesk.conversation.backlog import Backlog
from voicedesk.conversation.errands import Draft
from voicedesk.conversation.events import Answering, Event, Heard, Notice, Replied, TurnEnded
from voicedesk.conversation.listening import LONGEST_RECORDING_S, Listening
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.overhearing.utterance import Utterance
from voicedesk.conversation.ports import AudioInput, AudioOutput, Playback
from voicedesk.conversation.reply import Reply, recital
from voicedesk.conversation.stages import Stages
from voicedesk.errors import VoicedeskError, explain

_MEANT_TO_SPEAK_S = 1.5  # a shorter hold is just a tap to silence the reply
_UNCAPITALISED_START = regex.compile(r"(?<=^|\p{L}{4}[.!?] )\p{Ll}+\b")  # but not "iPhone", nor after "p.m."


@dataclass(frozen=True)
class Surroundings:
    microphone: AudioInput
    speaker: AudioOutput
    memory: Memory
    emit: Callable[[Event], None]
    cue: Callable[[machine.Cue], None]
    later: Callable[[Callable[[], None]], None]
    """Runs a call on the conversation's thread, where all of a turn's state is changed."""


@dataclass(frozen=True)
class _Ringing:
    """A speaker that chimes before what it plays."""

    speaker: AudioOutput

    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> Playback:
        playback = self.speaker.play(on_started, on_ended)
        playback.write(*chime())
        playback.breathe()
        return playback


class Turn:
    def __init__(self, number: int, stages: Stages, around: Surroundings) -> None:
        self._number, self._stages, self._around = number, stages, around
        self._cancel = CancelToken()
        self._listening: Listening | Utterance | None = None
        self._backlog: Backlog | None = None
        self._reply: Draft | None = None
        self._drafted_for = self._shown = ""
        self._question = ""  # once it is final
        self._asked_at = 0.0
        self._remembered = self._reciting = False

    @property
    def reply_so_far(self) -> str:
        return reply.text if (reply := self._reply) else ""

    @property
    def may_go_on(self) -> bool:
        """Whether its request was overheard, and can still be made again with more words."""
        return isinstance(self._listening, Utterance) and not ((reply := self._reply) and reply.acts)

    def overhear(self, utterance: Utterance) -> None:
        self._listening = utterance
        utterance.report_to(self)

    def retract(self) -> None:
        self._question = ""
        if self._remembered:
            self._around.memory.withdraw()

    def listen(self, *, pre_roll: bool) -> None:
        stream = self._stages.recognizer.open(live=True)  # first, so that its failure leaves nothing open
        recording = self._around.microphone.record(pre_roll=pre_roll)
        self._listening = Listening(recording, stream, self._stages.narrator.worker, self, self._cancel)

    def catch_up(self, backlog: Backlog) -> None:
        """Listens to what was recorded while the models were away, and to the rest as it comes."""
        stream, self._backlog = self._stages.recognizer.open(live=True), backlog
        self._listening = Listening(backlog, stream, self._stages.narrator.worker, self, self._cancel)
        self.key_moved(backlog.released_at)

    def key_moved(self, released_at: float | None) -> None:
        for recorder in (self._listening, self._backlog):
            if isinstance(recorder, Listening | Backlog):
                recorder.released_at = released_at

    def answer(self, question: str, typed_at: float | None) -> None:
        self._question = question
        self._asked_at = typed_at or (self._listening.ended_at if self._listening else 0.0)
        self._around.emit(Heard(self._number, question, final=True))
        if self._listening and (problem := self._stages.hearing_problem(self._listening.speech)):
            self._around.emit(Notice(problem))
        draft = self._reply
        if draft is None or draft.cancel.cancelled or self._drafted_for != question:
            draft = self._start_draft(question, self._cancel)
        draft.deliver(self._around.speaker, self)

    def recite(self, text: str, *, ring: bool) -> None:
        self._reciting = True
        self._reply = Reply(recital(text), self._stages.narrator, CancelToken(self._cancel))
        self._reply.deliver(_Ringing(self._around.speaker) if ring else self._around.speaker, self)

    def end(self, *, interrupted: bool) -> None:
        if isinstance(self._listening, Utterance):
            self._listening.release()
        # Both point back here, and such a cycle would hold on to their audio and the models for long.
        reply, self._reply, self._listening = self._reply, None, None
        if reply:
            reply.stop()
        self._cancel.cancel()
        if self._reciting:
            return
        kept = (reply.heard if interrupted else reply.text) if reply and self._question else ""
        skill = reply.skill if reply and self._question else None
        unspoken = self._shown[len(kept) :] if interrupted and self._question else ""
        self._around.emit(TurnEnded(self._number, self._question, kept, interrupted, skill, unspoken))
        if kept or (interrupted and self._question):  # a question that failed must not spoil the next
            self._remember(kept)

    def _start_draft(self, question: str, cancel: CancelToken) -> Draft:
        if self._reply:
            self._reply.stop()
        speech = self._listening.speech if self._listening else None
        self._reply = self._stages.reply(self._around.memory, question, speech, CancelToken(cancel))
        self._drafted_for = question
        return self._reply

    def _remember(self, reply: str) -> None:
        memory = self._around.memory
        if self._remembered:
            memory.amend_reply(reply)
        else:
            memory.add(self._question, reply, self._stages.equipped_chat)
        self._remembered = True
        self._stages.prepare(memory)

    def _soon(self, call: Callable[[], object]) -> None:
        """Hands a call to the conversation's thread, which drops it if the turn has ended by then."""

        def unless_ended() -> None:
            if not self._cancel.cancelled:
                call()

        self._around.later(unless_ended)

    def _tell(self, event: Event) -> None:
        self._soon(lambda: self._around.emit(event))

    # What the listening reports.

    def audio_flowing(self) -> None:
        self._around.cue(machine.AudioFlowing(self._number))

    def voice_stopped(self) -> None:
        self._stages.stop_preparing()

    def heard_so_far(self, text: str, while_last: CancelToken) -> None:
        text = _in_sentence_case(text)

        def work_ahead() -> None:
            if not while_last.cancelled and self._stages.may_draft:
                self._start_draft(text, while_last)
            # It waits behind the draft, and takes over if the user goes on.
            self._stages.prepare(self._around.memory, text.rstrip(".?!,"))

        if text:
            self._soon(work_ahead)
            self._tell(Heard(self._number, text, final=False))

    def recorded(self, *, at_limit: bool) -> None:
        if at_limit:
            self._tell(Notice(f"A recording ends after {LONGEST_RECORDING_S // 60} minutes. Ask in parts."))
        self._around.cue(machine.Recorded(self._number, at_limit))

    def understood(self, text: str, heard_s: float) -> None:
        if not heard_s:
            self._tell(Notice("The microphone had not opened yet. Hold the key until “Listening” shows."))
        elif not text and heard_s > _MEANT_TO_SPEAK_S:
            self._tell(Notice("No speech was heard. If you spoke, test the microphone in Settings."))
        self._around.cue(machine.Understood(self._number, _in_sentence_case(text)))

    def concluded(self, request: str) -> None:
        if request:
            self._around.cue(machine.Recorded(self._number))
        self._around.cue(machine.Understood(self._number, _in_sentence_case(request)))

    def failed(self, error: Exception) -> None:
        self.finished(error)

    # What the reply reports.

    def wrote(self, text: str) -> None:
        def show() -> None:
            self._shown += text
            self._around.emit(Replied(self._number, text))

        if not self._reciting:
            self._soon(show)

    def wrote_all(self) -> None:
        if not (reply := self._reply) or self._reciting:
            return
        if reply.text:
            # Already now, so that old turns are evicted and the rest read again while the reply plays.
            self._soon(lambda: self._remember(reply.text))
        elif not reply.skill:
            self._tell(Notice("The chat model gave no answer. Ask in other words."))

    def sounded(self) -> None:
        self._around.cue(machine.SoundStarted(self._number))
        if (reply := self._reply) and not self._reciting:
            self._tell(Answering(self._number, reply.timings(self._asked_at)))

    def finished(self, error: Exception | None) -> None:
        if error:
            self._tell(Notice(explain(error), is_error=True, cause=error))
        self._around.cue(machine.Finished(self._number))


def _in_sentence_case(text: str) -> str:
    """Parakeet may drop a capital on its last pass, and the chat model would read it all again from there."""
    return _UNCAPITALISED_START.sub(lambda word: word[0].capitalize(), text)
