"""The interface: a skill is a class whose actions name the sentences that call them."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, TypeVar, get_type_hints

from voicedesk.config.settings import Settings
from voicedesk.desktop.selection import Source, read_text
from voicedesk.desktop.timezone import local_zone
from voicedesk.skills.store import Entry, Store


def local_time() -> datetime:
    return datetime.now(local_zone())


@dataclass
class World:
    """All that a skill can reach."""

    settings: Callable[[], Settings]
    change_settings: Callable[..., object]
    store: Store = field(default_factory=Store)
    now: Callable[[], datetime] = local_time
    read_text: Callable[[Source], str] = read_text
    start_afresh: Callable[[str], object] = lambda said: None
    earlier: Sequence[str] = ()
    """The conversation so far: questions and replies in turn."""
    answered: "tuple[str, Answer] | None" = None
    """The last request that a skill took, and its whole answer, of which `earlier` has what was heard."""
    rung: tuple[datetime, Entry] | None = None
    """The last timer, alarm or reminder that rang, and when."""

    def __post_init__(self) -> None:
        self.store = replace(self.store, zone=lambda: self.now().tzinfo)

    @property
    def latest_answer(self) -> "Answer | None":
        """If the last reply was a skill's."""
        return self.answered[1] if self.answered and self.answered[0] in self.earlier[-2:-1] else None


@dataclass(frozen=True)
class Answer:
    text: str
    act: Callable[[], object] | None = field(default=None, compare=False)
    """Runs once the request is final, and before the text is said. A `VoicedeskError` is said instead."""
    leads_to: str = ""
    """For a question: the start of a request that the user's next words complete."""
    is_prompt: bool = False
    """The text goes to the chat model, whose answer is said."""
    rate: float | None = None

    @property
    def only_tells(self) -> bool:
        """Whether it changes nothing and asks nothing."""
        return not (self.act or self.leads_to)


@dataclass(frozen=True)
class Later:
    """An answer that cannot be worked out on a guess, since it reaches outside the program."""

    work: Callable[[], str | Answer]


Outcome = str | Answer | Later


class Refusal(Exception):
    """Ends an action early, with these words for its answer."""

    def __init__(self, text: str, leads_to: str = "") -> None:
        self.answer = Answer(text, leads_to=leads_to)


@dataclass(frozen=True)
class Span:
    """The words that may fill a slot."""

    said: str
    """In lower case, without punctuation or contractions."""
    written: str
    world: World


@dataclass(frozen=True)
class Slot:
    """A kind of value. Attach one to each parameter of an action with `Annotated`."""

    description: str
    read: Callable[[Span], object]
    """Gives None if the words are no such value."""
    most_words: int | None = 14
    is_free: bool = False
    """It takes nearly any words, so the reading that gives it fewest is preferred."""
    options: tuple[str, ...] = ()
    hint: str = ""
    """A pattern that is found in every such value. It spares a slow reader most questions."""


def free_text(description: str, most_words: int | None = None, *, unless: str = "") -> Slot:
    """Words as they were written. `unless` is a pattern that rules them out."""

    def read(span: Span) -> str | None:
        return None if unless and re.search(unless, span.said) else span.written

    return Slot(description, read, most_words, is_free=True)


def choice(description: str, **wordings: str) -> Slot:
    """One of the keywords, each of which is given a pattern for other ways to say it."""

    def read(span: Span) -> str | None:
        return next((key for key, ways in wordings.items() if re.fullmatch(f"{key}|{ways}", span.said)), None)

    return Slot(description, read, options=tuple(wordings))


@dataclass(frozen=True)
class Usage:
    sentences: tuple[str, ...]
    changes_outside: bool
    is_fallback: bool
    defers: bool


_Method = TypeVar("_Method", bound=Callable[..., Outcome])


def action(
    *sentences: str, changes_outside: bool = False, fallback: bool = False, defers: bool = False
) -> Callable[[_Method], _Method]:
    """Marks a method that the sentences call. They are hassil templates, with a `{slot}` per parameter.

    The method also runs on guesses, so it must leave all doing to `Answer.act` or `Later`. With a
    docstring, it is a tool for chat models too. A `fallback` is used only if no other action fits. One
    that `defers` leaves the request to a chat model that can call tools, where there is one.
    """

    def mark(method: _Method) -> _Method:
        vars(method)["usage"] = Usage(sentences, changes_outside, fallback, defers)
        return method

    return mark


@dataclass(frozen=True)
class Action:
    skill: "Skill"
    method: Callable[..., Outcome]
    usage: Usage

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.method) or ""

    @cached_property
    def slots(self) -> dict[str, Slot]:
        hints = get_type_hints(self.method, include_extras=True)
        return {name: hints[name].__metadata__[0] for name in inspect.signature(self.method).parameters}

    @property
    def required(self) -> list[str]:
        parameters = inspect.signature(self.method).parameters.values()
        return [each.name for each in parameters if each.default is each.empty]

    def plan(self, values: Mapping[str, Any]) -> Answer | Later:
        try:
            outcome = self.method(**values)
        except Refusal as refusal:
            return refusal.answer
        return Answer(outcome) if isinstance(outcome, str) else outcome

    def carry_out(self, values: Mapping[str, Any]) -> Answer:
        plan = self.plan(values)
        answer = plan.work() if isinstance(plan, Later) else plan
        if isinstance(answer, str):
            return Answer(answer)
        if answer.act:
            answer.act()
        return answer


class Skill:
    name: ClassVar[str]
    rules: ClassVar[Mapping[str, str]] = {}
    """Templates that its sentences use as `<rule>`."""

    def __init__(self, world: World) -> None:
        self.world = world

    @property
    def actions(self) -> list[Action]:
        marked = {name: each for name, each in vars(type(self)).items() if hasattr(each, "usage")}
        return [Action(self, getattr(self, name), each.usage) for name, each in marked.items()]

    @property
    def declines(self) -> bool:
        """Whether all it can do for now is say no. It then offers no tools, and gives way to others'."""
        return False

    def warm(self) -> None:
        """Loads whatever is slow to load. It is called once, in the background."""

    def recall(self, question: str) -> str:
        """What the chat model should know for a question that no skill took."""
        return ""
