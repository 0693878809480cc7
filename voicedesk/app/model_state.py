"""Which models the window has in use, as a pure function: a state and an input in, a state and actions out.

A choice of models goes one way: plan, ask, install, check, place, load. While its models are on their way,
the best installed ones stand in, and are exchanged only between turns. A choice that fails is taken back.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from voicedesk.conversation.events import Phase
from voicedesk.hardware.placement import ModelSet
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import ROLES, Model


class Status(Enum):
    LOADING = auto()
    """No models are loaded, but some will be, with no download and nothing for the user to do."""
    BLOCKED = auto()
    """No models are loaded, for want of a download or a decision, or after a failure."""
    READY = auto()
    UNLOADED = auto()
    """The user has freed their memory, until the next turn."""


@dataclass(frozen=True)
class Selection:
    """A choice of models, with the saved settings that stand for it."""

    choice: Choice
    settings: Mapping[str, str | bool]


# Inputs from the user.
@dataclass(frozen=True)
class Chosen:
    selection: Selection
    download: bool
    """Whether the user has agreed to download what is missing."""
    paused: tuple[Model, ...] = ()
    """The models whose download the user had paused."""


@dataclass(frozen=True)
class InstallCancelled:
    models: tuple[Model, ...]


@dataclass(frozen=True)
class OptionsChanged:
    """The same models must be placed or set up differently."""

    voice: str | None = None
    """The new value of that setting, if it was changed."""


@dataclass(frozen=True)
class UnloadAsked:
    pass


@dataclass(frozen=True)
class ReloadAsked:
    pass


# Inputs from tasks and from the conversation.
@dataclass(frozen=True)
class StoreChanged:
    """A task has ended, so a model may have been installed, repaired or moved."""


@dataclass(frozen=True)
class InstalledModelsChanged:
    """The chosen models' install is about to start on another model, or has stopped short."""


@dataclass(frozen=True)
class Installed:
    models: ModelSet


@dataclass(frozen=True)
class Failed:
    problem: str
    blames_choice: bool = True
    in_download: bool = False


@dataclass(frozen=True)
class BackendFailed:
    """An accelerator failed in mid-turn."""


@dataclass(frozen=True)
class Unanswered:
    """A turn has ended without a reply."""

    question: str


@dataclass(frozen=True)
class ReplyOver:
    """The conversation is no longer thinking or speaking."""


# The results of actions.
@dataclass(frozen=True)
class FoundInstalled:
    planned: ModelSet
    available: ModelSet
    """The best installed model for each role that has one."""


@dataclass(frozen=True)
class Incomplete:
    """The plan needs models that are not installed."""

    missing: tuple[Model, ...]
    found: FoundInstalled
    are_copied_in: bool
    """Whether the user has put all of their files in the models' folder."""


@dataclass(frozen=True)
class Complete:
    """The plan's models are installed and have passed their checks."""

    models: ModelSet


@dataclass(frozen=True)
class Suspended:
    """The conversation has given up the loaded models."""


@dataclass(frozen=True)
class Loaded:
    models: ModelSet
    settles_selection: bool
    """Whether the selection now counts as working, and so is the one to come back to."""


Input = (
    Chosen
    | InstallCancelled
    | OptionsChanged
    | UnloadAsked
    | ReloadAsked
    | StoreChanged
    | InstalledModelsChanged
    | Installed
    | Failed
    | BackendFailed
    | Unanswered
    | ReplyOver
    | FoundInstalled
    | Incomplete
    | Complete
    | Suspended
    | Loaded
)


# Actions.
@dataclass(frozen=True)
class MakePlan:
    """Gives `Complete` or `Incomplete`."""


@dataclass(frozen=True)
class FindInstalled:
    """Gives `FoundInstalled`, without measuring anything."""


@dataclass(frozen=True)
class AskForSetup:
    missing: tuple[Model, ...]


@dataclass(frozen=True)
class Install:
    """Queues the task that gives `InstalledModelsChanged` as it goes, and then `Installed` or `Failed`."""

    models: tuple[Model, ...]
    paused: bool


