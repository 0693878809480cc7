"""The thread that feeds cues to the state machine and carries out its actions."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

from voicedesk.audio import Samples
from voicedesk.audio.chime import chime
from voicedesk.audio.monitor import Hush
from voicedesk.conversation import machine
from voicedesk.conversation.backlog import Backlog
from voicedesk.conversation.events import BeganAfresh, Event, ModelsWanted, Notice, Phase, PhaseChanged
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.overhearing.utterance import Utterance
from voicedesk.conversation.ports import AudioInput, Loudspeaker
from voicedesk.conversation.stages import Stages
from voicedesk.conversation.turn import Retracted, Surroundings, Turn
from voicedesk.conversation.waiting import WaitingTurn
from voicedesk.engines.protocols import Delivery
from voicedesk.errors import explain

LONGEST_MESSAGE_CHARACTERS = 20_000

_NOT_READY = {
    Phase.LOADING: "The models are not ready yet. Try again when they are.",
    Phase.ERROR: "The models could not be loaded. Try again, or choose others in Settings.",
}
_SLOW_VOICE = (
    "This voice is too slow for this machine, so it pauses between sentences. "
    "Close busy programs, or choose a lighter voice in Settings."
)


class Conversation:
    """Its methods return at once and may be called from any thread."""

    def __init__(self, microphone: AudioInput, speaker: Loudspeaker, emit: Callable[[Event], None]) -> None:
        self._inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._memory, self._speaker, self._emit = Memory(""), speaker, emit
        self._around = Surroundings(microphone, speaker, self._memory, emit, self._cue, self._inbox.put)
        self._state = machine.State()
        self._stages: Stages | None = None
        self._turn: Turn | WaitingTurn | None = None
        self._utterance: Utterance | None = None  # on its way to a turn
        self._retracted: Retracted | Backlog | None = None  # likewise
        self._deferred: deque[Callable[[], None]] = deque()  # until the current turn's words are final
        self._delivery = Delivery()
        self._warned_of_pace = False
        self._thread = threading.Thread(target=self._serve, name="conversation", daemon=True)
        self._thread.start()

    @property
    def phase(self) -> Phase:
        return self._state.phase

    @property
    def stages(self) -> Stages | None:
        return self._stages

    def use(self, stages: Stages) -> None:
        def adopt() -> None:
            self._stages, self._warned_of_pace = stages, False
            self._apply_manner()
            self._advance(machine.Rest(Phase.IDLE))

        self._change_models(adopt)

    def suspend(self, phase: Phase) -> threading.Event:
        """Lets go of the models, while others load or after they failed to. The event tells when."""
        return self._let_go(machine.Rest(phase))

    def doze(self) -> threading.Event:
        """Lets go of the models and stays idle. The next turn emits `ModelsWanted`, and waits for `use`."""
        return self._let_go(machine.Dozed())

    def want_models(self) -> None:
        if self._state.models_away and self._state.rest is Phase.IDLE:  # otherwise they are already loading
            self._emit(ModelsWanted())

    def set_manner(self, system_prompt: str, delivery: Delivery) -> None:
        def adopt() -> None:
            self._memory.system_prompt, self._delivery = system_prompt, delivery
            self._apply_manner()

        self._inbox.put(adopt)

    def press(self) -> None:
        self._inbox.put(lambda: self._advance(machine.Pressed(goes_on=self._may_go_on())))

    def release(self) -> None:
        self._cue(machine.Released(time.monotonic()))

    def send(self, text: str) -> bool:
        """False if the text is refused, in which case its writer should keep it."""
        if not text.strip():
            return False
        state = self._state
        if refusal := length_problem(text) if state.takes_turns else _NOT_READY[state.rest]:
            self._emit(Notice(refusal))
            return False
        self._cue_after_words(machine.Typed(text.strip(), time.monotonic()))
        return True

    def ask_again(self, question: str) -> None:
        """Unlike `send`, it waits its turn behind models that are about to be adopted."""
        if question:
            self._cue_after_words(machine.Typed(question, time.monotonic()))

    def replay(self, text: str) -> None:
        self._cue_after_words(machine.ReplayAsked(text))

    def announce(self, text: str, *, ring: bool = False) -> None:
        """Speaks unasked, once the current turn has ended. It is neither shown nor remembered."""
        if ring and not self._state.takes_turns:  # the words may have long to wait
            self.sound(*chime())
        self._cue(machine.Announced(text, ring))

    def stop(self) -> None:
        self._cue(machine.Stopped())

    def give_way(self) -> None:
        """Ends the turn, to free the microphone and the speaker. Unlike `stop`, it keeps the words."""
        self._cue_after_words(machine.Displaced())

    def sound(self, samples: Samples, rate_hz: int) -> None:
        """Plays something that is no reply. It ends the turn, whose speaker it takes."""

        def report(error: Exception | None) -> None:
            if error:
                self._emit(Notice(explain(error), is_error=True))

        def play() -> None:
            self._advance(machine.Displaced())
            if self._state.step:  # an announcement was waiting for the speaker
                return
            playback = self._around.speaker.play(lambda: None, report)
            playback.write(samples, rate_hz)
            playback.finish()

        self._inbox.put(lambda: self._after_words(play))

    def start_afresh(self) -> None:
        self._cue(machine.Stopped(forget=True))

    def resume(self, turns: Iterable[tuple[str, str]]) -> None:
        """Continues a stored conversation in place of this one. Each turn is a question and its reply."""
        stored = list(turns)

        def adopt() -> None:
            self._advance(machine.Stopped())
            self._memory.restore(stored)
            self._emit(BeganAfresh(resumed=True))
            self._apply_manner()

        self._inbox.put(adopt)

    def close(self) -> None:
        """Waits until the current turn has ended."""
        self._cue(machine.Closed())
        self._cue(machine.Closed())  # for a turn that was deferred until that one had ended
        self._inbox.put(None)
        self._thread.join()

    # The floor, for the ear that listens with no key.

    @property
    def reply_so_far(self) -> str | None:
        if self.phase not in (Phase.THINKING, Phase.SPEAKING):
            return None
        return turn.reply_so_far if isinstance(turn := self._turn, Turn) else ""

    def hush(self, how: Hush) -> None:
        # In order with `give_to`, or a reply that was held would sound again just before it ends.
        self._inbox.put(lambda: self._speaker.hush(how))

    def give_to(self, utterance: Utterance) -> None:
        def offer() -> None:
            self._utterance = utterance
            if utterance.asks_for_quiet and not self._state.recording:
                self._advance(machine.Stopped())
            self._advance(machine.Addressed(self._may_go_on(after_a_pause=utterance.follows_closely)))
            if self._utterance:  # no turn took it
                self._utterance = None
                utterance.release()

        self._inbox.put(lambda: offer() if self._state.recording else self._after_words(offer))

    def _may_go_on(self, *, after_a_pause: bool = False) -> bool:
        return isinstance(self._turn, Turn) and self._turn.may_go_on(after_a_pause=after_a_pause)

    def _let_go(self, cue: machine.Cue) -> threading.Event:
        def let_go() -> None:
            self._stages = None  # first, so that a turn which the cue begins waits for the next ones
            self._advance(cue)
            done.set()

        done = threading.Event()
        self._change_models(let_go)
        return done

    def _change_models(self, change: Callable[[], None]) -> None:
        """Lets the user finish speaking first, if the present models are listening."""

        def when_free() -> None:
            if self._stages and self._state.awaits_words:
                self._deferred.append(change)
            else:
                change()

        self._inbox.put(when_free)

    def _after_words(self, call: Callable[[], None]) -> None:
        """Ends any recording, and defers a call that would end the turn until its words are final."""
        if self._turn and self._state.awaits_words:
            self._turn.cut()
            self._deferred.append(call)
        else:
            call()

    def _cue_after_words(self, cue: machine.Cue) -> None:
        self._inbox.put(lambda: self._after_words(lambda: self._advance(cue)))

    def _cue(self, cue: machine.Cue) -> None:
        self._inbox.put(lambda: self._advance(cue))

    def _serve(self) -> None:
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
            self._cue(machine.Finished(self._state.turn))

    def _advance(self, cue: machine.Cue) -> None:
        before = self.phase
        self._state, actions = machine.advance(self._state, cue)
        for action in actions:
            with self._ending_turn_on_failure():  # the state has moved on, so the rest must still follow
                self._perform(action)
        if self.phase is not before:
            self._emit(PhaseChanged(self.phase))

    def _perform(self, action: machine.Action) -> None:
        match action:
            case machine.Listen(pre_roll):
                self._listen(pre_roll=pre_roll)
            case machine.Overhear():
                self._overhear()
            case machine.Retract():
                self._retracted = self._current_turn().retract()
            case machine.KeyMoved(released_at):
                self._current_turn().key_moved(released_at)
            case machine.Answer(text, typed_at):
                self._current_turn().answer(text, typed_at)
            case machine.Keep(text):
                self._loaded_turn().keep(text)
            case machine.Recite(text, ring):
                self._current_turn().recite(text, ring=ring)
            case machine.Proceed():
                assert isinstance(self._turn, WaitingTurn)
                assert self._stages
                self._turn = self._turn.proceed(self._stages)
            case machine.EndTurn(interrupted, stopped):
                turn, self._turn = self._current_turn(), None
                turn.end(interrupted=interrupted, stopped=stopped)
                self._warn_of_pace()
            case machine.Forget():
                self._memory.clear()
                self._emit(BeganAfresh())
            case machine.Refuse():
                self._emit(Notice(_NOT_READY[self._state.rest]))

    def _listen(self, *, pre_roll: bool) -> None:
        turn, earlier, self._retracted = self._current_turn(), self._retracted, None
        if isinstance(turn, Turn):
            assert not isinstance(earlier, Backlog)
            turn.listen(pre_roll=pre_roll, earlier=earlier)
        else:
            assert not isinstance(earlier, Retracted)
            turn.listen(pre_roll=pre_roll, earlier=earlier)

    def _overhear(self) -> None:
        utterance, earlier, self._utterance, self._retracted = self._utterance, self._retracted, None, None
        assert utterance
        assert not isinstance(earlier, Backlog)
        self._loaded_turn().overhear(utterance, earlier)

    def _current_turn(self) -> Turn | WaitingTurn:
        if not self._turn and self._stages:
            self._turn = Turn(self._state.turn, self._stages, self._around)
        elif not self._turn:
            self._turn = WaitingTurn(self._state.turn, self._around)
            self.want_models()
        return self._turn

    def _loaded_turn(self) -> Turn:
        turn = self._current_turn()
        assert isinstance(turn, Turn)
        return turn

    def _apply_manner(self) -> None:
        if self._stages:
            self._stages.narrator = replace(self._stages.narrator, delivery=self._delivery)
            self._memory.fit(self._stages.equipped_chat)
            self._stages.prepare(self._memory)

    def _warn_of_pace(self) -> None:
        if self._stages and self._stages.narrator.pace.is_slow and not self._warned_of_pace:
            self._warned_of_pace = True
            self._emit(Notice(_SLOW_VOICE))


def length_problem(message: str) -> str | None:
    if len(message) <= LONGEST_MESSAGE_CHARACTERS:
        return None
    return (
        f"That message has {len(message):,} characters, and the limit is {LONGEST_MESSAGE_CHARACTERS:,}. "
        "Shorten it, or send it in parts."
    )
