"""The skill API: a skill is a class whose actions list the sentence templates that call them."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, get_type_hints

from voicedesk.config.settings import Settings
from voicedesk.desktop.selection import Source, read_text, write_text
from voicedesk.desktop.timezone import local_zone
from voicedesk.skills.dialogue import Dialogue, current_dialogue
from voicedesk.skills.open_file import OpenFile
from voicedesk.skills.store import Entry, Store
from voicedesk.skills.understanding.words import plain

if TYPE_CHECKING:
    from voicedesk.models.catalogue import Model, Role


def local_time() -> datetime:
    """Returns the current time in the machine's current time zone."""
    return datetime.now(local_zone())


@dataclass
class World:
    """A skill's access to the rest of the program: settings, storage, the clock and the conversation."""

    settings: Callable[[], Settings]
    """Returns the current settings."""
    change_settings: Callable[..., object]
    """Changes the settings that are given as keyword arguments. Call it only once the request is final."""
    store: Store = field(default_factory=Store)
    """The user's timers, alarms, reminders, notes, list items and facts."""
    now: Callable[[], datetime] = local_time
    """Returns the current time, in the user's time zone."""
    read_text: Callable[[Source], str] = read_text
    """Returns the text of the "clipboard" or the "selection". Call it only once the request is final."""
    write_text: Callable[[str], object] = write_text
    """Puts a text on the clipboard. Call it only once the request is final."""
    start_afresh: Callable[[str], object] = lambda said: None
    """Starts a new conversation, and says the given text in it."""
    models: Callable[[], "Mapping[Role, Model]"] = dict
    """Returns the recogniser, the chat model and the voice that are in use."""
    tool_servers: Callable[[], Sequence[str]] = list
    """Returns the names of the MCP servers that the chat model may call."""
    earlier: Sequence[str] = ()
    """The conversation so far: questions and replies alternately, oldest first, as far as they were heard."""
    request: str = ""
    """The whole request that is being read."""
    unspoken: str = ""
    """The rest of the last reply, if it was interrupted."""
    rung: tuple[datetime, Entry] | None = None
    """When the last timer, alarm or reminder rang, and its entry."""
    file: OpenFile | None = None
    """The file that the user has handed over. None outside the window."""

    def __post_init__(self) -> None:
        self.store = replace(self.store, zone=lambda: self.now().tzinfo)

    @property
    def said(self) -> str:
        """The request's first 300 characters, in the form of `Span.said`."""
        return plain(self.request[:300])

    @property
    def dialogue(self) -> Dialogue:
        """What the skills have just been asked, and what they did."""
        return current_dialogue.get()

    @property
    def last_reply(self) -> str:
        """The whole of the last reply, even if it was interrupted, or "" if there is none."""
        if (frame := self.dialogue.last) and not frame.answer.is_prompt:
            return self.dialogue.last_text
        return "".join(self.earlier[-1:]) + self.unspoken


@dataclass(frozen=True)
class Answer:
    """What an action replies, and the side effect that goes with the reply."""

    text: str
    """The words to show and say."""
    act: Callable[[], object] | None = field(default=None, compare=False)
    """The side effect, which runs once the request is final and before the text is said.

    If it raises `VoicedeskError`, the error's message is said instead.
    """
    leads_to: str = ""
    """If the text is a question, the start of a request that the user's next words complete.

    "For how long?" might lead to "set a timer for".
    """
    is_prompt: bool = False
    """Whether the text is a prompt for the chat model, whose reply is said instead."""
    rate: float | None = None
    """The speaking rate for this answer, where 1 is normal speed. None uses the setting."""
    undo: Callable[[], object] | None = field(default=None, compare=False)
    """Takes back what `act` did. Changes to the store need none."""
    asks: str = ""
    """If the text asks for one of the action's parameters, its name. The user's next words fill it."""
    offer: Callable[[], "Outcome"] | None = field(default=None, compare=False)
    """If the text asks for a yes, what gives the outcome then. Like an action, it has no side effects."""
    mentions: tuple[object, ...] = field(default=(), compare=False)
    """The entries or texts that it names, in order, for "that" or "the second" to refer to."""
    is_confined: bool = False
    """Whether the reply to a prompt is kept out of later prompts, where the chat model may have tools."""

    @property
    def only_tells(self) -> bool:
        """Whether the answer has no side effect and asks no question."""
        return not (self.act or self.is_question)

    @property
    def is_question(self) -> bool:
        return bool(self.leads_to or self.asks or self.offer)


