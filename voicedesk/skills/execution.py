"""Taking an action, for real or in simulation, and taking it back."""

from collections.abc import Callable, Mapping
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from voicedesk.errors import VoicedeskError
from voicedesk.skills.descriptions import say_proposal
from voicedesk.skills.dialogue import Effect, Frame, current_dialogue, is_among
from voicedesk.skills.skill import Action, Answer, Later, Outcome, Refusal
from voicedesk.skills.store import Change, StoreError, journal

_NOT_TAKEN_BACK = "I can't undo the request before."


@dataclass(frozen=True)
class Match:
    """An action that a request calls for, and the values of its slots by name."""

    action: Action
    values: Mapping[str, Any]
    corrects: Frame | None = None
    """The frame that this one replaces, whose effect is first taken back."""
    needs_yes: bool = False
    """Whether it is too unsure to change anything without asking."""
    outcome: Callable[[], Outcome] | None = None
    """Gives the outcome in the action's place, as for the yes to an offer."""
    is_closed: bool = False
    """Whether it drops the last question, so that nothing follows it up."""

    @property
    def is_definite(self) -> bool:
        """Whether the action is not a fallback."""
        return not self.action.usage.is_fallback

    @property
    def lacks_a_value(self) -> bool:
        return not self.outcome and not self.values.keys() >= set(self.action.required)

    def plan(self) -> tuple[Answer | Later, bool]:
        """Returns the outcome, and whether it is a refusal. No side effect runs."""
        try:
            outcome = self.outcome() if self.outcome else self.action.call(self.values)
        except Refusal as refusal:
            return refusal.answer, True
        except VoicedeskError as error:
            return Answer(str(error)), True
        plan = Answer(outcome) if isinstance(outcome, str) else outcome
        if self.needs_yes and self._changes(plan):
            return Answer(self._proposal(plan), offer=partial(self.action.call, self.values)), False
        return plan, False

    @property
    def would_change(self) -> bool:
        """Whether it would change something, or asks for what it needs in order to."""
        return self._changes(self.plan()[0])

    def _changes(self, plan: Answer | Later) -> bool:
        return self.action.usage.changes_outside if isinstance(plan, Later) else bool(plan.act)

    def _proposal(self, plan: Answer | Later) -> str:
        if isinstance(plan, Answer) and isinstance(plan.act, Change):
            return f"Shall I {say_proposal(plan.act, self.action.skill.world.now())}?"
        said = plan.text if isinstance(plan, Answer) else self.action.name.replace("_", " ")
        return f"Just to check: {said[:1].lower()}{said[1:].rstrip('.')}?"


@dataclass(frozen=True)
class Undo:
    """The side effect that takes back the frames of one turn."""

    frames: tuple[Frame, ...]

    @property
    def effects(self) -> list[Effect]:
        return [each for frame in self.frames for each in (frame.replaced, frame.effect) if each]

    def __call__(self, *, simulated: bool = False) -> None:
        for effect in reversed(self.effects):
            _revert(effect, simulated)


def take(match: Match, request: str, turn: int, *, simulated: bool) -> tuple[Frame, Later | None]:
    """Takes an action and adds it to the current dialogue. Returns its frame, and any work left undone.

    In simulation, only changes to the store are made, and only this `contextvars` context sees them.
    """
    frame = Frame(request, turn, match.action, match.values, Answer(""), is_closed=match.is_closed)
    old, note = match.corrects, ""
    if old and old.effect and is_among(old, current_dialogue.get().undoable):
        plan, is_refusal = copy_context().run(_plan_in_place_of, old, match)
        if is_refusal or (isinstance(plan, Answer) and plan.is_question):  # the earlier action stands
            assert isinstance(plan, Answer)
            return _add(replace(frame, answer=plan, is_refusal=is_refusal, corrects=old)), None
        try:
            frame = replace(frame, replaced=_take_back(old, simulated))
        except VoicedeskError as error:
            return _add(replace(frame, answer=Answer(str(error)), is_refusal=True)), None
        note = "" if old.effect.is_reversible else f" {_NOT_TAKEN_BACK}"
    plan, is_refusal = match.plan()
    if simulated and isinstance(plan, Later):
        return _add(replace(frame, answer=Answer(plan.description))), plan
    try:
        answer, effect = _simulate(plan) if simulated else _carry_out(plan, match.action)
    except VoicedeskError as error:
        answer, effect, is_refusal = Answer(str(error)), None, True
    if frame.replaced and frame.replaced.changes and not effect:  # taking the earlier one back is a change
        effect = Effect()
    answer = replace(answer, text=answer.text + note)
    return _add(replace(frame, answer=answer, is_refusal=is_refusal, effect=effect)), None


def _add(frame: Frame) -> Frame:
    dialogue, act = current_dialogue.get(), frame.answer.act
    if isinstance(act, Undo):
        dialogue = dialogue.without(*act.frames)
    current_dialogue.set(dialogue.with_frame(frame, is_undoable=not isinstance(act, Undo)))
    return frame


def _simulate(answer: Answer | Later) -> tuple[Answer, Effect | None]:
    assert isinstance(answer, Answer)
    if isinstance(answer.act, Change):
        return answer, Effect((answer.act.simulate(),))
    if isinstance(answer.act, Undo):
        answer.act(simulated=True)
    return answer, answer.act and Effect(is_reversible=bool(answer.undo))


def _carry_out(plan: Answer | Later, action: Action) -> tuple[Answer, Effect | None]:
    with journal() as changes:
        outcome = plan.work() if isinstance(plan, Later) else plan
        answer = Answer(outcome) if isinstance(outcome, str) else outcome
        if answer.act:
            answer.act()
    is_outside = action.usage.changes_outside
    if not (answer.act or changes or (is_outside and isinstance(plan, Later))):
        return answer, None
    return answer, Effect(tuple(changes), answer.undo, bool(answer.undo or (changes and not is_outside)))


def _plan_in_place_of(old: Frame, match: Match) -> tuple[Answer | Later, bool]:
    try:
        _take_back(old, simulated=True)
    except VoicedeskError as error:
        return Answer(str(error)), True
    return match.plan()


def _take_back(old: Frame, simulated: bool) -> Effect:
    """Reverts a frame's effect, and returns the effect of doing so. References pass over it from now."""
    assert old.effect
    made = _revert(old.effect, simulated)
    dialogue = current_dialogue.get()
    current_dialogue.set(replace(dialogue, recent=tuple(each for each in dialogue.recent if each is not old)))
    return Effect(made, old.answer.act if old.effect.undo and not made else None)


def _revert(effect: Effect, simulated: bool) -> tuple[Change, ...]:
    made: list[Change] = []
    for change in reversed(effect.changes):
        _require_unchanged(change)
        if simulated:
            change.inverse.simulate()
        else:
            change.inverse()
        made.append(change.inverse)
    if effect.undo and not simulated:
        effect.undo()
    return tuple(made)


def _require_unchanged(change: Change) -> None:
    """Raises if what a change stored has rung, or has been edited or deleted elsewhere."""
    for kind in {entry.kind for entry in change.added}:
        texts = {entry.id: entry.text for entry in change.store.entries(kind)}
        if any(texts.get(entry.id) != entry.text for entry in change.added if entry.kind == kind):
            raise StoreError(f"That {kind} has since changed or gone, so I have left things as they are.")
