"""The conversation history that goes into the chat model's prompt."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from voicedesk.conversation.claims import is_refusal
from voicedesk.engines.protocols import ChatModel, Message

_MAX_RESTORED_TURNS = 50  # more than a local model keeps, and few enough to measure quickly
_MAX_UNSEEN_TURNS = 50  # of those that take no room in the prompt
_MAX_JOINED_CHARACTERS = 2_000  # or a long question that had no answer would leave no room for the next
_CONTINUATION_WINDOW_S = 30


@dataclass(frozen=True)
class Exchange:
    """One question and its reply."""

    question: str
    reply: str
    """What the user heard of the reply. If nothing, the question joins the next, so that roles alternate."""
    is_closed: bool = False
    """Whether the request was stopped or carried out, so that it is not put to the model again."""
    cut_off_at: float | None = None
    """The `time.monotonic` time at which the question broke off, if it is only part of a request."""
    is_talk: bool = True
    """Whether the reply is the chat model's own. It is not shown a skill's, which it would imitate."""
    unspoken: str = ""
    """The rest of an interrupted reply."""

    @cached_property
    def is_for_the_model(self) -> bool:
        return self.is_talk and not is_refusal(self.reply)


class Memory:
    """The system prompt and the exchanges so far, trimmed to the chat model's context."""

    def __init__(self, system_prompt: str) -> None:
        self.system_prompt = system_prompt
        self.turns = 0  # seeds the next reply, so that a repeated question need not get a repeated answer
        self._exchanges: list[Exchange] = []

    @property
    def texts(self) -> list[str]:
        """Questions and replies in turn, oldest first."""
        return [text for exchange in self._exchanges for text in (exchange.question, exchange.reply)]

    @property
    def unspoken(self) -> str:
        """The part of the last reply that was shown and not played."""
        return self._exchanges[-1].unspoken if self._exchanges else ""

    @property
    def cut_off_request(self) -> str:
        """The last question, if it has only just broken off, so that the next words may complete it."""
        at = self._exchanges[-1].cut_off_at if self._exchanges else None
        return self._exchanges[-1].question if at and time.monotonic() - at <= _CONTINUATION_WINDOW_S else ""

    def messages_for(self, question: str, instruction: str = "") -> list[Message]:
        """Returns the messages that put the question to the model. `instruction` joins the system prompt."""
        system = "\n".join(part for part in (self.system_prompt, instruction) if part.strip())
        messages, unanswered = [Message("system", system)] if system else [], ""
        for exchange in self._exchanges:
            if exchange.reply and exchange.is_for_the_model:
                messages.append(Message("user", _joined(unanswered, exchange.question)))
                messages.append(Message("assistant", exchange.reply))
            is_open = not (exchange.reply or exchange.is_closed)
            unanswered = _joined(unanswered, exchange.question) if is_open else ""
        return [*messages, Message("user", _joined(unanswered, question))]

    def add(self, exchange: Exchange, chat: ChatModel | None) -> None:
        self._exchanges = [*self._exchanges, exchange]
        if chat:
            self.fit(chat)
        self.turns += 1

    def fit(self, chat: ChatModel) -> None:
        """Drops the oldest exchanges that `chat` has no room for, so that none of its prefill is wasted."""
        unseen = [each for each in self._exchanges if not each.is_for_the_model][:-_MAX_UNSEEN_TURNS]
        self._exchanges = [each for each in self._exchanges if not any(each is old for old in unseen)]
        seen = (index for index, each in enumerate(self._exchanges) if each.reply and each.is_for_the_model)
        if answered := list(seen):
            kept = sum(message.role == "assistant" for message in chat.trim(self.messages_for("")[:-1]))
            if dropped := len(answered) - kept:
                self._exchanges = self._exchanges[answered[dropped - 1] + 1 :]

    def amend(self, exchange: Exchange) -> None:
        """Replaces the last exchange."""
        self._exchanges = [*self._exchanges[:-1], exchange]

    def withdraw(self) -> None:
        """Forgets the last exchange."""
        self._exchanges = self._exchanges[:-1]

    def restore(self, exchanges: Iterable[Exchange]) -> None:
        """Replaces the history with an earlier conversation."""
        self._exchanges = [replace(each, is_closed=True) for each in list(exchanges)[-_MAX_RESTORED_TURNS:]]

    def clear(self) -> None:
        self._exchanges = []


def _joined(unanswered: str, question: str) -> str:
    fits = len(unanswered) + len(question) <= _MAX_JOINED_CHARACTERS
    return f"{unanswered}\n{question}" if unanswered and fits and unanswered != question else question
