"""A skill's reply, which is synthesised speculatively and played only after the skill has run."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial

from voicedesk.cancel import CancelToken
from voicedesk.conversation.deferred_action import DeferredAction
from voicedesk.conversation.events import Timings
from voicedesk.conversation.gate import Gate
from voicedesk.conversation.intents import IntentMatch, SkillResult
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, ReplyObserver, Writer, fixed_text
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.truncation import TruncationReason
from voicedesk.errors import explain

_PREVIEW_TIMEOUT_S = 0.1  # a preview takes a few milliseconds
_Destination = tuple[AudioOutput, ReplyObserver]


class SkillReply:
    """Has a `Reply`'s interface. It starts on the skill's preview, and again if the real result differs."""

    def __init__(
        self,
        intent: IntentMatch,
        consult: Callable[[str], Writer],
        synthesizer: Synthesizer,
        cancel: CancelToken,
    ) -> None:
        self.skill: str | None = intent.skill
        self._only_tells, self._previewed = False, threading.Event()
        self.changed = self.can_undo = self.is_talk = False
        self.cancel = cancel
        self._intent, self._consult, self._synthesizer = intent, consult, synthesizer
        self._began_at = time.monotonic()
        self._lock = threading.Lock()  # a reply that was stopped must never take the speaker
        self._reply: Reply | None = None
        self._final: Gate[_Destination] = Gate()
        threading.Thread(target=self._preview, args=[self._final], name="skill", daemon=True).start()

    def deliver(self, speaker: AudioOutput, observer: ReplyObserver) -> None:
        self._final.open((speaker, observer))

    def stop(self) -> None:
        with self._lock:
            self.cancel.cancel()
            self._final = Gate()  # its queued calls point back here, and would keep the sound in memory
            if self._reply:
                self._reply.stop()

    @property
    def acts(self) -> bool:
        """Whether it may do something besides talking."""
        self._previewed.wait(_PREVIEW_TIMEOUT_S)
        return not self._only_tells

    @property
    def text(self) -> str:
        return self._reply.text if self._reply else ""

    @property
    def spoken(self) -> str:
        return self._reply.spoken if self._reply else ""

    @property
    def cut(self) -> TruncationReason | None:
        return self._reply.cut if self._reply else None

    @property
    def played(self) -> str:
        return self._reply.played if self._reply else ""

    def timings(self, asked_at: float) -> Timings:
        assert self._reply
        return self._reply.timings(asked_at, began_at=self._began_at)

    def _preview(self, final: Gate[_Destination]) -> None:
        expected = None
        with suppress(Exception):  # it is reported if it comes up again when the request is final
            expected = self._intent.preview()
        self._only_tells = bool(expected and expected.only_tells)
        self._previewed.set()
        if expected:
            self._draft(self._writer(expected), expected.rate)
        action = DeferredAction(self._intent.run)
        final.send(lambda to: action.done.add_done_callback(partial(self._play, expected, to)))
        action.start_when_open(final)

    def _play(self, expected: SkillResult | None, to: _Destination, outcome: Future[SkillResult]) -> None:
        try:
            result = outcome.result()
            self.changed, self.can_undo = result.changed, result.can_undo
            self.is_talk = result.is_prompt and not result.is_confined
            if not expected or (result.text, result.rate) != (expected.text, expected.rate):
                self._draft(self._writer(result), result.rate)
        except Exception as error:
            self._draft(fixed_text(explain(error)))
        with self._lock:
            if self._reply and not self.cancel.cancelled:
                self._reply.deliver(*to)

    def _writer(self, result: SkillResult) -> Writer:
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
"""A reply that has been begun, perhaps before its request is final."""
