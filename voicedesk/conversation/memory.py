"""What the chat model is told of the conversation so far."""

from collections.abc import Iterable

from voicedesk.engines.protocols import ChatModel, Message

_MOST_RESTORED_TURNS = 50  # more than a local model keeps, and few enough to measure quickly


class Memory:
    def __init__(self, system_prompt: str) -> None:
        self.system_prompt = system_prompt
        self.turns = 0  # seeds the next reply, so that a repeated question need not get a repeated answer
        self._messages: list[Message] = []

    @property
    def texts(self) -> list[str]:
        """Questions and replies in turn, oldest first."""
        return [message.text for message in self._messages]

    def asking(self, question: str, instruction: str = "") -> list[Message]:
        """`instruction` is added to the system prompt."""
        system = "\n".join(part for part in (self.system_prompt, instruction) if part.strip())
        # A reply that was cut off before its first word is left out, or a small model learns to say nothing.
        said = [message for message in (Message("system", system), *self._messages) if message.text]
        return [*said, Message("user", question)]

    def add(self, question: str, reply: str, chat: ChatModel) -> None:
        self._keep([*self.asking(question), Message("assistant", reply)], chat)
        self.turns += 1

    def fit(self, chat: ChatModel) -> None:
        """Drops now what `chat` has no room for, so that all that it reads ahead is of use."""
        if self._messages:
            self._keep([Message("system", self.system_prompt), *self._messages], chat)

    def amend_reply(self, reply: str) -> None:
        self._messages = [*self._messages[:-1], Message("assistant", reply)]

    def withdraw(self) -> None:
        """Forgets the last question and its reply."""
        self._messages = self._messages[:-2]

    def restore(self, turns: Iterable[tuple[str, str]]) -> None:
        """Takes up an earlier conversation, from its questions and replies."""
        self._messages = [
            message
            for question, reply in list(turns)[-_MOST_RESTORED_TURNS:]
            for message in (Message("user", question), Message("assistant", reply))
        ]

    def clear(self) -> None:
        self._messages = []

    def _keep(self, messages: list[Message], chat: ChatModel) -> None:
        self._messages = [message for message in chat.trim(messages) if message.role != "system"]
