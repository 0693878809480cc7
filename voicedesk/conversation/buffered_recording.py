"""Recording while the recogniser is not ready yet."""

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.conversation.listening import MAX_TAIL_S, MAX_UNBROKEN_RECORDING_S, POLL_S
from voicedesk.conversation.ports import Recording


class BufferedRecording:
    """A `Recording` that buffers until the key is up, for a `Listening` that starts late.

    It begins with all that `earlier` has recorded, and closes that one.
    """

    def __init__(
        self,
        recording: Recording,
        on_flowing: Callable[[], None],
        on_ended: Callable[[Exception | None], None],
        earlier: "BufferedRecording | None" = None,
    ) -> None:
        self.released_at: float | None = None
        self._recording, self._on_flowing, self._on_ended = recording, on_flowing, on_ended
        self._blocks: SimpleQueue[Samples] = earlier._blocks if earlier else SimpleQueue()
        self._closed = False
        if earlier:
            earlier.close()
        self._thread = threading.Thread(target=self._run, name="buffering", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float) -> Samples:
        """Returns the buffered audio.

        Raises `EOFError` once the recording has ended and all has been read.
        """
        has_ended = not self._thread.is_alive()
        try:
            first = self._blocks.get(timeout=timeout_s)
        except Empty:
            if has_ended:
                raise EOFError from None
            return np.zeros(0, np.float32)
        return np.concatenate([first, *(self._blocks.get() for _ in range(self._blocks.qsize()))])

    def close(self) -> None:
        self._closed = True

    def _run(self) -> None:
        failure = None
        try:
            self._record()
        except Exception as error:
            failure = error
        finally:
            self._recording.close()
        if not self._closed:
            self._on_ended(failure)

    def _record(self) -> None:
        length = 0
        while not self._closed and length < MAX_UNBROKEN_RECORDING_S * SPEECH_RATE_HZ:
            if (released_at := self.released_at) and time.monotonic() - released_at >= MAX_TAIL_S:
                return
            if len(samples := self._recording.read(POLL_S)):
                if not length:
                    self._on_flowing()
                length += len(samples)
                self._blocks.put(samples)
