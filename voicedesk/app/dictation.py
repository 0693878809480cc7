"""Speech that is typed into the program that has the focus. It reaches neither the chat model nor history."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from voicedesk.app.model_manager import ModelManager
from voicedesk.app.typist import Typist
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import Settings
from voicedesk.conversation.buffered_recording import BufferedRecording
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Phase
from voicedesk.conversation.listening import Listening, limit_notice
from voicedesk.conversation.ports import AudioInput
from voicedesk.conversation.state_machine import Ending
from voicedesk.conversation.transcriber import Transcriber
from voicedesk.desktop import system
from voicedesk.engines.common.transcription import unheard_notice
from voicedesk.engines.protocols import Recognizer, Transcript
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.runtime.worker import Worker
from voicedesk.text.dictation import clean_up, for_dictation, pieces_of, warm_rules

MAX_RELOAD_S = 120
_NOT_READY = "Dictation needs the models, which are not ready. Open the window to see why."


class DictationStep(Enum):
    OPENING = auto()
    LISTENING = auto()
    WRITING = auto()
    ENDED = auto()


_PHASES = {DictationStep.LISTENING: Phase.LISTENING, DictationStep.WRITING: Phase.THINKING}


@dataclass(frozen=True)
class Dictating(Event):
    """A dictation's step, with all its words so far. ENDED always arrives, and holds what was typed."""

    step: DictationStep
    text: str = ""


@dataclass(frozen=True)
class NotTyped(Event):
    """Words that were heard and could not be typed, for the user to copy."""

    text: str
    problem: str


class Dictation:
    """Records under a key and types the words. One can be recorded before the last has been typed."""

    def __init__(
        self,
        microphone: AudioInput,
        worker: Worker,
        models: ModelManager,
        conversation: Conversation,
        settings: Callable[[], Settings],
        emit: Callable[[Event], None],
    ) -> None:
        self._microphone, self._worker, self._models = microphone, worker, models
        self._conversation, self._settings, self._emit = conversation, settings, emit
        self._typist = Typist(emit)
        self.last_text = ""
        """The latest dictation, for the user to copy. It is kept in memory only."""
        self._writer = ThreadPoolExecutor(1, "dictation")
        self._cancel = CancelToken()
        self._recording: _Recording | None = None
        self._key_lock, self._is_key_down = threading.RLock(), False

    @property
    def phase(self) -> Phase | None:
        """The phase of the latest dictation, or None between dictations."""
        return (
            _PHASES.get(self._recording.step)
            if self._recording and not self._recording.cancel.cancelled
            else None
        )

    def press(self) -> None:
        with self._key_lock:
            self._is_key_down = True
            if not (self._recording and self._recording.move_key(None)):
                self._begin()

    def release(self) -> None:
        with self._key_lock:
            self._is_key_down = False
            if self._recording:
                self._recording.move_key(time.monotonic())

    def toggle(self) -> None:
        if self._recording and self._recording.is_held:
            self.release()
        else:
            self.press()

    def stop(self) -> None:
        """Throws away whatever has not been typed."""
        self._cancel.cancel()
        self._cancel = CancelToken()

    def close(self) -> None:
        self._cancel.cancel()
        self._writer.shutdown()
        self._typist.close()

    def _press_again(self) -> None:
        with self._key_lock:
            if self._is_key_down:
                self.press()

    def _begin(self) -> None:
        if not self._models.is_available:
            self._emit(Notice(_NOT_READY))
            self._emit(Dictating(DictationStep.ENDED))
            return
        # Over loudspeakers, the moment before the press holds the assistant's own voice.
        pre_roll = self._conversation.phase is not Phase.SPEAKING
        self._conversation.yield_devices()
        self._models.reload()
        if self._recording:
            self._recording.supersede()
        self._recording = _Recording(self._microphone, pre_roll, self._emit, self._press_again, self._cancel)
        self._writer.submit(self._write, self._recording)

    def _write(self, recording: "_Recording") -> None:
        typed, settings = "", self._settings()
        try:
            recording.listen(for_dictation(self._recognizer(recording.cancel), settings), self._worker)
            warm_rules()  # while the user still talks
            typed = self._type(recording, settings)
        except Cancelled:
            pass
        except Exception as error:
            self._keep_untyped(recording.words, explain(error))
        finally:
            recording.close()
        recording.end(typed)

    def _recognizer(self, cancel: CancelToken) -> Recognizer:
        deadline = time.monotonic() + MAX_RELOAD_S
        while not (pipeline := self._models.pipeline):
            if not self._models.is_available or time.monotonic() > deadline:
                raise VoicedeskError(_NOT_READY)
            cancel.sleep(0.02)
        return pipeline.recognizer

    def _type(self, recording: "_Recording", settings: Settings) -> str:
        try:
            # Both while the user still talks, since they may be slow.
            with system.keyboard(recording.cancel) as keyboard:
                focus = system.focus()
                if not (pieces := recording.final_pieces()):
                    return ""
                self._wait_for_next_release(recording.cancel)
                typed = self._typist.write(keyboard, pieces, settings, focus, recording.pressed_at).strip()
        except system.DesktopError as error:
            self._keep_untyped(clean_up(recording.final_pieces(), settings), str(error))
            return ""
        self.last_text = typed or self.last_text
        return typed

    def _keep_untyped(self, text: str, problem: str) -> None:
        self.last_text = text or self.last_text
        self._emit(NotTyped(text, problem) if text else Notice(problem, is_error=True))

    def _wait_for_next_release(self, cancel: CancelToken) -> None:
        """Waits for the dictation key to come up, since its modifiers would make each letter a shortcut."""
        while self._recording and self._recording.is_held:
            cancel.sleep(0.02)
        cancel.check()


