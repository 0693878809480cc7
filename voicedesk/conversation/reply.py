"""One attempt at a reply: text as it is written, phrase by phrase to the voice."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from voicedesk.cancel import CancelToken
from voicedesk.conversation.deferred_action import DeferredAction
from voicedesk.conversation.events import Timings
from voicedesk.conversation.gate import Gate
from voicedesk.conversation.pace import Pace, TokenClock
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.synthesis import SpeechStream, Synthesizer
from voicedesk.engines.common.truncation import Truncated, TruncationReason
from voicedesk.engines.protocols import AudioChunk
from voicedesk.runtime.worker import Priority
from voicedesk.text.languages import ReplyPhraser
from voicedesk.text.languages.prompting import ExpectedLanguage
from voicedesk.text.normalisation import Phrase, ThoughtFilter
from voicedesk.text.normalisation.styles import StyleTagFilter

Writer = Callable[[CancelToken], Iterable[object]]
"""Yields a reply's text piece by piece, on the inference worker. It may also yield a `DeferredAction`."""


@dataclass(frozen=True)
class SpeechWriter:
    """A writer that yields the sound as well as the text, for a model that speaks for itself."""

    write: Writer

    def __call__(self, cancel: CancelToken) -> Iterable[object]:
        return self.write(cancel)


class Confirmation(str):
    """Text from a skill or a tool that has changed something. No chat model can produce one."""

    can_undo: bool

    def __new__(cls, text: str, *, can_undo: bool) -> Self:
        confirmation = super().__new__(cls, text)
        confirmation.can_undo = can_undo
        return confirmation


def fixed_text(text: str) -> Writer:
    """Returns the writer of a finished text, in steps that keep the worker free for the voice."""
    starts = range(0, len(text), _CHARACTERS_PER_STEP)
    return lambda cancel: (text[start : start + _CHARACTERS_PER_STEP] for start in starts)


_CHARACTERS_PER_STEP = 200
_THROTTLE_S = 0.3
_MAX_AHEAD_S = 120  # keeps a long text's sound from piling up in memory


class ReplyObserver(Protocol):
    """Receives a reply's progress, on any thread, and only once the reply has been delivered."""

    def wrote(self, text: str) -> None: ...

    def wrote_all(self) -> None:
        """No more text will come. The reply's `cut` says whether it stops short."""

    def sounded(self) -> None: ...

    def finished(self, error: Exception | None) -> None:
        """All that could be written has been, and all that could be played."""