@dataclass(frozen=True)
class Later:
    """An answer that is worked out only once the request is final, since that reaches outside the program."""

    work: Callable[[], str | Answer]
    """Returns the answer. If it raises `VoicedeskError`, the error's message is said instead."""
    description: str = "The answer is worked out once the request is final."
    """What the work would do, for a dry run."""


Outcome = str | Answer | Later
"""What an action returns. A plain string is an `Answer` with only that text."""


class Refusal(Exception):
    """Raised by an action to end early, with `text` as its answer. The rest is as in `Answer`."""

    def __init__(self, text: str, leads_to: str = "", **rest: Any) -> None:
        self.answer = Answer(text, leads_to=leads_to, **rest)


@dataclass(frozen=True)
class Span:
    """A run of the request's words that is offered to a slot."""

    said: str
    """The words in lower case, without punctuation, and with contractions expanded."""
    written: str
    """The words as they were typed or transcribed."""
    world: World
    """The skill's world, for values that depend on the time, the store or the conversation."""


@dataclass(frozen=True)
class Slot:
    """The type of an action's parameter, and its parser. Attach one to each parameter with `Annotated`."""

    description: str
    """What the value is, for a chat model that calls the action as a tool."""
    read: Callable[[Span], object]
    """Parses a span into the parameter's value, or returns None if the words are no such value.

    It is tried on many spans of each request, so it should be quick and have no side effects.
    """
    most_words: int | None = 14
    """The longest span to try, in words. None allows any length at the end of a request, and 40 before."""
    is_free: bool = False
    """Whether it accepts nearly any words. The match that leaves fewest words to such slots is preferred."""
    options: tuple[str, ...] = ()
    """Every value that it can have, if they are few. Chat models are given them as an enum."""
    hint: str = ""
    """A regular expression found in every such value. `read` is skipped for a request that lacks it."""
    question: str = ""
    """What to ask if a request has no such value."""
    revise: Callable[[Span, Any], object] | None = None
    """Parses a follow-up in the light of the earlier value, as "ten" after 7 minutes. By default, `read`."""
    find: Callable[[Span], object] | None = None
    """Finds the value in a whole request that no template fits. By default, `read` is tried on its spans."""
    is_verbatim: bool = False
    """Whether at the end of a request it takes the rest exactly, with any punctuation and courtesies."""
    carries_over: bool = True
    """Whether a follow-up that asks for another of the same keeps the value. A timer's name does not."""


def free_text(description: str, most_words: int | None = None, *, unless: str = "") -> Slot:
    """Returns a slot whose value is the words as they were written.

    A span is rejected if it is longer than `most_words`, or if the regular expression `unless` is found in
    its `said` form.
    """

    def read(span: Span) -> str | None:
        return None if unless and re.search(unless, span.said) else span.written

    return Slot(description, read, most_words, is_free=True)


def choice(description: str, **wordings: str) -> Slot:
    """Returns a slot whose value is the name of one of the keyword arguments.

    Each argument is a regular expression for other ways to say its name, as in `choice("Which way",
    up="louder|higher", down="quieter|lower")`.
    """

    def read(span: Span) -> str | None:
        return next((key for key, ways in wordings.items() if re.fullmatch(f"{key}|{ways}", span.said)), None)

    return Slot(description, read, options=tuple(wordings))


@dataclass(frozen=True)
class Usage:
    """The arguments of an action's `action` decorator."""

    sentences: tuple[str, ...]
    changes_outside: bool
    is_fallback: bool
    defers: bool
    declines: bool


_Method = TypeVar("_Method", bound=Callable[..., Outcome])


