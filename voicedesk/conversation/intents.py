"""What a conversation needs of skills and tools. `voicedesk.skills` and `voicedesk.tools` provide it."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from voicedesk.conversation.reply import Writer
from voicedesk.engines.protocols import ChatModel, Message


class SkillResult(Protocol):
    """What a skill answers."""

    @property
    def text(self) -> str: ...

    @property
    def is_prompt(self) -> bool:
        """Whether the text is put to the chat model, whose answer is then the reply."""

    @property
    def is_confined(self) -> bool:
        """Whether the chat model's answer is kept out of its later prompts."""

    @property
    def rate(self) -> float | None:
        """A speaking rate that holds from this reply on."""

    @property
    def only_tells(self) -> bool:
        """Whether it changes nothing and asks nothing, so that its request can be taken back."""

    @property
    def changed(self) -> bool:
        """Whether it changed anything, inside voicedesk or outside."""

    @property
    def can_undo(self) -> bool: ...


class IntentMatch(Protocol):
    """A request that a skill has recognised, with its slots filled."""

    @property
    def skill(self) -> str: ...

    @property
    def defers(self) -> bool:
        """Whether it is only partly understood, so that a model with tools would do better."""

    @property
    def declines(self) -> bool:
        """Whether it only says what cannot be done."""

    @property
    def is_unsure(self) -> bool:
        """Whether it is only a guess at what was meant, so that another program's tool may fit better."""

    def preview(self) -> SkillResult | None:
        """Returns what `run` is likely to give, if that can be known without side effects."""

    def run(self) -> SkillResult:
        """Carries the request out. It may block."""


class Skills(Protocol):
    """All the skills. Both methods are quick and have no side effects, since the request may not be final."""

    def match(self, question: str, earlier: Sequence[str], unspoken: str) -> IntentMatch | None:
        """Returns the request's intent, if a skill has it.

        `earlier` holds questions and replies in turn, and `unspoken` the rest of an interrupted last reply.
        """

    def recall(self, question: str) -> str:
        """Returns what the chat model should be told along with this question, if anything."""


class ToolUse(Protocol):
    """Offers tools to a chat model, runs its calls, and asks the user to approve risky ones."""

    def is_approval_answer(self, question: str) -> bool:
        """Whether these words are a yes or a no to a pending approval, and so not a new request."""

    def answer_approval(self, chat: ChatModel, answer: str, *, spoken: bool) -> Writer:
        """Returns the writer that runs or drops the pending call, as the answer says, and goes on."""

    def offers_skills(self, chat: ChatModel, said: Sequence[Message]) -> bool:
        """Whether the model gets skills as tools for the last request of the conversation `said`."""

    def offers_other_tools(self, chat: ChatModel, said: Sequence[Message]) -> bool:
        """Whether it gets other programs' tools for that request, and so may do what the skills decline."""

    def add_tools(self, chat: ChatModel) -> ChatModel:
        """Returns the model with the tools that it gets for every request, which open its prompt."""

    def with_past_calls(self, chat: ChatModel, messages: Sequence[Message]) -> list[Message]:
        """Returns a conversation with the calls behind its earlier replies, if the model needs them."""

    def warm(self, chat: ChatModel) -> Iterator[None]:
        """Does ahead of a request, in short steps, what choosing its tools will need."""

    def writer(
        self, chat: ChatModel, messages: Sequence[Message], said: Sequence[Message], seed: int
    ) -> Writer:
        """Returns the writer of a reply to `messages`, in which the model may call tools.

        `said` is the same conversation with nothing added to the user's words. The tools are chosen by it.
        """
