"""Routing a request to a skill or the chat model, and prefilling the model while the user talks."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.claims import forbids_claims, until_claim
from voicedesk.conversation.hands_free.wording import joined
from voicedesk.conversation.intents import IntentMatch, Skills, ToolUse
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.repetition import until_looping
from voicedesk.conversation.reply import Reply, SpeechWriter, Writer
from voicedesk.conversation.skill_reply import Draft, SkillReply
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import (
    ChatModel,
    Message,
    Recognizer,
    Remote,
    SpeechInputModel,
    SpeechOutputModel,
    ToolCaller,
)
from voicedesk.runtime.worker import Priority
from voicedesk.text.languages import with_language_request
from voicedesk.text.normalisation.styles import style_instruction

_log = logging.getLogger(__name__)


@dataclass
class Responder:
    """Starts the replies of a conversation, given its chat model, voice, skills and tools."""

    chat: ChatModel
    synthesizer: Synthesizer
    hears_directly: bool = False
    """Whether a chat model that can hear is given the speech, and not only its transcript."""
    skills: Skills | None = None
    tools: ToolUse | None = None
    _prefilling: CancelToken = field(default_factory=CancelToken)

    @property
    def may_draft(self) -> bool:
        """Whether a reply may be begun speculatively. A remote model is sent only final requests."""
        return not any(isinstance(model, Remote) for model in (self.chat, self.synthesizer.voice))

    @property
    def chat_with_tools(self) -> ChatModel:
        return self.tools.add_tools(self.chat) if self.tools else self.chat

    def prefill(self, memory: Memory, question_so_far: str = "") -> None:
        """Fills the KV cache with the conversation so far, whenever the worker is free."""
        self.stop_prefill()
        self._prefilling = cancel = CancelToken()
        steps = self.prefill_steps(memory, question_so_far, cancel)
        self.synthesizer.worker.submit(Priority.BACKGROUND, steps, cancel, _log.error)

    def stop_prefill(self) -> None:
        self._prefilling.cancel()

    def prefill_steps(self, memory: Memory, question_so_far: str, cancel: CancelToken) -> Iterator[None]:
        known = "" if self._max_speech_s else question_so_far  # the speech will stand in its place
        steps = self.chat_with_tools.prefill(self._messages(memory, known), cancel)
        return chain(steps, self.tools.warm(self.chat)) if self.tools else steps

    def reply(
        self, memory: Memory, question: str, speech: Samples | None, cancel: CancelToken, added: str = ""
    ) -> Draft:
        """Starts a skill's reply if one understands the request, and otherwise the chat model's.

        `added` is what was said after a second press, if it could be a command by itself.
        """
        self.stop_prefill()
        if self.tools and self.tools.is_approval_answer(question):
            writer = self.tools.answer_approval(self.chat, question, spoken=speech is not None)
            return Reply(writer, self.synthesizer, cancel)
        intent = self._intent_in(memory, question, added)
        if intent and not self._is_for_tools(intent, memory, question):
            return SkillReply(
                intent, lambda prompt: self.prompt_writer(memory, prompt, question), self.synthesizer, cancel
            )
        return Reply(self.writer(memory, question, speech), self.synthesizer, cancel)

    def may_use_tools(self, memory: Memory, question: str) -> bool:
        """Whether MCP servers' tools could change the reply. If not, none needs to be running."""
        if not isinstance(self.chat, ToolCaller):
            return False
        intent = self._intent(memory, question)
        return (
            not intent or intent.declines or intent.is_unsure or self._is_for_tools(intent, memory, question)
        )

    def writer(self, memory: Memory, question: str, speech: Samples | None = None) -> Writer:
        """Returns the writer of the chat model's reply."""
        # What is recalled goes last, so that the prefilled prefix still holds.
        recalled = self.skills.recall(question) if self.skills else ""
        messages = self._messages(memory, f"{question}\n\n{recalled}" if recalled else question)
        if speech is not None and self._max_speech_s and not (recalled or self.speech_input_problem(speech)):
            messages[-1] = replace(messages[-1], audio=speech)
        return self._writer(messages, question, memory.turns, said=memory.messages_for(question))

    def prompt_writer(self, memory: Memory, prompt: str, question: str) -> Writer:
        """Returns the writer for the prompt that a skill made of a question.

        The prompt holds text that is not the user's own, so it gets no tools, and does not set the language.
        """
        messages = self._messages(Memory(memory.system_prompt), prompt)
        return self._writer(messages, question, memory.turns, said=None)

    def speech_input_problem(self, speech: Samples) -> str | None:
        """Returns why this speech goes by transcript, if the chat model was to hear it and cannot."""
        if not 0 < self._max_speech_s < len(speech) / SPEECH_RATE_HZ:
            return None
        return (
            f"The chat model hears at most {self._max_speech_s:.0f} seconds, "
            "so it was given the transcript of this question."
        )

    @property
    def _max_speech_s(self) -> float:
        return (
            self.chat.max_speech_s if self.hears_directly and isinstance(self.chat, SpeechInputModel) else 0
        )

    def _intent_in(self, memory: Memory, question: str, added: str) -> IntentMatch | None:
        """Matches a continued request as a whole, unless its end is a command that would be lost in it."""
        whole, alone = self._intent(memory, question), self._intent(memory, added)
        if alone and not (whole and (result := alone.preview()) and result.text and result.only_tells):
            return alone
        start = memory.cut_off_request
        return whole or (self._intent(memory, joined(start, question)) if start else None)

    def _intent(self, memory: Memory, request: str) -> IntentMatch | None:
        return self.skills.match(request, memory.texts, memory.unspoken) if self.skills and request else None

    def _is_for_tools(self, intent: IntentMatch, memory: Memory, question: str) -> bool:
        if not self.tools:
            return False
        said = memory.messages_for(question)
        if intent.defers and self.tools.offers_skills(self.chat, said):
            return True
        return (intent.declines or intent.is_unsure) and self.tools.offers_other_tools(self.chat, said)

    def _writer(
        self, messages: list[Message], question: str, seed: int, said: list[Message] | None
    ) -> Writer:
        """`said` is the conversation in the user's own words. Without it, no tools are offered."""
        chat = self.chat
        if isinstance(chat, SpeechOutputModel) and id(chat) == id(self.synthesizer.voice):
            checked = until_claim if forbids_claims(question, has_other_tools=False) else iter
            return SpeechWriter(
                lambda cancel: checked(until_looping(chat.reply_aloud(messages, seed=seed, cancel=cancel)))
            )
        messages, language = with_language_request(messages, question)
        if self.tools and said:
            write = self.tools.writer(chat, messages, said, seed)
            return lambda cancel: chain([language], write(cancel))
        return lambda cancel: chain([language], until_looping(chat.reply(messages, seed=seed, cancel=cancel)))

    def _messages(self, memory: Memory, question: str) -> list[Message]:
        tags = self.synthesizer.style_tags
        messages = memory.messages_for(question, style_instruction(tags) if tags else "")
        return self.tools.with_past_calls(self.chat, messages) if self.tools else messages


@dataclass(kw_only=True)
class Stages(Responder):
    """The recogniser, the chat model and the voice, as a `Conversation` runs them."""

    recognizer: Recognizer
