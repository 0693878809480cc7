"""One turn, from the key going down to the last sound. It carries out the state machine's actions."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import regex

from voicedesk.audio.chime import chime
from voicedesk.cancel import CancelToken
from voicedesk.conversation import state_machine
from voicedesk.conversation.buffered_recording import BufferedRecording
from voicedesk.conversation.events import Answering, Confirmed, Heard, Replied, TurnEnded
from voicedesk.conversation.hands_free.utterance import Part, Utterance
from voicedesk.conversation.hands_free.wording import standalone_continuation
from voicedesk.conversation.listening import Listening, limit_notice
from voicedesk.conversation.memory import Exchange, Memory
from voicedesk.conversation.ports import AudioInput, AudioOutput, Playback
from voicedesk.conversation.reply import Reply, fixed_text
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.skill_reply import Draft
from voicedesk.conversation.state_machine import Ending
from voicedesk.conversation.transcriber import Transcriber
from voicedesk.engines.common.transcription import unheard_notice
from voicedesk.engines.common.truncation import NO_ANSWER, truncation_notice
from voicedesk.engines.protocols import Transcript
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice

_WORDS_THAT_ARE_NO_ANSWER = 2
_MEANT_TO_SPEAK_S = 1.5  # a shorter hold is just a tap to silence the reply
_UNCAPITALISED_START = regex.compile(r"(?<=^|\p{L}{4}[.!?] )\p{Ll}+\b")  # but not "iPhone", nor after "p.m."


@dataclass(frozen=True)
class TurnContext:
    """What every turn of a conversation shares."""

    microphone: AudioInput
    speaker: AudioOutput
    memory: Memory
    emit: Callable[[Event], None]
    post: Callable[[state_machine.Input], None]
    later: Callable[[Callable[[], None]], None]
    """Runs a call on the conversation's thread."""


@dataclass(frozen=True)
class _Ringing:
    """A speaker that chimes before what it plays."""

    speaker: AudioOutput

    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> Playback:
        playback = self.speaker.play(on_started, on_ended)
        playback.write(*chime())
        playback.mark_sentence_end()
        return playback


@dataclass(frozen=True)
class Retracted:
    """A spoken request that had no answer, for the turn that goes on with it."""

    source: Listening | Utterance
    text: str
    """Its transcript so far."""
    request_in: Callable[[str], str]
    silenced_reply: str
    """What was shown of a reply that had begun to sound."""


