"""Asking before an action. Only the user's own next words, or click, can answer."""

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
"""No part of it is an answer, in case the microphone catches its echo."""

_POLITE = r"(?: please| thanks| thank you)?"
_YES = r"(?:yes|yeah|yep|sure|ok|okay|go ahead|do it|please do|allow|allow it|ja|oui|sí|sì|si|sim)"
_NO = r"(?:no|nope|don't|do not|don't do it|don't do that|cancel|deny|never mind|nein|non|não)"
_ANSWERS = {
    True: re.compile(rf"{_YES}(?: {_YES})?{_POLITE}"),
    False: re.compile(rf"{_NO}(?: {_NO})?{_POLITE}"),
}
_MOST_SPOKEN_CHARACTERS = 160
_PLAIN_WORDS = re.compile(r"[\w ,.:'/@%+-]*")

_Plan = TypeVar("_Plan")


@dataclass(frozen=True, eq=False)
class ApprovalNeeded(Event):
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
        if len(said) > _MOST_SPOKEN_CHARACTERS or not _PLAIN_WORDS.fullmatch(said):
            said = "the details that are shown"
        return f"I would like to use {self.title}{f', with {said}' if said else ''}. {CLOSING_QUESTION}"


@dataclass(frozen=True)
class ApprovalEnded(Event):
    """It was answered, passed over or left too long."""


@dataclass
class _Open(Generic[_Plan]):
    request: ApprovalNeeded
    plan: _Plan
    expiry: threading.Timer = field(repr=False)
    heard_out: bool | None = None
    """Unknown until the turn that asks has ended."""


class Approvals(Generic[_Plan]):
    """Holds one question at a time, with the plan that waits for its answer."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._lock = threading.RLock()
        self._open: _Open[_Plan] | None = None

    @property
    def pending(self) -> ApprovalNeeded | None:
        return asked.request if (asked := self._open) else None

    def ask(self, request: ApprovalNeeded, plan: _Plan) -> None:
        expiry = threading.Timer(PATIENCE_S, self.take, [request])
        expiry.daemon = True
        with self._lock:
            self.withdraw()
            self._open = _Open(request, plan, expiry)
            self._emit(request)
        expiry.start()

    def may_be_echo(self) -> bool:
        """Speech that cut the question short may have been the assistant's own. If so, it is put again."""
        with self._lock:
            if not self._open or self._open.heard_out:
                return False
            self._open.heard_out = None
            return True

    def take(self, request: ApprovalNeeded | None) -> _Plan | None:
        """Ends that question and gives its plan, once."""
        with self._lock:
            if not (asked := self._open) or asked.request is not request:
                return None
            self._open = None
            asked.expiry.cancel()
            self._emit(ApprovalEnded())
            return asked.plan

    def withdraw(self) -> None:
        self.take(self.pending)

    def follow(self, event: Event) -> None:
        with self._lock:
            match event:
                case Heard(text=text, final=True) if verdict(text) is None:
                    self.withdraw()
                case ConversationReset() | PhaseChanged(
                    Phase.LOADING
                ):  # its conversation or its model is gone
                    self.withdraw()
                case TurnEnded(interrupted=interrupted) if self._open and self._open.heard_out is None:
                    self._open.heard_out = not interrupted


def verdict(text: str) -> bool | None:
    """None unless the whole text is a yes or a no. "Yes, but not that file" is a new request."""
    words = " ".join(re.sub(r"[,.!]", " ", text.lower().replace("’", "'")).split())
    return next((answer for answer, pattern in _ANSWERS.items() if pattern.fullmatch(words)), None)
