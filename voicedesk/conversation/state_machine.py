"""Turn-taking as a pure function: a state and an input in, a state and actions out."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from voicedesk.conversation.events import Phase


class TurnStep(Enum):
    """What the current turn is doing."""

    OPENING = auto()  # the key is down, but no samples have come yet
    RECORDING = auto()
    HANDS_FREE = auto()  # a request with no key
    RECOGNISING = auto()  # the speech is over, but its words are not final
    THINKING = auto()
    SPEAKING = auto()


class Ending(Enum):
    """Why a recording ended."""

    FINISHED = auto()
    AT_LIMIT = auto()
    CUT = auto()
    """The microphone failed or was wanted elsewhere, perhaps in mid-sentence."""


@dataclass(frozen=True)
class Announced:
    """Something to say unasked, as soon as no turn is under way."""

    text: str
    ring: bool = False


@dataclass(frozen=True)
class State:
    phase_between_turns: Phase = Phase.LOADING
    """The phase between turns."""
    turn: int = 0
    step: TurnStep | None = None
    key_down: bool = False
    models_unloaded: bool = False
    """Whether the models are unloaded and expected back, so that a turn may begin and wait for them."""
    announcements: tuple[Announced, ...] = ()
    was_cut: bool = False
    """Whether the current turn's recording was ended while the user may still have been talking."""

    @property
    def takes_turns(self) -> bool:
        """Whether a turn may begin."""
        return self.phase_between_turns is Phase.IDLE or self.models_unloaded

    @property
    def phase(self) -> Phase:
        return _PHASES.get(self.step, self.phase_between_turns)

    @property
    def recording(self) -> bool:
        """Whether the microphone is recording under the talk key."""
        return self.step in (TurnStep.OPENING, TurnStep.RECORDING)

    @property
    def awaits_words(self) -> bool:
        """Whether the current turn holds speech that is not yet final text."""
        return self.recording or self.step in (TurnStep.HANDS_FREE, TurnStep.RECOGNISING)


_PHASES: dict[TurnStep | None, Phase] = {
    TurnStep.RECORDING: Phase.LISTENING,
    TurnStep.HANDS_FREE: Phase.LISTENING,
    TurnStep.RECOGNISING: Phase.THINKING,
    TurnStep.THINKING: Phase.THINKING,
    TurnStep.SPEAKING: Phase.SPEAKING,
}


# Inputs from the user and the assistant.
@dataclass(frozen=True)
class ModelsPhaseChanged:
    """The models are loading, ready or broken."""

    phase: Phase


@dataclass(frozen=True)
class Unloaded:
    """The models are unloaded until a turn wants them."""


@dataclass(frozen=True)
class Closed:
    """The program is ending."""


@dataclass(frozen=True)
class Pressed:
    continues_request: bool = False
    """Whether the current turn's request has had no answer, so that what is said now joins it."""


@dataclass(frozen=True)
class Released:
    at: float


@dataclass(frozen=True)
class Addressed:
    """Hands-free has heard the start of a request."""

    continues_request: bool = False
    """Whether it continues the current turn's request."""


@dataclass(frozen=True)
class Typed:
    text: str
    at: float


@dataclass(frozen=True)
class ReplayAsked:
    text: str


@dataclass(frozen=True)
class Withdrawn:
    """An announcement that is still waiting is no longer wanted."""

    text: str


@dataclass(frozen=True)
class Stopped:
    """The user wants no more of the current turn. Nothing else discards its words."""

    forget: bool = False


@dataclass(frozen=True)
class RecordingEndRequested:
    """The recording has been told to end, and can no longer take another press."""


@dataclass(frozen=True)
class DevicesNeeded:
    """Something else needs the microphone or the speaker."""


# Inputs from a turn's own threads.
@dataclass(frozen=True)
class TurnInput:
    """An input from one turn's own threads. It is ignored once that turn has ended."""

    turn: int


@dataclass(frozen=True)
class AudioFlowing(TurnInput):
    pass


@dataclass(frozen=True)
class Recorded(TurnInput):
    """The recording has ended."""

    ending: Ending = Ending.FINISHED


@dataclass(frozen=True)
class Transcribed(TurnInput):
    """The final transcript is ready."""

    text: str


@dataclass(frozen=True)
class SoundStarted(TurnInput):
    pass


@dataclass(frozen=True)
class Finished(TurnInput):
    pass


Input = (
    ModelsPhaseChanged
    | Unloaded
    | Closed
    | Pressed
    | Released
    | Addressed
    | Typed
    | ReplayAsked
    | Announced
    | Withdrawn
    | Stopped
    | RecordingEndRequested
    | DevicesNeeded
    | TurnInput
)


@dataclass(frozen=True)
class Listen:
    """Start recording under the key."""

    pre_roll: bool


@dataclass(frozen=True)
class TakeUtterance:
    """Take the hands-free utterance as this turn's request."""


@dataclass(frozen=True)
class Retract:
    """Withdraw the turn's request, which the next turn will continue."""


@dataclass(frozen=True)
class KeyMoved:
    released_at: float | None
    """When the key came up, or None if it is down again."""


@dataclass(frozen=True)
class Answer:
    """Reply to this final request."""

    text: str
    typed_at: float | None = None


@dataclass(frozen=True)
class AnswerBySkill:
    """Reply in writing, with no models, if a skill has the request. The turn is over with the action."""

    text: str


@dataclass(frozen=True)
class KeepIncompleteRequest:
    """Keep these words as the request, without acting on them, since they may be only half of it."""

    text: str


@dataclass(frozen=True)
class SpeakText:
    """Speak a text that is no reply, such as an alarm's."""

    text: str
    ring: bool = False