class Turn:
    """Connects one request's listening to its reply. Its observer methods run on other threads."""

    def __init__(self, number: int, stages: Stages, context: TurnContext) -> None:
        self._number, self._stages, self._context = number, stages, context
        self._cancel = CancelToken()
        self._listening: Listening | Utterance | None = None
        self._buffered: BufferedRecording | None = None
        self._request_in: Callable[[str], str] = str  # hands-free drops a wake phrase, and adds earlier words
        self._ending = Ending.FINISHED
        self._reply: Draft | None = None
        self._drafted_for = self._shown = ""
        self._first_part = self._silenced_reply = ""  # from an earlier turn that had no answer
        self._provisional = ""
        self._question = ""  # once it is final
        self._asked_at = 0.0
        self._remembered = self._is_announcement = self._has_sounded = False
        self.has_failed = False
        self._is_incomplete = False  # some of the request was cut off, or could not be made out

    @property
    def reply_so_far(self) -> str:
        return reply.text if (reply := self._reply) else ""

    @property
    def played_characters(self) -> int:
        return len(reply.played) if (reply := self._reply) else 0

    def may_go_on(self, *, after_a_pause: bool = False) -> bool:
        """Whether more speech should join its request, which was spoken and has had hardly any answer."""
        if not (self._listening and (reply := self._reply)) or reply.acts:
            return False
        played = reply.played
        is_barely_begun = len(played.split()) <= _WORDS_THAT_ARE_NO_ANSWER and played != reply.text.rstrip()
        return after_a_pause or not played or is_barely_begun

    def listen_hands_free(self, utterance: Utterance, earlier: Retracted | None) -> None:
        if earlier:
            utterance.earlier = Part(earlier.text, earlier.source.speech)
            self._continue_from(earlier)
        self._listening, self._request_in = utterance, utterance.request_in
        utterance.report_to(self)

    def listen(self, *, pre_roll: bool, earlier: Retracted | None) -> None:
        # The stream comes first, so that its failure leaves nothing open.
        if earlier:
            transcriber = earlier.source.transcriber.continued(self, self._cancel)
            self._request_in = earlier.request_in
            self._continue_from(earlier)
        else:
            transcriber = self._new_transcriber()
        recording = self._context.microphone.record(pre_roll=pre_roll)
        source = earlier.source if earlier and isinstance(earlier.source, Listening) else None
        self._listening = Listening(recording, transcriber, self, self._cancel, source)

    def catch_up(self, buffered: BufferedRecording) -> None:
        """Listens to what was recorded while the models were away, and to the rest as it comes."""
        transcriber, self._buffered = self._new_transcriber(), buffered
        self._listening = Listening(buffered, transcriber, self, self._cancel)
        self.key_moved(buffered.released_at)

    def key_moved(self, released_at: float | None) -> None:
        for recorder in (self._listening, self._buffered):
            if isinstance(recorder, Listening | BufferedRecording):
                recorder.released_at = released_at

    def end_recording(self) -> None:
        """Ends the recording now. Its words are still recognised."""
        if self._listening:
            self._listening.end_recording()

    def retract(self) -> Retracted | None:
        """Withdraws its request for the next turn to continue, leaving nothing for history or memory."""
        self.end_recording()
        text, self._question, self._provisional = self._question or self._provisional, "", ""
        if self._remembered:
            self._context.memory.withdraw()
        silenced = self._shown if self._has_sounded else self._silenced_reply
        return Retracted(self._listening, text, self._request_in, silenced) if self._listening else None

    def keep(self, question: str) -> None:
        """Shows and keeps these words as part of a request, on which nothing may act."""
        self._drop_draft()
        self._is_incomplete = True
        self._show_final(question)

    def answer(self, question: str, typed_at: float | None) -> None:
        if self._silenced_reply and len(question.split()) <= len(self._first_part.split()):
            self._stay_silent()
            return
        self._asked_at = typed_at or (self._listening.ended_at if self._listening else 0.0)
        self._show_final(question)
        if self._listening and (problem := self._stages.speech_input_problem(self._listening.speech)):
            self._context.emit(Notice(problem))
        draft = self._reply
        if draft is None or draft.cancel.cancelled or self._drafted_for != question:
            draft = self._start_draft(question, self._cancel)
        if self._is_incomplete and draft.acts:
            self._drop_draft()
            self._context.emit(Notice("Nothing has been done, since part of the request is missing."))
            self._context.post(state_machine.Finished(self._number))
        else:
            self._is_incomplete = False
            draft.deliver(self._context.speaker, self)

    def speak_text(self, text: str, *, ring: bool) -> None:
        self._is_announcement = True
        self._reply = Reply(fixed_text(text), self._stages.synthesizer, CancelToken(self._cancel))
        self._reply.deliver(_Ringing(self._context.speaker) if ring else self._context.speaker, self)

    def end(self, *, interrupted: bool, stopped: bool) -> None:
        if isinstance(self._listening, Utterance):
            self._listening.release()
        # Both point back here, and such a cycle would hold on to their audio and the models for long.
        reply, self._reply, self._listening = self._reply, None, None
        if reply:
            reply.stop()
        self._cancel.cancel()
        if self._is_announcement:
            return
        interrupted = interrupted or (self._is_incomplete and bool(self._question))
        kept = (reply.played if interrupted else reply.text) if reply and self._question else ""
        skill = reply.skill if reply and self._question else None
        if self._provisional and not (self._question or stopped):  # recognition failed, or could not go on
            self._question, interrupted = self._provisional, True
        unspoken = self._shown[len(kept) :] if interrupted and self._question else ""
        self._context.emit(TurnEnded(self._number, self._question, kept, interrupted, skill, unspoken))
        if kept or (interrupted and self._question):  # a question that failed must not spoil the next
            is_closed = not kept and (stopped or bool(reply and reply.acts))
            cut_off_at = time.monotonic() if self._is_incomplete and not stopped else None
            is_talk = not reply or reply.is_talk or not (kept or is_closed)
            self._remember(Exchange(self._question, kept, is_closed, cut_off_at, is_talk, unspoken))

    def _new_transcriber(self) -> Transcriber:
        stream = self._stages.recognizer.open(live=True)
        return Transcriber(stream, self._stages.synthesizer.worker, self, self._cancel)

    def _continue_from(self, earlier: Retracted) -> None:
        self._first_part, self._silenced_reply = earlier.text, earlier.silenced_reply
        if earlier.text:
            self._show_provisional(earlier.text)

    def _show_provisional(self, text: str) -> None:
        self._provisional = text
        self._context.emit(Heard(self._number, text, final=False))

    def _stay_silent(self) -> None:
        """Ends a turn whose press added no words and only silenced a reply, which is shown again."""
        self.keep(self._first_part)
        self._shown = self._silenced_reply
        self._context.emit(Replied(self._number, self._shown))
        self._context.post(state_machine.Finished(self._number))

    def _show_final(self, question: str) -> None:
        self._question = question
        self._context.emit(Heard(self._number, question, final=True))

    def _drop_draft(self) -> None:
        if self._reply:
            self._reply.stop()
        self._reply = None

    def _start_draft(self, question: str, cancel: CancelToken) -> Draft:
        self._drop_draft()
        speech = self._listening.speech if self._listening else None
        added = standalone_continuation(self._first_part, question)
        self._reply = self._stages.reply(self._context.memory, question, speech, CancelToken(cancel), added)
        self._drafted_for = question
        return self._reply

    def _remember(self, exchange: Exchange) -> None:
        memory = self._context.memory
        if self._remembered:
            memory.amend(exchange)
        else:
            memory.add(exchange, self._stages.chat_with_tools)
        self._remembered = True
        self._stages.prefill(memory)

    def _later(self, call: Callable[[], object]) -> None:
        """Hands a call to the conversation's thread, which drops it if the turn has ended by then."""

        def unless_ended() -> None:
            if not self._cancel.cancelled:
                call()

        self._context.later(unless_ended)

    def _emit_later(self, event: Event) -> None:
        self._later(lambda: self._context.emit(event))

    # What the listening reports.

    def audio_flowing(self) -> None:
        self._context.post(state_machine.AudioFlowing(self._number))

    def voice_stopped(self) -> None:
        self._stages.stop_prefill()

    def on_partial(self, text: str, while_current: CancelToken) -> None:
        text = _in_sentence_case(self._request_in(text))

        def speculate() -> None:
            if not while_current.cancelled and self._stages.may_draft:
                self._start_draft(text, while_current)
            # Prefill has a lower priority than the draft, so it runs once that has ended or been cancelled.
            self._stages.prefill(self._context.memory, text.rstrip(".?!,"))

        if text:
            self._later(speculate)
            self._later(lambda: self._show_provisional(text))

    def microphone_failed(self, error: VoicedeskError) -> None:
        self._emit_later(Notice(explain(error), is_error=True))

    def recorded(self, ending: Ending) -> None:
        self._ending = ending
        self._context.post(state_machine.Recorded(self._number, ending))

    def on_transcript(self, transcript: Transcript) -> None:
        self._is_incomplete = bool(transcript.unheard)
        if notice := self._recording_notice(transcript):
            self._emit_later(Notice(notice))
        request = (
            _in_sentence_case(self._request_in(transcript.text)) if transcript.words else self._first_part
        )
        if not request:
            self._later(lambda: setattr(self, "_provisional", ""))
        self._context.post(state_machine.Transcribed(self._number, request))

    def _recording_notice(self, transcript: Transcript) -> str:
        """Returns what the user should know of a recording besides its words, if anything."""
        if self._ending is Ending.AT_LIMIT:
            return limit_notice(transcript.audio_s)
        if transcript.unheard:
            return f"{unheard_notice(transcript.unheard)} Say that part again."
        if transcript.words or self._ending is Ending.CUT or isinstance(self._listening, Utterance):
            return ""
        if not transcript.audio_s:
            return "The microphone had not opened yet. Hold the key until “Listening” shows."
        is_tap = transcript.audio_s <= _MEANT_TO_SPEAK_S
        return "" if is_tap else "No speech was heard. If you spoke, test the microphone in Settings."

    def failed(self, error: Exception) -> None:
        self.finished(error)

    # What the reply reports.

    def wrote(self, text: str) -> None:
        def show() -> None:
            self._shown += text
            self._context.emit(Replied(self._number, text))

        if not self._is_announcement:
            self._later(show)

    def wrote_all(self) -> None:
        if not (reply := self._reply) or self._is_announcement:
            return
        if reply.changed:
            self._emit_later(Confirmed(self._number, reply.can_undo))
        if reply.cut:
            self._emit_later(Notice(truncation_notice(reply.cut)))
        if reply.text.strip():
            # Remembered before playback ends, so that trimming and prefill overlap the speech.
            self._later(lambda: self._remember(Exchange(self._question, reply.text, is_talk=reply.is_talk)))
        elif not (reply.skill or reply.cut):
            self._emit_later(Notice(NO_ANSWER))

    def sounded(self) -> None:
        self._has_sounded = True
        self._context.post(state_machine.SoundStarted(self._number))
        if (reply := self._reply) and not self._is_announcement:
            self._emit_later(Answering(self._number, reply.timings(self._asked_at)))

    def finished(self, error: Exception | None) -> None:
        if error:
            self.has_failed = True
            self._emit_later(Notice(explain(error), is_error=True, cause=error))
        self._context.post(state_machine.Finished(self._number))


def _in_sentence_case(text: str) -> str:
    """Restores capitals that Parakeet may drop on its last pass, which would void the KV cache."""
    return _UNCAPITALISED_START.sub(lambda word: word[0].capitalize(), text)
