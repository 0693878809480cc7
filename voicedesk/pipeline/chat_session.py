"""One conversation for a caller that waits for each reply: the Python API, `ask` and `chat`."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.conversation.blocking import run_on_worker, stream_reply
from voicedesk.conversation.conversation import length_problem
from voicedesk.conversation.events import Timings
from voicedesk.conversation.memory import Exchange, Memory
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.responder import Responder
from voicedesk.conversation.skill_reply import Draft
from voicedesk.engines.common.truncation import NO_ANSWER, TruncationReason, truncation_notice
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.events import Event, Notice
from voicedesk.models.catalogue import Model, Role
from voicedesk.runtime.worker import Priority
from voicedesk.skills.encoder import InstalledEncoder
from voicedesk.skills.skill import World
from voicedesk.skills.skillset import Skillset
from voicedesk.tools.mcp_config import server_names
from voicedesk.tools.registry import ToolRegistry


@dataclass(frozen=True)
class Response:
    """The outcome of one request."""

    reply: str
    skill: str | None = None
    """The skill that answered, or None if the chat model did."""
    cut: TruncationReason | None = None
    """Why the reply stops short of its end, if it does."""
    spoken: str = ""
    """The reply after text normalisation, as the voice was given it."""
    timings: Timings = Timings(asr=0, llm=0, tts=0, wait=0)  # noqa: RUF009 (it is immutable)
    ends_conversation: bool = False
    """Whether the request asked for a new conversation."""
    changed: bool = False
    """Whether the turn changed anything, inside voicedesk or outside."""


class IncompleteReplyError(VoicedeskError):
    """The chat model failed part of the way through a reply. `response` holds what it had written."""

    def __init__(self, message: str, response: Response) -> None:
        super().__init__(message)
        self.response = response


class SilentVoice:
    """A voice that makes no sound, for replies that are wanted only as text."""

    min_words = 1

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> "SilentVoice":
        return self

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        return iter(())


class ChatSession:
    """A conversation's memory, skills and tools. Skills may change `settings`, which are then saved."""

    def __init__(self, settings: Settings, emit: Callable[[Event], None]) -> None:
        def notify(text: str) -> None:
            emit(Notice(text))

        self.settings, self._emit = settings, emit
        self.models: Mapping[Role, Model] = {}
        """Those that answer, or that would for a role that is not loaded."""
        world = World(lambda: self.settings, self._change_settings, start_afresh=self._end_conversation)
        world.models, world.tool_servers = lambda: self.models, server_names
        self.skills = Skillset(world, notify, InstalledEncoder(notify))
        self.tools = ToolRegistry(
            self.skills.tools, emit, lambda: self.settings.skill_tools, self.skills.load_classifier
        )
        self._memory = Memory(settings.system_prompt)
        self._lock, self._is_answering = threading.RLock(), False
        self._has_prefilled = self._has_connected = self._is_ending = False

    def ask(
        self,
        responder: Responder,
        question: str,
        speech: Samples | None,
        speaker: AudioOutput,
        on_text: Callable[[str], object],
        cancel: CancelToken,
    ) -> Response:
        """Answers one request, and adds it to the conversation. Other threads wait their turn."""
        question = checked_question(question)
        if speech is not None and (problem := responder.speech_input_problem(speech)):
            self._emit(Notice(problem))
        with self._one_at_a_time():
            if not self.tools.is_approval_answer(question):
                self.tools.approvals.withdraw()
            self._start_up(responder, question, cancel)
            asked_at, self._is_ending = time.monotonic(), False
            draft = responder.reply(self._memory, question, speech, cancel)
            try:
                for piece in stream_reply(draft, speaker):
                    on_text(str(piece))
            except VoicedeskError as error:
                if draft.cut == "error" and draft.text:
                    raise IncompleteReplyError(str(error), self._response(draft, asked_at)) from error
                raise
            if not (draft.text.strip() or draft.skill):
                raise VoicedeskError(truncation_notice(draft.cut) if draft.cut else NO_ANSWER)
            if self._is_ending:
                self._memory.clear()
            elif draft.text:
                self._memory.add(
                    Exchange(question, draft.text, is_talk=draft.is_talk), responder.chat_with_tools
                )
            return self._response(draft, asked_at)

    def dry_run(self, question: str) -> Response | None:
        """Returns what a skill would answer to a request by itself, or None if it is for the chat model."""
        intent = self.skills.match(checked_question(question))
        return Response(intent.dry_run(), intent.skill) if intent else None

    def close(self) -> None:
        self.tools.close()

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        with self._lock:
            if self._is_answering:
                raise UsageError("`ask` cannot be called from `on_text`. Wait for the reply to end.")
            self._is_answering = True
            try:
                yield
            finally:
                self._is_answering = False

    def _start_up(self, responder: Responder, question: str, cancel: CancelToken) -> None:
        """Starts the MCP servers once a request may need them, and prefills the system prompt once."""
        if not self._has_connected and responder.may_use_tools(self._memory, question):
            self._has_connected = True
            self.tools.connect()
            self.tools.wait_unless_slow()
        if not self._has_prefilled:
            self._has_prefilled = True
            self.skills.load()
            steps = responder.prefill_steps(self._memory, "", cancel)
            run_on_worker(responder.synthesizer.worker, Priority.CHAT, steps, cancel)

    def _response(self, draft: Draft, asked_at: float) -> Response:
        timings = draft.timings(asked_at)
        return Response(
            draft.text, draft.skill, draft.cut, draft.spoken, timings, self._is_ending, draft.changed
        )

    def _change_settings(self, **changes: Any) -> None:
        SettingsStore().update(**changes)
        self.settings = replace(self.settings, **changes)

    def _end_conversation(self, announcement: str) -> None:
        self._is_ending = True


def checked_question(text: str) -> str:
    """Returns a request without the space around it. Raises if it is empty or too long."""
    if not isinstance(text, str):
        raise UsageError(f"A request must be a string, and not {type(text).__name__}.")
    text = text.strip()
    if problem := length_problem(text) if text else "The question is empty. Give one, in quotes.":
        raise VoicedeskError(problem)
    return text
