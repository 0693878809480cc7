"""The models that every turn runs on, and how a question is put to them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.reply import Aloud, Reply, Writer
from voicedesk.conversation.speakable.styles import invitation
from voicedesk.engines.protocols import ChatModel, HearingModel, Message, Recognizer, SpeakingModel
from voicedesk.runtime.worker import Priority

_log = logging.getLogger(__name__)


@dataclass
class Answerer:
    chat: ChatModel
    narrator: Narrator
    hears_directly: bool = False
    """Whether a chat model that can hear is given the speech, and not only its transcript."""
    _preparing: CancelToken = field(default_factory=CancelToken)

    def prepare(self, memory: Memory, question_so_far: str = "") -> None:
        """Has the chat model read ahead whenever the worker is free."""
        self._preparing.cancel()
        self._preparing = cancel = CancelToken()
        steps = self.read_ahead(memory, question_so_far, cancel)
        self.narrator.worker.submit(Priority.BACKGROUND, steps, cancel, _log.error)

    def read_ahead(self, memory: Memory, question_so_far: str, cancel: CancelToken) -> Iterator[None]:
        known = "" if self._longest_speech_s else question_so_far  # the speech will stand in its place
        return self.chat.prepare(self._messages(memory, known), cancel)

    def reply(self, memory: Memory, question: str, speech: Samples | None, cancel: CancelToken) -> Reply:
        self._preparing.cancel()
        return Reply(self.writer(memory, question, speech), self.narrator, cancel)

    def writer(self, memory: Memory, question: str, speech: Samples | None = None) -> Writer:
        chat, messages, seed = self.chat, self._messages(memory, question), memory.turns
        if speech is not None and self._longest_speech_s and not self.hearing_problem(speech):
            messages[-1] = replace(messages[-1], audio=speech)
        if isinstance(chat, SpeakingModel) and id(chat) == id(self.narrator.voice):
            return Aloud(lambda cancel: chat.reply_aloud(messages, seed=seed, cancel=cancel))
        return lambda cancel: chat.reply(messages, seed=seed, cancel=cancel)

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

    def _messages(self, memory: Memory, question: str) -> list[Message]:
        tags = self.narrator.style_tags
        return memory.asking(question, invitation(tags) if tags else "")


@dataclass(kw_only=True)
class Stages(Answerer):
    recognizer: Recognizer