class Reply:
    """Writes and synthesises at once, but shows and plays nothing until `deliver`, so it can speculate."""

    def __init__(self, writer: Writer, synthesizer: Synthesizer, cancel: CancelToken) -> None:
        self.text = ""
        self.skill: str | None = None
        self.cut: TruncationReason | None = None
        """Why the text stops short of its end, if it does."""
        self.acts = False
        """Whether it does something besides talking."""
        self.changed = self.can_undo = False
        self.cancel = cancel
        self._synthesizer = synthesizer
        self._speech_stream = SpeechStream(synthesizer, CancelToken(cancel))
        self._observer: Gate[ReplyObserver] = Gate()
        self._lock = threading.Lock()
        self._unfinished = {"writing", "sound"}
        self._error: Exception | None = None
        self._began_at = time.monotonic()
        self._phrased_at: float | None = None
        self._sounded_at: float | None = None
        self._styles = StyleTagFilter(synthesizer.style_tags)
        self._has_own_sound = isinstance(writer, SpeechWriter)
        self._submit(self._write_with_sound(writer) if self._has_own_sound else self._write(writer))

    def deliver(self, speaker: AudioOutput, observer: ReplyObserver) -> None:
        """Marks the request as final: text, sound and deferred actions now go ahead."""
        self._speech_stream.play_on(speaker.play(self._sound_started, self._end_sound))
        self._observer.open(observer)

    def stop(self) -> None:
        self._speech_stream.stop()
        self.cancel.cancel()

    @property
    def is_talk(self) -> bool:
        """Whether the chat model should remember it. It must not imitate a skill's words."""
        return not self.skill

    @property
    def spoken(self) -> str:
        """The text that the voice was given."""
        return (
            self.text
            if self._has_own_sound
            else " ".join(phrase.text for phrase in self._speech_stream.phrases)
        )

    @property
    def played(self) -> str:
        """The start of `text` that has been played."""
        if self._has_own_sound:
            ends = [word.end() for word in re.finditer(r"\S+", self.text)]
        else:
            ends = [end for phrase in self._speech_stream.phrases for end in phrase.written_ends]
        return self.text[: max(ends[: self._speech_stream.played_words], default=0)]

    def timings(self, asked_at: float, began_at: float | None = None) -> Timings:
        """Returns the wait since `asked_at`, by stage. Work that was done before then counts as 0."""
        now = time.monotonic()
        asr, phrased, wait = (
            round(1000 * max(0.0, (moment or now) - asked_at))
            for moment in (began_at or self._began_at, self._phrased_at, self._sounded_at)
        )
        return Timings(asr=asr, llm=phrased - asr, tts=wait - phrased, wait=wait)

    def _submit(self, steps: Iterator[object]) -> None:
        def until_action() -> Iterator[None]:
            for step in steps:
                if isinstance(step, DeferredAction):
                    self._defer(step, steps)
                    return
                yield

        self._synthesizer.worker.submit(Priority.CHAT, until_action(), self.cancel, self._end_writing)

    def _defer(self, deferred: DeferredAction[object], steps: Iterator[object]) -> None:
        self.skill, self.acts = deferred.skill or self.skill, True
        deferred.done.add_done_callback(lambda _: self._submit(steps))
        deferred.start_when_open(self._observer)

    def _write(self, writer: Writer) -> Iterator[object]:
        thoughts, phraser = ThoughtFilter(), ReplyPhraser(self._synthesizer.voice.min_words)
        pace = Pace()  # a finished text needs no head start
        clock = TokenClock(pace)

        def flush() -> None:
            self._say([*phraser.push(self._show(thoughts.flush(), last=True)), *phraser.flush()])

        for piece in writer(self.cancel):
            if isinstance(piece, Truncated):
                self.cut = piece.reason
                flush()  # now, since an error may follow
            elif isinstance(piece, Confirmation):
                self.changed, self.can_undo = True, self.can_undo or piece.can_undo
            elif isinstance(piece, str):
                clock.tick(piece)
                head_start_s = pace.head_start_s * self._synthesizer.voice_options.rate
                phrases = phraser.push(self._show(thoughts.push(piece)), head_start_s)
                self._say(phrases or self._early_phrase(phraser, pace))
            elif isinstance(piece, DeferredAction):
                clock.restart()
                yield piece
            elif isinstance(piece, ExpectedLanguage):  # a chat model follows
                phraser.expect(piece)
                clock = TokenClock(pace := self._synthesizer.pace)
            yield from self._throttle()
        flush()
        self._end_writing(None)

    def _write_with_sound(self, writer: Writer) -> Iterator[None]:
        work_s, began = 0.0, time.monotonic()
        for piece in writer(self.cancel):
            work_s += time.monotonic() - began
            if isinstance(piece, AudioChunk):
                self._phrased_at = self._phrased_at or began
                ended = self.text.split()[piece.words.start : piece.words.stop] if piece.words else []
                ends_sentence = any(word[-1] in ".!?" for word in ended)
                self._speech_stream.relay(piece, work_s, self._end_sound, ends_sentence=ends_sentence)
                work_s = 0.0
            elif isinstance(piece, Truncated):
                self.cut = piece.reason
            elif isinstance(piece, str):
                self._show(piece)
            yield from self._throttle()
            began = time.monotonic()
        self._end_writing(None)

    def _throttle(self) -> Iterator[None]:
        """Ends a step, and holds the writer back while too much sound is waiting to be played."""
        yield
        while self._speech_stream.ahead_s > _MAX_AHEAD_S:
            self.cancel.sleep(_THROTTLE_S)
            yield

    def _early_phrase(self, phraser: ReplyPhraser, pace: Pace) -> list[Phrase]:
        """Cuts off part of a sentence, if the speaker is about to run dry."""
        speaks_fast = self._synthesizer.voice.min_words == 1 and not self._synthesizer.pace.is_slow
        if not speaks_fast or self._speech_stream.ahead_s >= pace.low_buffer_s:
            return []
        in_mid_sentence = any(not phrase.ends_sentence for phrase in self._speech_stream.phrases[-1:])
        phrase = phraser.cut_early(urgent=in_mid_sentence)
        return [phrase] if phrase else []

    def _show(self, piece: str, *, last: bool = False) -> str:
        if text := self._styles.push(piece, last=last):
            self.text += text
            self._observer.send(lambda observer: observer.wrote(text))
        return text

    def _say(self, phrases: list[Phrase]) -> None:
        for phrase in phrases:
            self._phrased_at = self._phrased_at or time.monotonic()
            self._speech_stream.say(self._styles.restore(phrase), self._end_sound)

    def _sound_started(self) -> None:
        self._sounded_at = time.monotonic()
        self._observer.send(lambda observer: observer.sounded())

    def _end_writing(self, error: Exception | None) -> None:
        self._speech_stream.finish(self._end_sound)
        if not error or self.cut:
            self._observer.send(lambda observer: observer.wrote_all())
        self._end("writing", error)

    def _end_sound(self, error: Exception | None) -> None:
        if error:  # the writing goes on, so that the reply can still be read
            self._speech_stream.stop()
        self._end("sound", error)

    def _end(self, part: str, error: Exception | None) -> None:
        with self._lock:
            self._error = self._error or error
            was_last = self._unfinished == {part}
            self._unfinished.discard(part)
        if was_last:
            self._observer.send(lambda observer: observer.finished(self._error))
