"""The dialogue state: what the skills were last asked, what they did, and what can be undone."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, Self

from voicedesk.skills.store import Change

if TYPE_CHECKING:
    from voicedesk.skills.skill import Action, Answer

PRONOUN = r"it|that|this|(?:that|this) one|them|those|these"
UNDO_REQUEST = "Undo"
_MAX_FRAMES = 40
_POSITIONS = ["first|1st|top", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th", "sixth|6th"]
_NUMBERS = ["one|1", "two|2", "three|3", "four|4", "five|5", "six|6"]


@dataclass(frozen=True)
class Effect:
    """What an action changed."""

    changes: tuple[Change, ...] = ()
    """The changes to the store, as they were made."""
    undo: Callable[[], object] | None = None
    """Takes back what was done outside the store."""
    is_reversible: bool = True


@dataclass(frozen=True)
class Frame:
    """One action that was taken: its intent and slots, its answer, and what it touched."""

    request: str
    """All that the user said in the turn, which may have asked for more than this."""
    turn: int
    action: "Action"
    values: Mapping[str, Any]
    answer: "Answer"
    is_refusal: bool = False
    is_closed: bool = False
    """Whether the user has dropped its question, so that nothing follows it up."""
    effect: Effect | None = None
    """What the action changed, if anything."""
    replaced: Effect | None = None
    """What was changed first in order to take back an action that this one corrects."""
    corrects: "Frame | None" = None
    """If this only asks about a correction, the frame that the correction is still to replace."""

    @property
    def mentions(self) -> tuple[object, ...]:
        """What its answer names: by default, the entries that it stored."""
        stored = (entry for change in self.effect.changes for entry in change.added) if self.effect else ()
        return self.answer.mentions or tuple(stored)


@dataclass(frozen=True)
class Dialogue:
    """The frames of a conversation. Every method returns a new one."""

    frames: tuple[Frame, ...] = ()
    """Oldest first."""
    recent: tuple[Frame, ...] = ()
    """Those since the chat model last answered, newest first. Only these can be followed up."""
    undoable: tuple[Frame, ...] = ()
    """Those that changed something and have not been undone, oldest first."""

    @property
    def last(self) -> Frame | None:
        """The frame of the previous request, or None if no skill answered that."""
        return self.recent[0] if self.recent else None

    @property
    def topic(self) -> str | None:
        """The name of the skill that answered last, leaving aside an undo or a repetition."""
        names = (frame.action.skill.name for frame in self.recent)
        return next((name for name in names if name != "conversation"), None)

    @property
    def followable(self) -> list[Frame]:
        """The recent frames that a follow-up may be about. "Say that again" is passed over."""
        return [frame for frame in self.recent if not frame.action.name.startswith("repeat")]

    @property
    def last_text(self) -> str:
        """All that the skills answered in their last turn."""
        frames = (each for each in reversed(self.recent) if each.turn == self.recent[0].turn)
        return " ".join(frame.answer.text for frame in frames).strip()

    @property
    def focus(self) -> tuple[object, ...]:
        """What "it" or "them" refers to: what was last mentioned, but not past a deletion or a refusal."""
        for frame in self.recent:
            if frame.mentions or frame.effect or frame.action.skill.only_refuses:
                return frame.mentions
        return ()

    @property
    def listing(self) -> tuple[object, ...]:
        """What "the second" refers to: the last answer's things, of those answers that named several."""
        for frame in self.recent:
            if frame.mentions[1:]:
                return frame.mentions
            if frame.effect and any(change.added and not change.removed for change in frame.effect.changes):
                break  # there is now one more than was named
        return ()

    @property
    def next_turn(self) -> int:
        return self.frames[-1].turn + 1 if self.frames else 0

    def aligned(self, earlier: Sequence[str]) -> Self:
        """Returns the state for the next request, given the conversation's questions and replies."""
        if not earlier:
            return type(self)()
        turns = [list(frames) for _, frames in groupby(reversed(self.frames), lambda frame: frame.turn)]
        recent: list[Frame] = []
        for question in reversed(earlier[::2]):
            # A turn that was withdrawn has left no question.
            while turns and turns[0][0].request not in earlier[::2]:
                turns.pop(0)
            if not turns or turns[0][0].request != question:
                break
            recent += turns.pop(0)
        return replace(self, recent=tuple(recent))

    def with_frame(self, frame: Frame, *, is_undoable: bool = True) -> Self:
        undoable = (*self.undoable, frame) if frame.effect and is_undoable else self.undoable
        return type(self)(
            (*self.frames, frame)[-_MAX_FRAMES:], (frame, *self.recent), undoable[-_MAX_FRAMES:]
        )

    def without(self, *frames: Frame) -> Self:
        """Returns the state in which these frames can no longer be undone."""
        return replace(self, undoable=tuple(each for each in self.undoable if not is_among(each, frames)))

    def without_question(self) -> Self:
        """Returns the state in which the last answer is no longer waiting for a reply."""
        if not (self.last and self.last.answer.is_question):
            return self
        answer = replace(self.last.answer, leads_to="", asks="", offer=None)
        closed = replace(self.last, answer=answer, is_closed=True)
        return replace(self, frames=(*self.frames[:-1], closed), recent=(closed, *self.recent[1:]))


current_dialogue: ContextVar[Dialogue] = ContextVar("dialogue", default=Dialogue())  # noqa: B039 (immutable)
"""The state in which a request is being read. Each attempt has its own, since several may overlap."""


def is_among(frame: Frame, frames: Sequence[Frame]) -> bool:
    return any(frame is each for each in frames)


def position_in(said: str) -> int | None:
    """Returns the index that words such as "the second one" or "number three" name. The last is -1."""
    said = re.sub(r"^(?:the|my) | (?:one|item|thing)$", "", said)
    for index, (position, number) in enumerate(zip(_POSITIONS, _NUMBERS, strict=True)):
        if re.fullmatch(f"{position}|(?:number|item) (?:{number})", said):
            return index
    return -1 if re.fullmatch("last|latest|newest|most recent|final|bottom", said) else None
