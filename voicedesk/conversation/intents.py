"""Requests that are carried out, and not only talked about. `voicedesk.skills` provides them."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from voicedesk.cancel import CancelToken
from voicedesk.conversation.events import Timings
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, ReplyObserver, Writer, fixed_text
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.truncation import CutReason
from voicedesk.engines.protocols import ChatModel, Message
from voicedesk.errors import explain

_PREVIEW_S = 0.1  # one takes a few milliseconds


class Result(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def is_prompt(self) -> bool:
        """Whether the text is put to the chat model, whose answer is then the reply."""

    @property
    def rate(self) -> float | None:
        """A speaking rate that holds from this reply on."""

    @property
    def only_tells(self) -> bool:
        """Whether it changes nothing and asks nothing, so that its request can be taken back."""


class IntentMatch(Protocol):
    @property
    def skill(self) -> str: ...

    @property
    def defers(self) -> bool:
        """Whether it is only partly understood, so that a model with tools would do better."""

    @property
    def declines(self) -> bool:
        """Whether it only says what cannot be done."""

    def preview(self) -> Result | None:
        """What `run` is likely to give, if that can be told without doing anything."""

    def run(self) -> Result: ...


class Skills(Protocol):
    """Both methods are quick and do nothing, since the question may be a guess."""

    def match(self, question: str, earlier: Sequence[str]) -> IntentMatch | None:
        """`earlier` is the conversation so far: questions and replies in turn."""

    def recall(self, question: str) -> str:
        """What the chat model should be told along with this question, if anything."""


class ToolUse(Protocol):
    """Stands between a turn and a chat model that may call tools."""

    def awaits(self, question: str) -> bool:
        """Whether this answers something that it asked, and so is not for a skill."""

    def settle(self, chat: ChatModel, answer: str, *, spoken: bool) -> Writer:
        """Takes that answer."""

    def reaches_skills(self, chat: ChatModel) -> bool:
        """Whether the model has the skills as tools."""

    def reaches_beyond_skills(self, chat: ChatModel) -> bool:
        """Whether the model has other programs' tools, and so may do what the skills decline."""

    def add_tools(self, chat: ChatModel) -> ChatModel:
        """The model with its tools, which open its prompt."""

    def writer(self, chat: ChatModel, messages: Sequence[Message], seed: int) -> Writer: ...


class SkillReply:
    """As a `Reply`. Its words are voiced ahead, but sound only after the errand has borne them out."""

    def __init__(
        self,
        intent: IntentMatch,
        consult: Callable[[str], Writer],
        synthesizer: Synthesizer,
        cancel: CancelToken,
    ) -> None:
        self.skill: str | None = intent.skill
        self._only_tells, self._previewed = False, threading.Event()
        self.cancel = cancel
        self._intent, self._consult, self._synthesizer = intent, consult, synthesizer
        self._began_at = time.monotonic()
        self._lock = threading.Lock()  # a reply that was stopped must never take the speaker
        self._reply: Reply | None = None
        self._audience: tuple[AudioOutput, ReplyObserver] | None = None
        self._decided = threading.Event()
        threading.Thread(target=self._carry_out, name="skill", daemon=True).start()

    def deliver(self, speaker: AudioOutput, observer: ReplyObserver) -> None:
        self._audience = speaker, observer
        self._decided.set()

    def stop(self) -> None:
        with self._lock:
            self.cancel.cancel()
            if self._reply:
                self._reply.stop()

    @property
    def acts(self) -> bool:
        """Whether it may do something besides talking."""
        self._previewed.wait(_PREVIEW_S)
        return not self._only_tells

    @property
    def text(self) -> str:
        return self._reply.text if self._reply else ""

    @property
    def spoken(self) -> str:
        return self._reply.spoken if self._reply else ""

    @property
    def cut(self) -> CutReason | None:
        return self._reply.cut if self._reply else None

    @property
    def heard(self) -> str:
        return self._reply.heard if self._reply else ""

    def timings(self, asked_at: float) -> Timings:
        assert self._reply
        return self._reply.timings(asked_at, began_at=self._began_at)

    def _carry_out(self) -> None:
        expected = None
        with suppress(Exception):  # it is reported if it comes up again when the request is final
            expected = self._intent.preview()
        self._only_tells = bool(expected and expected.only_tells)
        self._previewed.set()
        if expected:
            self._draft(self._writer(expected), expected.rate)
        with self.cancel.calling(self._decided.set):
            self._decided.wait()
        audience, self._audience = self._audience, None
        if audience is None:
            return
        try:
            if (result := self._intent.run()) != expected:
                self._draft(self._writer(result), result.rate)
        except Exception as error:
            self._draft(fixed_text(explain(error)))
        with self._lock:
            if self._reply and not self.cancel.cancelled:
                self._reply.deliver(*audience)

    def _writer(self, result: Result) -> Writer:
        return self._consult(result.text) if result.is_prompt else fixed_text(result.text)

    def _draft(self, writer: Writer, rate: float | None = None) -> None:
        voice_options = self._synthesizer.voice_options
        synthesizer = replace(
            self._synthesizer, voice_options=replace(voice_options, rate=rate or voice_options.rate)
        )
        with self._lock:
            if self._reply:
                self._reply.stop()
            self._reply = Reply(writer, synthesizer, CancelToken(self.cancel))


Draft = Reply | SkillReply
