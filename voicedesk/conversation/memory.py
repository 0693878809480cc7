"""What the chat model is told of the conversation so far."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from voicedesk.engines.protocols import ChatModel, Message

_MOST_RESTORED_TURNS = 50  # more than a local model keeps, and few enough to measure quickly
_MOST_JOINED_CHARACTERS = 2_000  # or a long question that had no answer would leave no room for the next
_TIME_TO_COMPLETE_S = 30


@dataclass(frozen=True)
class Exchange:
    question: str
    reply: str
    """Empty if none of it was heard. The question then joins the next, so that the roles alternate."""
    is_closed: bool = False
    """It was stopped or carried out, so the question is not put to the model again."""
    broke_off_at: float | None = None
    """When, by `time.monotonic`, if the question is only part of a request."""


class Memory:
    def __init__(self, system_prompt: str) -> None:
        self.system_prompt = system_prompt
        self.turns = 0  # seeds the next reply, so that a repeated question need not get a repeated answer
        self._exchanges: list[Exchange] = []

    @property
    def texts(self) -> list[str]:
        """Questions and replies in turn, oldest first."""
        return [text for exchange in self._exchanges for text in (exchange.question, exchange.reply)]

    @property
    def partial_request(self) -> str:
        """The last question, if it has only just broken off, so that the next words may complete it."""
        at = self._exchanges[-1].broke_off_at if self._exchanges else None
        return self._exchanges[-1].question if at and time.monotonic() - at <= _TIME_TO_COMPLETE_S else ""

    def asking(self, question: str, instruction: str = "") -> list[Message]:
        """The messages that put this question to the model. `instruction` is added to the system prompt."""
        system = "\n".join(part for part in (self.system_prompt, instruction) if part.strip())
        messages, unanswered = [Message("system", system)] if system else [], ""
        for exchange in self._exchanges:
            if exchange.reply:
                messages.append(Message("user", _joined(unanswered, exchange.question)))
                messages.append(Message("assistant", exchange.reply))
            is_open = not (exchange.reply or exchange.is_closed)
            unanswered = _joined(unanswered, exchange.question) if is_open else ""
        return [*messages, Message("user", _joined(unanswered, question))]

    def add(self, exchange: Exchange, chat: ChatModel) -> None:
        self._exchanges = [*self._exchanges, exchange]
        self.fit(chat)
        self.turns += 1

    def fit(self, chat: ChatModel) -> None:
        """Drops now what `chat` has no room for, so that all that it reads ahead is of use."""
        if answered := [place for place, exchange in enumerate(self._exchanges) if exchange.reply]:
            kept = sum(message.role == "assistant" for message in chat.trim(self.asking("")[:-1]))
            if dropped := len(answered) - kept:
                self._exchanges = self._exchanges[answered[dropped - 1] + 1 :]

    def amend(self, exchange: Exchange) -> None:
        """Replaces the last exchange."""
        self._exchanges = [*self._exchanges[:-1], exchange]

    def withdraw(self) -> None:
        """Forgets the last exchange."""
        self._exchanges = self._exchanges[:-1]

    def restore(self, turns: Iterable[tuple[str, str]]) -> None:
        """Takes up an earlier conversation, from its questions and replies."""
        self._exchanges = [Exchange(*turn, is_closed=True) for turn in list(turns)[-_MOST_RESTORED_TURNS:]]

    def clear(self) -> None:
        self._exchanges = []


def _joined(unanswered: str, question: str) -> str:
    fits = len(unanswered) + len(question) <= _MOST_JOINED_CHARACTERS
    return f"{unanswered}\n{question}" if unanswered and fits and unanswered != question else question
