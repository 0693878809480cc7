"""The thread that feeds inputs to the turn-taking state machine, and carries out its actions."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

from voicedesk.audio import Samples
from voicedesk.audio.chime import chime
from voicedesk.audio.device.monitor import Ducking
from voicedesk.conversation import state_machine
from voicedesk.conversation.buffered_recording import BufferedRecording
from voicedesk.conversation.events import ConversationReset, ModelsWanted, Phase, PhaseChanged, Returned
from voicedesk.conversation.hands_free.utterance import Utterance
from voicedesk.conversation.intents import Skills
from voicedesk.conversation.memory import Exchange, Memory
from voicedesk.conversation.pending_turn import PendingTurn
from voicedesk.conversation.ports import AudioInput, Loudspeaker
from voicedesk.conversation.reading import Reading
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.skill_turn import answer_by_skill
from voicedesk.conversation.turn import Retracted, Turn, TurnContext
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import explain
from voicedesk.events import Event, Notice

MAX_MESSAGE_CHARACTERS = 20_000

_NOT_READY = {
    Phase.LOADING: "The models are not ready yet. Until they are, you can type for timers, lists and sums.",
    Phase.ERROR: "That needs the models, which could not be loaded. You can type for timers, lists and sums.",
}
_SLOW_VOICE = (
    "This voice is too slow for this machine, so it pauses between sentences. "
    "Close busy programs, or choose a lighter voice in Settings."
)


class Conversation:
    """Takes spoken and typed turns, one at a time. Its methods return at once, and any thread may call."""

    def __init__(self, microphone: AudioInput, speaker: Loudspeaker, emit: Callable[[Event], None]) -> None:
        self._inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._memory, self._speaker, self._emit = Memory(""), speaker, emit
        self._context = TurnContext(microphone, speaker, self._memory, emit, self._post, self._inbox.put)
        self._state = state_machine.State()
        self._stages: Stages | None = None
        self.skills: Skills | None = None
        """Those that answer typed requests while there are no models."""
        self._turn: Turn | PendingTurn | None = None
        self._reading: Reading | None = None  # the current turn's text, if it is one
        # These two are held between an input and the action that hands them to the new turn.
        self._utterance: Utterance | None = None
        self._retracted: Retracted | BufferedRecording | None = None
        self._deferred: deque[Callable[[], None]] = deque()  # until the current turn's words are final
        self._voice_options = VoiceOptions()
        self._warned_of_pace = False
        self._thread = threading.Thread(target=self._run, name="conversation", daemon=True)
        self._thread.start()

    @property
    def phase(self) -> Phase:
        return self._state.phase

    @property
    def stages(self) -> Stages | None:
        return self._stages

    def use(self, stages: Stages) -> None:
        """Takes turns on these models from now on."""

        def adopt() -> None:
            self._stages, self._warned_of_pace = stages, False
            self._apply_options()
            self._advance(state_machine.ModelsPhaseChanged(Phase.IDLE))

        self._change_models(adopt)

    def suspend(self, phase: Phase) -> threading.Event:
        """Gives up the models and shows `phase`. The returned event is set once it has."""
        return self._detach(state_machine.ModelsPhaseChanged(phase))

    def detach_models(self) -> threading.Event:
        """Gives up the models and stays idle. The next turn emits `ModelsWanted`, and waits for `use`."""
        return self._detach(state_machine.Unloaded())

    def want_models(self) -> None:
        """Emits `ModelsWanted` if the models are unloaded."""
        if (
            self._state.models_unloaded and self._state.phase_between_turns is Phase.IDLE
        ):  # otherwise they are already loading
            self._emit(ModelsWanted())

    def set_options(self, system_prompt: str, voice_options: VoiceOptions) -> None:
        def adopt() -> None:
            self._memory.system_prompt, self._voice_options = system_prompt, voice_options
            self._apply_options()

        self._inbox.put(adopt)

    def press(self) -> None:
        self._inbox.put(lambda: self._advance(state_machine.Pressed(continues_request=self._may_go_on())))

    def release(self) -> None:
        self._post(state_machine.Released(time.monotonic()))

    def send(self, text: str) -> bool:
        """Starts a typed turn. Returns False if the text is refused, so that its field can keep it."""
        if not text.strip():
            return False
        state = self._state
        can_answer = state.takes_turns or self.skills
        if refusal := length_problem(text) if can_answer else _NOT_READY[state.phase_between_turns]:
            self._emit(Notice(refusal))
            return False
        self._post_after_words(state_machine.Typed(text.strip(), time.monotonic()))
        return True

    def ask_again(self, question: str) -> None:
        """Starts a typed turn, after any models that are about to be adopted, and never refuses."""
        if question:
            self._post_after_words(state_machine.Typed(question, time.monotonic()))

    def replay(self, text: str) -> None:
        """Speaks an earlier reply again."""
        self._post_after_words(state_machine.ReplayAsked(text))

    def announce(self, text: str, *, ring: bool = False) -> None:
        """Speaks a text once the current turn has ended, without showing or remembering it."""
        if ring and not self._state.takes_turns:  # the words may have long to wait
            self.sound(*chime())
        self._inbox.put(self._end_reading)
        self._post(state_machine.Announced(text, ring))

    def withdraw(self, reading: Reading) -> None:
        """Ends a reading, or keeps it from beginning. No other turn is affected."""
        self._post(state_machine.Withdrawn(reading))
        self._inbox.put(lambda: self._end_reading() if self._reading is reading else None)

    def stop(self) -> None:
        """Ends the turn, and discards its words."""
        self._post(state_machine.Stopped())

    def yield_devices(self) -> None:
        """Ends the turn, to free the microphone and the speaker. Unlike `stop`, it keeps the words."""
        self._post_after_words(state_machine.DevicesNeeded())

    def sound(self, samples: Samples, rate_hz: int) -> None:
        """Plays a sound that is no reply, such as the speaker test. That ends the turn."""

        def report(error: Exception | None) -> None:
            if error:
                self._emit(Notice(explain(error), is_error=True))

        def play() -> None:
            self._advance(state_machine.DevicesNeeded())
            if self._state.step:  # an announcement was waiting for the speaker
                return
            playback = self._context.speaker.play(lambda: None, report)
            playback.write(samples, rate_hz)
            playback.finish()

        self._inbox.put(lambda: self._after_words(play))

    def start_afresh(self) -> None:
        """Ends the turn, and clears the conversation."""
        self._post(state_machine.Stopped(forget=True))

    def resume(self, turns: Iterable[Exchange]) -> None:
        """Continues a stored conversation in place of this one."""
        stored = list(turns)

        def adopt() -> None:
            self._advance(state_machine.Stopped())
            self._memory.restore(stored)
            self._emit(ConversationReset(resumed=True))
            self._apply_options()

        self._inbox.put(adopt)

    def close(self) -> None:
        """Ends the current turn, and waits for the thread to stop."""
        self._post(state_machine.Closed())
        self._post(state_machine.Closed())  # for a turn that was deferred until that one had ended
        self._inbox.put(None)
        self._thread.join()

    # What hands-free's turn detector calls.

    @property
    def reply_so_far(self) -> str | None:
        if self.phase not in (Phase.THINKING, Phase.SPEAKING):
            return None
        return turn.reply_so_far if isinstance(turn := self._turn, Turn) else ""

    def duck(self, how: Ducking) -> None:
        # In order with `begin_turn`, or a reply that was held would sound again just before it ends.
        self._inbox.put(lambda: self._speaker.duck(how))

    def begin_turn(self, utterance: Utterance) -> None:
        def offer() -> None:
            self._utterance = utterance
            if utterance.is_stop_command and not self._state.recording:
                self._advance(state_machine.Stopped())
            self._advance(state_machine.Addressed(self._may_go_on(after_a_pause=utterance.follows_closely)))
            if self._utterance:  # no turn took it
                self._utterance = None
                utterance.release()

        self._inbox.put(lambda: offer() if self._state.recording else self._after_words(offer))

    def _end_reading(self) -> None:
        if self._reading:
            self._advance(state_machine.DevicesNeeded())

    def _played_characters(self) -> int:
        return turn.played_characters if isinstance(turn := self._turn, Turn) else 0

    def _may_go_on(self, *, after_a_pause: bool = False) -> bool:
        return isinstance(self._turn, Turn) and self._turn.may_go_on(after_a_pause=after_a_pause)

    def _detach(self, input: state_machine.Input) -> threading.Event:
        def detach() -> None:
            self._stages = None  # first, so that a turn which the input begins waits for the next ones
            self._advance(input)
            done.set()

        done = threading.Event()
        self._change_models(detach)
        return done

    def _change_models(self, change: Callable[[], None]) -> None:
        """Makes the change once the user has finished speaking to the present models."""

        def when_free() -> None:
            if self._stages and self._state.awaits_words:
                self._deferred.append(change)
            else:
                change()

        self._inbox.put(when_free)

    def _after_words(self, call: Callable[[], None]) -> None:
        """Ends any recording, and defers a call that would end the turn until its words are final."""
        if self._turn and self._state.awaits_words:
            self._turn.end_recording()
            self._advance(state_machine.RecordingEndRequested())
            self._deferred.append(call)
        else:
            call()

    def _post_after_words(self, input: state_machine.Input) -> None:
        self._inbox.put(lambda: self._after_words(lambda: self._advance(input)))

    def _post(self, input: state_machine.Input) -> None:
        self._inbox.put(lambda: self._advance(input))

    def _run(self) -> None:
        while call := self._inbox.get():
            with self._ending_turn_on_failure():
                call()
            while self._deferred and not self._state.awaits_words:
                with self._ending_turn_on_failure():
                    self._deferred.popleft()()

    @contextmanager
    def _ending_turn_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._emit(Notice(explain(error), is_error=True))
            self._post(state_machine.Finished(self._state.turn))

    def _advance(self, input: state_machine.Input) -> None:
        before = self.phase
        self._state, actions = state_machine.advance(self._state, input)
        for action in actions:
            with self._ending_turn_on_failure():  # the state has moved on, so the rest must still follow
                self._perform(action)
        if self.phase is not before:
            self._emit(PhaseChanged(self.phase))

    def _perform(self, action: state_machine.Action) -> None:
        match action:
            case state_machine.Listen(pre_roll):
                self._listen(pre_roll=pre_roll)
            case state_machine.TakeUtterance():
                self._listen_hands_free()
            case state_machine.Retract():
                self._retracted = self._current_turn().retract()
            case state_machine.KeyMoved(released_at):
                self._current_turn().key_moved(released_at)
            case state_machine.Answer(text, typed_at):
                self._current_turn().answer(text, typed_at)
            case state_machine.AnswerBySkill(text):
                if not (self.skills and answer_by_skill(self._state.turn, text, self.skills, self._context)):
                    self._emit(Returned(text))
                    self._perform(state_machine.Refuse())
            case state_machine.KeepIncompleteRequest(text):
                self._loaded_turn().keep(text)
            case state_machine.SpeakText(text, ring):
                if isinstance(text, Reading):
                    self._reading = text
                    text.follow(self._played_characters)
                self._current_turn().speak_text(text, ring=ring)
            case state_machine.ResumePendingTurn():
                assert isinstance(self._turn, PendingTurn)
                assert self._stages
                self._turn = self._turn.proceed(self._stages)
            case state_machine.EndTurn(interrupted, stopped):
                turn, reading, self._reading = self._current_turn(), self._reading, None
                if reading:
                    reading.end(is_complete=not (interrupted or (isinstance(turn, Turn) and turn.has_failed)))
                self._turn = None
                turn.end(interrupted=interrupted, stopped=stopped)
                self._warn_of_pace()
            case state_machine.Forget():
                self._memory.clear()
                self._emit(ConversationReset())
            case state_machine.Refuse():
                self._emit(Notice(_NOT_READY[self._state.phase_between_turns]))

    def _listen(self, *, pre_roll: bool) -> None:
        turn, earlier, self._retracted = self._current_turn(), self._retracted, None
        if isinstance(turn, Turn):
            assert not isinstance(earlier, BufferedRecording)
            turn.listen(pre_roll=pre_roll, earlier=earlier)
        else:
            assert not isinstance(earlier, Retracted)
            turn.listen(pre_roll=pre_roll, earlier=earlier)

    def _listen_hands_free(self) -> None:
        utterance, earlier, self._utterance, self._retracted = self._utterance, self._retracted, None, None
        assert utterance
        assert not isinstance(earlier, BufferedRecording)
        self._loaded_turn().listen_hands_free(utterance, earlier)

    def _current_turn(self) -> Turn | PendingTurn:
        if not self._turn and self._stages:
            self._turn = Turn(self._state.turn, self._stages, self._context)
        elif not self._turn:
            self._turn = PendingTurn(self._state.turn, self._context)
            self.want_models()
        return self._turn

    def _loaded_turn(self) -> Turn:
        turn = self._current_turn()
        assert isinstance(turn, Turn)
        return turn

    def _apply_options(self) -> None:
        if self._stages:
            self._stages.synthesizer = replace(self._stages.synthesizer, voice_options=self._voice_options)
            self._memory.fit(self._stages.chat_with_tools)
            self._stages.prefill(self._memory)

    def _warn_of_pace(self) -> None:
        if self._stages and self._stages.synthesizer.pace.is_slow and not self._warned_of_pace:
            self._warned_of_pace = True
            self._emit(Notice(_SLOW_VOICE))


def length_problem(message: str) -> str | None:
    """Returns why a typed message is too long, if it is."""
    if len(message) <= MAX_MESSAGE_CHARACTERS:
        return None
    return (
        f"That message has {len(message):,} characters, and the limit is {MAX_MESSAGE_CHARACTERS:,}. "
        "Shorten it, or send it in parts."
    )