@dataclass(frozen=True)
class ResumePendingTurn:
    """Carry on with the turn, whose models are back."""


@dataclass(frozen=True)
class EndTurn:
    interrupted: bool
    stopped: bool = False


@dataclass(frozen=True)
class Forget:
    """Clear the conversation."""


@dataclass(frozen=True)
class Refuse:
    """Tell the user that the models are not ready."""


Action = (
    Listen
    | TakeUtterance
    | Retract
    | KeyMoved
    | Answer
    | AnswerBySkill
    | KeepIncompleteRequest
    | SpeakText
    | ResumePendingTurn
    | EndTurn
    | Forget
    | Refuse
)
Outcome = tuple[State, list[Action]]


def advance(state: State, input: Input) -> Outcome:
    """Returns the next state, and the actions to carry out in order."""
    state, actions = _respond(state, input)
    if state.step or not (state.announcements and state.takes_turns):
        return state, actions
    first, state = state.announcements[0], replace(state, announcements=state.announcements[1:])
    state, announcing = _begin(state, TurnStep.THINKING, SpeakText(first.text, first.ring))
    return state, [*actions, *announcing]


def _respond(state: State, input: Input) -> Outcome:
    match input:
        case TurnInput():
            return _follow_turn(state, input) if state.step and input.turn == state.turn else (state, [])
        case ModelsPhaseChanged(phase):
            return _models_changed(state, phase)
        case Unloaded():
            return (
                _models_changed(state, Phase.IDLE, unloading=True)
                if state.phase_between_turns is Phase.IDLE
                else (state, [])
            )
        case Closed():
            return _interrupt(replace(state, announcements=()))
        case Announced():
            waiting = state.announcements  # an alarm that rings on must not pile up behind a long turn
            return replace(state, announcements=waiting if input in waiting else (*waiting, input)), []
        case Withdrawn(text):
            return replace(state, announcements=tuple(a for a in state.announcements if a.text != text)), []
        case RecordingEndRequested():
            return replace(state, was_cut=state.was_cut or state.recording), []
        case DevicesNeeded():
            return _interrupt(state)
        case Stopped(forget):
            state, actions = _interrupt(state, stopped=True)
            return state, [*actions, Forget()] if forget else actions
        case Released(at):
            return replace(state, key_down=False), [KeyMoved(at)] if state.key_down else []
        case Addressed() if state.recording or state.models_unloaded or not state.takes_turns:
            return state, []
        case Addressed(continues_request):
            after, actions = _begin(state, TurnStep.HANDS_FREE, TakeUtterance())
            return after, [Retract(), *actions] if continues_request and state.step else actions
        case Typed(text) if not state.takes_turns:
            return replace(state, turn=state.turn + 1), [AnswerBySkill(text)]
        case _ if not state.takes_turns:
            return state, [Refuse()]
        case Pressed() if state.recording and not state.was_cut:
            # A held key can repeat as releases and presses, and they are all one recording.
            return replace(state, key_down=True), [KeyMoved(None)]
        case Pressed(continues_request):
            return _listen(state, continues_request=continues_request or state.awaits_words)
        case Typed(text, at):
            return _begin(state, TurnStep.THINKING, Answer(text, at))
        case ReplayAsked(text):
            return _begin(state, TurnStep.THINKING, SpeakText(text))


def _models_changed(state: State, phase: Phase, *, unloading: bool = False) -> Outcome:
    away = unloading or (phase is Phase.LOADING and state.takes_turns)
    after = replace(state, phase_between_turns=phase, models_unloaded=away)
    if state.step and state.models_unloaded and after.takes_turns:
        return after, [] if away else [ResumePendingTurn()]
    return _interrupt(after)


def _follow_turn(state: State, input: TurnInput) -> Outcome:
    match input:
        case AudioFlowing():
            return replace(
                state, step=TurnStep.RECORDING if state.step is TurnStep.OPENING else state.step
            ), []
        case Recorded() if not state.recording and state.step is not TurnStep.HANDS_FREE:
            return state, []  # a buffered recording and its listener both report
        case Recorded(ending=Ending.FINISHED) if state.key_down:  # pressed again just as the recording closed
            return _listen(state, continues_request=True)
        case Recorded(ending=ending):
            return replace(state, step=TurnStep.RECOGNISING, key_down=False, was_cut=ending is Ending.CUT), []
        case Transcribed(text=text) if text and state.was_cut:
            state, actions = _interrupt(state)
            return state, [KeepIncompleteRequest(text), *actions]
        case Transcribed(text=text) if text:
            return replace(state, step=TurnStep.THINKING), [Answer(text)]
        case SoundStarted():
            return replace(state, step=TurnStep.SPEAKING), []
        case _:  # `Finished`, or `Transcribed` with no words
            return _between_turns(state), [EndTurn(interrupted=False)]


def _listen(state: State, *, continues_request: bool) -> Outcome:
    # Over loudspeakers, the moment before the press holds the assistant's own voice.
    after, actions = _begin(state, TurnStep.OPENING, Listen(pre_roll=state.step is not TurnStep.SPEAKING))
    return replace(after, key_down=True), [
        Retract(),
        *actions,
    ] if continues_request and state.step else actions


def _begin(state: State, step: TurnStep, action: Action) -> Outcome:
    state, actions = _interrupt(state)
    return replace(state, turn=state.turn + 1, step=step), [*actions, action]


def _interrupt(state: State, *, stopped: bool = False) -> Outcome:
    return _between_turns(state), [EndTurn(interrupted=True, stopped=stopped)] if state.step else []


def _between_turns(state: State) -> State:
    return replace(state, step=None, key_down=False, was_cut=False)