class _Recording:
    """One recording. It begins at the press, whether or not there is a recogniser yet."""

    def __init__(
        self,
        microphone: AudioInput,
        pre_roll: bool,
        emit: Callable[[Event], None],
        press_again: Callable[[], None],
        cancel: CancelToken,
    ) -> None:
        self.cancel, self._emit, self._press_again = CancelToken(cancel), emit, press_again
        self._lock = threading.Lock()
        self.step, self.words = DictationStep.OPENING, ""
        self._is_newest, self._is_at_limit = True, False
        self.pressed_at = time.monotonic()
        self._pieces: Future[list[str]] = Future()
        self._listening: Listening | None = None
        emit(Dictating(DictationStep.OPENING))
        self._buffered = BufferedRecording(
            microphone.record(pre_roll=pre_roll), self.audio_flowing, self._buffered_ended
        )

    @property
    def is_held(self) -> bool:
        return self._is_recording and self._buffered.released_at is None

    def move_key(self, released_at: float | None) -> bool:
        """Notes that the key has gone up or down. Returns False if the recording has already ended."""
        with self._lock:
            if self._is_recording:
                self._buffered.released_at = released_at
                if listening := self._listening:
                    listening.released_at = released_at
            return self._is_recording

    def listen(self, recognizer: Recognizer, worker: Worker) -> None:
        transcriber = Transcriber(recognizer.open(live=True), worker, self, self.cancel)
        with self._lock:
            self._listening = Listening(self._buffered, transcriber, self, self.cancel)
            self._listening.released_at = self._buffered.released_at

    def final_pieces(self) -> list[str]:
        with self.cancel.calling(lambda: self.failed(Cancelled())):
            pieces = self._pieces.result()
        self.cancel.check()
        return pieces

    def supersede(self) -> None:
        """Stops reporting its steps, which would hide that the next dictation is recording."""
        with self._lock:
            self._is_newest = False

    def end(self, typed: str) -> None:
        with self._lock:
            if self._is_newest:
                self._emit(Dictating(DictationStep.ENDED, typed))

    def close(self) -> None:
        self.cancel.cancel()
        self._buffered.close()
        self._listening = None  # it holds the recogniser, which may be unloaded

    @property
    def _is_recording(self) -> bool:
        return self.step in (DictationStep.OPENING, DictationStep.LISTENING) and not self.cancel.cancelled

    def _report(self, step: DictationStep) -> None:
        """Moves on to a step, never back, since the recording's thread and the recogniser's both report."""
        with self._lock:
            self.step = max(self.step, step, key=lambda each: each.value)
            if self._is_newest and not self.cancel.cancelled:
                self._emit(Dictating(self.step, self.words))

    def _buffered_ended(self, error: Exception | None) -> None:
        if error:  # what was said before the microphone failed is still typed
            self.microphone_failed(error)
        self.recorded(Ending.CUT if error else Ending.FINISHED)

    # What the listening reports.

    def audio_flowing(self) -> None:
        self._report(DictationStep.LISTENING)

    def voice_stopped(self) -> None:
        pass

    def on_partial(self, text: str, while_current: CancelToken) -> None:
        self.words = text
        self._report(self.step)

    def microphone_failed(self, error: Exception) -> None:
        self._emit(Notice(explain(error), is_error=True))

    def recorded(self, ending: Ending) -> None:
        with self._lock:
            is_held_again = ending is Ending.FINISHED and self.is_held
            self._is_at_limit, self.step = ending is Ending.AT_LIMIT, DictationStep.WRITING
        self._report(DictationStep.WRITING)
        if is_held_again:  # pressed just as the recording closed
            self._press_again()

    def on_transcript(self, transcript: Transcript) -> None:
        if self._is_at_limit:
            self._emit(Notice(limit_notice(transcript.audio_s)))
        if transcript.unheard:
            self._emit(Notice(f"{unheard_notice(transcript.unheard)} It is missing from what is typed."))
        with suppress(InvalidStateError):
            self._pieces.set_result(pieces_of(transcript))

    def failed(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self._pieces.set_exception(error)