@dataclass(frozen=True)
class DropInstall:
    declined: tuple[Model, ...] = ()
    """Models to leave out of later plans."""


@dataclass(frozen=True)
class Load:
    """Gives `Suspended` if the loaded models must make way, and then `Loaded`."""

    models: ModelSet
    settles_selection: bool = False


@dataclass(frozen=True)
class PlaceAgain:
    """Loads the same models afresh where needed. Its failure says nothing against the latest choice."""


@dataclass(frozen=True)
class Unload:
    pass


@dataclass(frozen=True)
class Revert:
    """Saves an earlier selection's settings again, and gives `Chosen` for it."""

    selection: Selection


@dataclass(frozen=True)
class ShowPhase:
    phase: Phase


@dataclass(frozen=True)
class Notify:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class ReportFailure:
    """Tells the user why there are no models."""

    problem: str
    in_download: bool = False


@dataclass(frozen=True)
class Fail:
    """Gives `Failed` in place of the remaining actions."""

    text: str


@dataclass(frozen=True)
class AskAgain:
    question: str


@dataclass(frozen=True)
class Redeliver:
    """Gives an input that has waited for a turn to end."""

    input: Input


Action = (
    MakePlan
    | FindInstalled
    | AskForSetup
    | Install
    | DropInstall
    | Load
    | PlaceAgain
    | Unload
    | Revert
    | ShowPhase
    | Notify
    | ReportFailure
    | Fail
    | AskAgain
    | Redeliver
)


@dataclass(frozen=True)
class State:
    chosen: Chosen
    working: Selection
    """The last selection whose models were loaded, or else the first."""
    status: Status = Status.LOADING
    models: ModelSet = field(default_factory=dict)
    """The models that were last loaded. They may stand in for chosen ones that have yet to arrive."""
    deferred: tuple[Input, ...] = ()
    """Inputs that would change the models, and wait for the current turn to end."""
    unanswered: str | None = None
    """From a backend's failure until its turn is over, the question to ask again."""
    has_tried_copies: bool = False

    @property
    def can_revert(self) -> bool:
        return bool(self.models) and self.chosen.selection != self.working


Outcome = tuple[State, list[Action]]


def advance(state: State, input: Input, *, in_turn: bool = False, downloading: bool = False) -> Outcome:
    """Returns the next state, and the actions to carry out in order.

    `in_turn` is whether the conversation is listening, thinking or speaking, and `downloading` whether the
    chosen models' download is queued and not paused.
    """
    if (
        in_turn
        and state.status is Status.READY
        and isinstance(input, StoreChanged | InstalledModelsChanged | Installed)
    ):
        return _defer(state, input), []
    match input:
        case Chosen():
            status = Status.READY if state.status is Status.READY else Status.LOADING
            return replace(state, chosen=input, status=status, deferred=()), [
                *_show_loading(state),
                MakePlan(),
            ]
        case Complete(models) | Installed(models) if state.status is Status.UNLOADED:
            return replace(state, working=state.chosen.selection), []
        case Complete(models) | Installed(models):
            return state, [DropInstall(), *_show_loading(state), Load(models, settles_selection=True)]
        case Incomplete():
            return _get_missing(state, input, in_turn)
        case StoreChanged() if state.status is not Status.UNLOADED and not downloading:
            return replace(state, chosen=Chosen(state.chosen.selection, download=False)), [MakePlan()]
        case StoreChanged() | InstalledModelsChanged():
            return state, [FindInstalled()]
        case FoundInstalled():
            return _use_available(state, input, in_turn)
        case Suspended() if state.status is Status.READY:
            return replace(state, status=Status.LOADING), []
        case Loaded(models, settles_selection):
            working = state.chosen.selection if settles_selection else state.working
            return replace(state, status=Status.READY, models=models, working=working), []
        case Failed():
            return _recover(state, input)
        case InstallCancelled(models):
            has_stand_ins = state.models and not state.can_revert
            return state, [DropInstall(declined=models) if has_stand_ins else Revert(state.working)]
        case OptionsChanged(voice):
            state = state if voice is None else _with_voice(state, voice)
            return state, [PlaceAgain()] if state.status is Status.READY else []
        case UnloadAsked() if state.status is Status.READY:
            return replace(state, status=Status.UNLOADED), [Unload()]
        case ReloadAsked() if state.status is Status.UNLOADED:
            return replace(state, status=Status.LOADING), [FindInstalled()]
        case BackendFailed():
            return replace(state, unanswered=""), []
        case Unanswered(question) if state.unanswered is not None:
            return replace(state, unanswered=question), []
        case ReplyOver():
            return _catch_up(state, in_turn)
        case _:
            return state, []


