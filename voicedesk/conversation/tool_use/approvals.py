"""Asking the user before a tool call. Only their own next words, or a click, can answer."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from voicedesk.conversation.events import ConversationReset, Heard, Phase, PhaseChanged, TurnEnded
from voicedesk.events import Event

PATIENCE_S = 120.0
CLOSING_QUESTION = "Is that all right?"
"""Ends the spoken question. No part of it is a yes or a no, in case the microphone gets its echo."""

_POLITE = r"(?: please| thanks| thank you)?"
_YES = r"(?:yes|yeah|yep|sure|ok|okay|go ahead|do it|please do|allow|allow it|ja|oui|sí|sì|si|sim)"
_NO = r"(?:no|nope|don't|do not|don't do it|don't do that|cancel|deny|never mind|nein|non|não)"
_ANSWERS = {
    True: re.compile(rf"{_YES}(?: {_YES})?{_POLITE}"),
    False: re.compile(rf"{_NO}(?: {_NO})?{_POLITE}"),
}
_MAX_SPOKEN_CHARACTERS = 160
_PLAIN_WORDS = re.compile(r"[\w ,.:'/@%+-]*")

_Plan = TypeVar("_Plan")


@dataclass(frozen=True, eq=False)
class ApprovalNeeded(Event):
    """A tool call waits for the user's yes."""

    title: str
    arguments: Mapping[str, Any]

    @property
    def details(self) -> str:
        """Every argument in full, with invisible characters spelt out."""
        lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return "\n".join(
            "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line) for line in lines
        )

    @property
    def question(self) -> str:
        said = ", ".join(f"{name} {value}".replace("_", " ") for name, value in self.arguments.items())
        if len(said) > _MAX_SPOKEN_CHARACTERS or not _PLAIN_WORDS.fullmatch(said):
            said = "the details that are shown"
        return f"I would like to use {self.title}{f', with {said}' if said else ''}. {CLOSING_QUESTION}"


@dataclass(frozen=True)
class ApprovalEnded(Event):
    """The pending approval was answered, ignored or left too long."""


@dataclass
class _Pending(Generic[_Plan]):
    request: ApprovalNeeded
    plan: _Plan
    expiry: threading.Timer = field(repr=False)
    was_played: bool | None = None
    """Whether the question was played to its end. None until the turn that asks it has ended."""


class Approvals(Generic[_Plan]):
    """Holds one pending approval at a time, with the plan that waits for its answer."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._lock = threading.RLock()
        self._pending: _Pending[_Plan] | None = None

    @property
    def pending(self) -> ApprovalNeeded | None:
        return asked.request if (asked := self._pending) else None

    def ask(self, request: ApprovalNeeded, plan: _Plan) -> None:
        expiry = threading.Timer(PATIENCE_S, self.take, [request])
        expiry.daemon = True
        with self._lock:
            self.withdraw()
            self._pending = _Pending(request, plan, expiry)
            self._emit(request)
        expiry.start()

    def may_be_echo(self) -> bool:
        """Whether a spoken answer cut the question short, and so may be its echo. It is then asked again."""
        with self._lock:
            if not self._pending or self._pending.was_played:
                return False
            self._pending.was_played = None
            return True

    def take(self, request: ApprovalNeeded | None) -> _Plan | None:
        """Ends that approval, and returns its plan. Returns None if it is no longer pending."""
        with self._lock:
            if not (asked := self._pending) or asked.request is not request:
                return None
            self._pending = None
            asked.expiry.cancel()
            self._emit(ApprovalEnded())
            return asked.plan

    def withdraw(self) -> None:
        self.take(self.pending)

    def handle_event(self, event: Event) -> None:
        with self._lock:
            match event:
                case Heard(text=text, final=True) if verdict(text) is None:
                    self.withdraw()
                case ConversationReset() | PhaseChanged(
                    Phase.LOADING
                ):  # its conversation or its model is gone
                    self.withdraw()
                case TurnEnded(interrupted=interrupted) if self._pending and self._pending.was_played is None:
                    self._pending.was_played = not interrupted


def verdict(text: str) -> bool | None:
    """Returns whether the whole text is a yes or a no, or None. "Yes, but not that file" is neither."""
    words = " ".join(re.sub(r"[,.!]", " ", text.lower().replace("’", "'")).split())
    return next((answer for answer, pattern in _ANSWERS.items() if pattern.fullmatch(words)), None)