def action(
    *sentences: str,
    changes_outside: bool = False,
    fallback: bool = False,
    defers: bool = False,
    declines: bool = False,
) -> Callable[[_Method], _Method]:
    """Marks a skill's method as an action, which is called for requests that match one of the `sentences`.

    The sentences are hassil templates, in which `{name}` stands for a parameter and `<name>` for a rule. The
    method also runs speculatively, on partial transcripts, so it must leave every side effect to `Answer.act`
    or `Later`. If it has a docstring, it is also a tool for chat models, with that description.

    `changes_outside` declares that, as a tool, it changes something outside voicedesk. A `fallback` is used
    only if no other action matches. One that `defers` leaves the request to a chat model that can call tools,
    where there is one. One that `declines` only refuses, and gives way to MCP servers' tools.
    """

    def mark(method: _Method) -> _Method:
        vars(method)["usage"] = Usage(sentences, changes_outside, fallback, defers, declines)
        return method

    return mark


@dataclass(frozen=True)
class Action:
    """A skill's bound method that was marked with `action`."""

    skill: "Skill"
    method: Callable[..., Outcome]
    usage: Usage

    @property
    def name(self) -> str:
        """The method's name, which is also its name as a tool."""
        return self.method.__name__

    @property
    def description(self) -> str:
        """The method's docstring, which describes it as a tool. Empty if it is not offered as one."""
        return inspect.getdoc(self.method) or ""

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """Each parameter's slot, by the parameter's name."""
        hints = get_type_hints(self.method, include_extras=True)
        return {name: hints[name].__metadata__[0] for name in inspect.signature(self.method).parameters}

    @property
    def required(self) -> list[str]:
        """The names of the parameters that have no default."""
        parameters = inspect.signature(self.method).parameters.values()
        return [each.name for each in parameters if each.default is each.empty]

    def call(self, values: Mapping[str, Any]) -> Outcome:
        """Calls the method with the slots' values, or asks for one that is missing. No side effect runs."""
        if missing := next((name for name in self.required if name not in values), None):
            slot = self.slots[missing]
            return Answer(slot.question or f"{slot.description}?", asks=missing)
        return self.method(**values)


class Skill:
    """The base class of skills. A subclass sets `name`, and marks methods of its own with `action`."""

    name: ClassVar[str]
    """A name that no other skill has. It is the `skill` field of `ask`'s JSON."""
    rules: ClassVar[Mapping[str, str]] = {}
    """Named templates, which the skill's sentences include as `<name>`."""
    subject: ClassVar[str] = ""
    """A regular expression. A request that lacks it, and fits no template, changes nothing without a yes."""
    unsupported: ClassVar[str] = ""
    """A regular expression for details that no slot takes. A request that fits no template is refused."""
    stores: ClassVar[bool] = False
    """Whether it keeps the user's words. A command to it is then carried out even if it sounds alarming."""
    tells_facts: ClassVar[bool] = False
    """Whether a chat model could only guess at its answers, and so must not get their follow-ups."""
    is_about_text: ClassVar[bool] = False
    """Whether it acts on a reply or a copied text. An unsure match then goes to the chat model."""
    only_refuses: ClassVar[bool] = False
    """Whether all its answers are refusals, so that any other skill's match is preferred."""

    def __init__(self, world: World) -> None:
        self.world = world
        """The skill's access to the rest of the program."""

    @cached_property
    def actions(self) -> list[Action]:
        """The actions that the skill's own class defines, in order. Inherited ones are not included."""
        marked = {name: each for name, each in vars(type(self)).items() if hasattr(each, "usage")}
        return [Action(self, getattr(self, name), each.usage) for name, each in marked.items()]

    @property
    def declines(self) -> bool:
        """Whether the skill can only refuse for now.

        It then offers no tools, and gives way to other tools.
        """
        return False

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        """Whether a request that matches one of its actions is for the chat model after all."""
        return False

    def defers(self, action: Action, values: Mapping[str, Any]) -> bool:
        """Whether a request is only partly understood, so that a chat model with tools would do better."""
        return action.usage.defers

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        """Returns an action and its values for a request that must not reach the chat model, or None."""
        return None

    def action_named(self, name: str) -> Action:
        return next(each for each in self.actions if each.name == name)

    def warm(self) -> None:
        """Loads whatever is slow to load, ahead of the first request. Called once, in the background."""

    def recall(self, question: str) -> str:
        """Returns context to give the chat model with a question that no skill handled, or "" for none."""
        return ""