def _recover(state: State, failure: Failed) -> Outcome:
    """Goes back to the last selection that worked, if there is one, and otherwise keeps what is loaded."""
    notice = Notify(failure.problem, is_error=True)
    if failure.blames_choice and state.can_revert:
        return state, [notice, Revert(state.working)]
    if state.status in (Status.READY, Status.UNLOADED):
        return state, [notice]
    report = ReportFailure(failure.problem, failure.in_download)
    return replace(state, status=Status.BLOCKED), [report, ShowPhase(Phase.ERROR)]


def _get_missing(state: State, plan: Incomplete, in_turn: bool) -> Outcome:
    """Talks on the installed models if they fill every role, and downloads the rest or asks to."""
    can_talk = len(plan.found.available) == len(ROLES)
    stays_paused = can_talk and set(plan.missing) <= set(state.chosen.paused)
    is_agreed = state.chosen.download and not stays_paused
    # Files that the user put there need no question. That holds only once, so that Cancel can end it.
    if not is_agreed and plan.are_copied_in and not state.has_tried_copies:
        state, is_agreed = replace(state, has_tried_copies=True), True
    state, actions = _use_available(state, plan.found, in_turn)
    if not (can_talk or state.models):
        state = replace(state, status=Status.BLOCKED)
    if not (can_talk or is_agreed):
        return state, [*actions, DropInstall(), AskForSetup(plan.missing)]
    waiting = [] if can_talk else _show_loading(state)
    return state, [*actions, *waiting, Install(plan.missing, paused=not is_agreed)]


def _use_available(state: State, found: FoundInstalled, in_turn: bool) -> Outcome:
    """Loads the best installed models, unless they are loaded already or leave a role empty."""
    is_ready, models = state.status is Status.READY, found.available
    if state.status is Status.UNLOADED or (is_ready and models == state.models):
        return state, []
    if len(models) < len(ROLES):
        gone = Fail("The models that were in use are gone. Install them in Settings, under Models.")
        return state, [gone] if state.models and not is_ready else []
    if is_ready and in_turn:
        return _defer(state, InstalledModelsChanged()), []
    notices = [
        Notify(f"{model.name} stands in until {found.planned[role].name} is installed.")
        for role, model in models.items()
        if model not in (found.planned[role], state.models.get(role))
    ]
    return state, [*_show_loading(state), Load(models, settles_selection=not state.models), *notices]


def _catch_up(state: State, in_turn: bool) -> Outcome:
    """Moves off a backend that failed in the last turn, and replays what waited for the turn's end."""
    actions: list[Action] = []
    if state.unanswered is not None and state.status is Status.READY:
        actions += [PlaceAgain(), AskAgain(state.unanswered)]
    if not in_turn:
        actions += map(Redeliver, state.deferred)
    return replace(state, unanswered=None, deferred=state.deferred if in_turn else ()), actions


def _defer(state: State, input: Input) -> State:
    return state if input in state.deferred else replace(state, deferred=(*state.deferred, input))


def _show_loading(state: State) -> list[Action]:
    """Shows the loading phase at first and after a failure. Otherwise turns go on, or wait for the models."""
    return [ShowPhase(Phase.LOADING)] if not state.models or state.status is Status.BLOCKED else []


def _with_voice(state: State, voice: str) -> State:
    """Notes a new voice in the working selection, so that taking a later choice back keeps it."""
    working = replace(state.working, settings={**state.working.settings, "voice": voice})
    chosen = (
        replace(state.chosen, selection=working) if state.chosen.selection == state.working else state.chosen
    )
    return replace(state, chosen=chosen, working=working)
