"""The models that every turn runs on, and how a question is put to them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.errands import Draft, Errand, ErrandReply, Skills, ToolUse
from voicedesk.conversation.languages import in_their_language
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.overhearing.wording import joined
from voicedesk.conversation.reply import Aloud, Reply, Writer
from voicedesk.conversation.speakable.styles import invitation
from voicedesk.engines.protocols import (
    ChatModel,
    HearingModel,
    Message,
    Recognizer,
    Remote,
    SpeakingModel,
    ToolCaller,
)
from voicedesk.runtime.worker import Priority

_log = logging.getLogger(__name__)


@dataclass
class Answerer:
    chat: ChatModel
    narrator: Narrator
    hears_directly: bool = False
    """Whether a chat model that can hear is given the speech, and not only its transcript."""
    skills: Skills | None = None
    tools: ToolUse | None = None
    _preparing: CancelToken = field(default_factory=CancelToken)

    @property
    def may_draft(self) -> bool:
        """Another program is given nothing before the request is final."""
        return not any(isinstance(model, Remote) for model in (self.chat, self.narrator.voice))

    @property
    def equipped_chat(self) -> ChatModel:
        return self.tools.equip(self.chat) if self.tools else self.chat

    def prepare(self, memory: Memory, question_so_far: str = "") -> None:
        """Has the chat model read ahead whenever the worker is free."""
        self.stop_preparing()
        self._preparing = cancel = CancelToken()
        steps = self.read_ahead(memory, question_so_far, cancel)
        self.narrator.worker.submit(Priority.BACKGROUND, steps, cancel, _log.error)

    def stop_preparing(self) -> None:
        self._preparing.cancel()

    def read_ahead(self, memory: Memory, question_so_far: str, cancel: CancelToken) -> Iterator[None]:
        known = "" if self._longest_speech_s else question_so_far  # the speech will stand in its place
        return self.equipped_chat.prepare(self._messages(memory, known), cancel)

    def reply(
        self, memory: Memory, question: str, speech: Samples | None, cancel: CancelToken, added: str = ""
    ) -> Draft:
        """A skill's, if the grammar knows the request, and otherwise the chat model's.

        `added` is the end of `question`, if that may be a request of its own.
        """
        self.stop_preparing()
        if self.tools and self.tools.awaits(question):
            settling = self.tools.settle(self.chat, question, spoken=speech is not None)
            return Reply(settling, self.narrator, cancel)
        errand = self._errand_in(memory, question, added)
        if errand and not self._is_for_tools(errand):
            return ErrandReply(errand, lambda prompt: self._consulting(memory, prompt), self.narrator, cancel)
        return Reply(self.writer(memory, question, speech), self.narrator, cancel)

    def may_use_tools(self, memory: Memory, question: str) -> bool:
        """Whether MCP servers' tools could change the reply. If not, none needs to be running."""
        if not isinstance(self.chat, ToolCaller):
            return False
        errand = self._errand(memory, question)
        return not errand or errand.declines or self._is_for_tools(errand)

    def writer(self, memory: Memory, question: str, speech: Samples | None = None) -> Writer:
        # What is recalled goes last, so that all that was read ahead still holds.
        recalled = self.skills.recall(question) if self.skills else ""
        messages = self._messages(memory, f"{question}\n\n{recalled}" if recalled else question)
        if speech is not None and self._longest_speech_s and not (recalled or self.hearing_problem(speech)):
            messages[-1] = replace(messages[-1], audio=speech)
        return self._writer(messages, question, memory.turns, self.tools)

    def hearing_problem(self, speech: Samples) -> str | None:
        """Why this speech goes by transcript, although the chat model was to hear it."""
        if not 0 < self._longest_speech_s < len(speech) / SPEECH_RATE_HZ:
            return None
        return (
            f"The chat model hears at most {self._longest_speech_s:.0f} seconds, "
            "so it was given the transcript of this question."
        )

    @property
    def _longest_speech_s(self) -> float:
        return (
            self.chat.longest_speech_s if self.hears_directly and isinstance(self.chat, HearingModel) else 0
        )

    def _errand_in(self, memory: Memory, question: str, added: str) -> Errand | None:
        """Joined words are one request, unless the added ones are a command that would be lost in it."""
        whole, alone = self._errand(memory, question), self._errand(memory, added)
        if alone and not (whole and (result := alone.preview()) and result.text and result.only_tells):
            return alone
        start = memory.partial_request
        return whole or (self._errand(memory, joined(start, question)) if start else None)

    def _errand(self, memory: Memory, request: str) -> Errand | None:
        return self.skills.match(request, memory.texts) if self.skills and request else None

    def _is_for_tools(self, errand: Errand) -> bool:
        if not self.tools:
            return False
        if errand.defers and self.tools.reaches_skills(self.chat):
            return True
        return errand.declines and self.tools.reaches_beyond_skills(self.chat)

    def _consulting(self, memory: Memory, prompt: str) -> Writer:
        """Without tools, since the prompt holds text that is not the user's own."""
        messages = self._messages(Memory(memory.system_prompt), prompt)
        return self._writer(messages, prompt, memory.turns, tools=None)

    def _writer(self, messages: list[Message], question: str, seed: int, tools: ToolUse | None) -> Writer:
        chat = self.chat
        if isinstance(chat, SpeakingModel) and id(chat) == id(self.narrator.voice):
            return Aloud(lambda cancel: chat.reply_aloud(messages, seed=seed, cancel=cancel))
        messages, language = in_their_language(messages, question)
        if tools:
            write = tools.writer(chat, messages, seed)
            return lambda cancel: chain([language], write(cancel))
        return lambda cancel: chain([language], chat.reply(messages, seed=seed, cancel=cancel))

    def _messages(self, memory: Memory, question: str) -> list[Message]:
        tags = self.narrator.style_tags
        return memory.asking(question, invitation(tags) if tags else "")


@dataclass(kw_only=True)
class Stages(Answerer):
    recognizer: Recognizer
