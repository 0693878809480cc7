"""One push-to-talk recording: feeding the recogniser, and deciding when to stop."""

import threading
import time
from typing import Protocol

from voicedesk.audio import Samples
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.ports import Recording
from voicedesk.conversation.state_machine import Ending
from voicedesk.conversation.transcriber import TextObserver, Transcriber
from voicedesk.desktop.gesture import REPEAT_GAP_S
from voicedesk.engines.protocols import Transcript
from voicedesk.errors import VoicedeskError

MAX_RECORDING_S = 300
"""Past this, a recording ends at the first real pause, so that a stuck key does not leave it open."""
MAX_UNBROKEN_RECORDING_S = 900
MAX_TAIL_S = 0.5  # for a key that comes up in mid-word
POLL_S = 0.01

_PAUSE_AT_LIMIT_S = 3.0
_MIN_END_SILENCE_S = 0.1  # longer than the silence inside a word


class ListeningObserver(TextObserver, Protocol):
    """Receives a recording's progress, on the listening thread and on the worker."""

    def audio_flowing(self) -> None: ...

    def microphone_failed(self, error: VoicedeskError) -> None:
        """Reports the device's failure. The audio recorded until then is still recognised."""

    def recorded(self, ending: Ending) -> None: ...

    def on_transcript(self, transcript: Transcript) -> None: ...


class Listening:
    """Feeds a recording to a transcriber, on its own thread, until the key is up and the voice has stopped.

    `earlier` is a listening that was cut, and whose recognition stream this one continues.
    """

    def __init__(
        self,
        recording: Recording,
        transcriber: Transcriber,
        observer: ListeningObserver,
        cancel: CancelToken,
        earlier: "Listening | None" = None,
    ) -> None:
        self.transcriber = transcriber
        self.released_at: float | None = None
        """The `time.monotonic` time at which the key came up, or None while it is down."""
        self.ended_at = 0.0
        """The `time.monotonic` time at which the user's wait began."""
        self._recording, self._stream = recording, transcriber.stream
        self._observer, self._cancel, self._earlier = observer, cancel, earlier
        self._is_cut = self._is_flowing = False
        self._reads_since_release = 0
        self._feeding_done = threading.Event()
        self._limit_from_s = 0.0
        threading.Thread(target=self._run, name="listening", daemon=True).start()

    @property
    def speech(self) -> Samples:
        """The audio that the latest recognition pass covers."""
        return self.transcriber.speech

    def end_recording(self) -> None:
        """Stops recording, and reports the transcript of the audio so far."""
        self._is_cut = True

    def _run(self) -> None:
        try:
            ending = self._record()
            self.ended_at = self.released_at or time.monotonic()
            self._observer.recorded(ending)
            self._observer.on_transcript(self.transcriber.final())
        except Cancelled:
            pass
        except Exception as error:
            self._observer.failed(error)

    def _record(self) -> Ending:
        try:
            if self._earlier:
                self._earlier._feeding_done.wait()
                self._limit_from_s = self._earlier._limit_from_s  # a late repeat must not put the limit off
                self._earlier = None  # a key that repeats late would make a chain of them
            while not (ending := self._ending()):
                self._feed(self._read(POLL_S), ending=self.released_at is not None)
            self._feed(self._read(0), ending=True)  # the audio that arrived during the last feed
            return ending
        except EOFError:  # the end of a `BufferedRecording`
            return Ending.FINISHED
        except _MicrophoneFailed:
            return Ending.CUT
        finally:
            self._recording.close()
            self._feeding_done.set()

    def _read(self, timeout_s: float) -> Samples:
        try:
            return self._recording.read(timeout_s)
        except VoicedeskError as error:
            self._observer.microphone_failed(error)
            raise _MicrophoneFailed from error

    def _feed(self, samples: Samples, *, ending: bool) -> None:
        if self._cancel.cancelled and not self._is_cut:  # a cut one's audio may be wanted by the next
            raise Cancelled
        if len(samples):
            if not self._is_flowing:
                self._is_flowing = True
                self._observer.audio_flowing()
            self._reads_since_release = self._reads_since_release + 1 if ending else 0
            self.transcriber.feed(samples, ending=ending)

    def _ending(self) -> Ending | None:
        released_at, quiet_s = self.released_at, self.transcriber.quiet_s
        if self._is_cut:
            return Ending.CUT if released_at is None else Ending.FINISHED
        if _is_at_limit(self._stream.audio_s - self._limit_from_s, quiet_s):
            self._limit_from_s = self._stream.audio_s  # in case another press continues the stream
            return Ending.AT_LIMIT
        # On a busy machine the audio lags the key. The first read may hold only what came before it.
        if released_at is None or (self._is_flowing and self._reads_since_release < 2):
            return None
        voice_ended = self._stream.voice_end_s > 0 and quiet_s >= _MIN_END_SILENCE_S
        is_over = time.monotonic() - released_at >= (REPEAT_GAP_S if voice_ended else MAX_TAIL_S)
        return Ending.FINISHED if is_over else None


class _MicrophoneFailed(Exception):
    pass


def _is_at_limit(length_s: float, quiet_s: float) -> bool:
    """Whether a recording of this length, which has been quiet for so long, must end."""
    has_paused = length_s >= MAX_RECORDING_S and quiet_s >= _PAUSE_AT_LIMIT_S
    return has_paused or length_s >= MAX_UNBROKEN_RECORDING_S


def limit_notice(length_s: float) -> str:
    return f"The recording ended after {length_s // 60:.0f} minutes. Press the key again to go on."
