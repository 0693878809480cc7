"""Encoding mono speech with FFmpeg."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

import av
import numpy as np
import soxr

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.levels import clipped


@dataclass(frozen=True)
class Encoding:
    """An FFmpeg container format and codec."""

    container: str
    codec: str
    rate_hz: int = 0
    """The sample rate to encode at. 0 keeps the voice's own."""


ENCODINGS = {
    ".wav": Encoding("wav", "pcm_s16le"),
    ".mp3": Encoding("mp3", "libmp3lame"),
    ".flac": Encoding("flac", "flac"),
    ".ogg": Encoding("ogg", "libopus", 48_000),
    ".oga": Encoding("ogg", "libopus", 48_000),
    ".opus": Encoding("ogg", "libopus", 48_000),
    ".webm": Encoding("webm", "libopus", 48_000),
    ".m4a": Encoding("ipod", "aac"),
    ".m4b": Encoding("ipod", "aac"),
    ".mp4": Encoding("mp4", "aac"),
    ".aac": Encoding("adts", "aac"),
    ".aif": Encoding("aiff", "pcm_s16be"),
    ".aiff": Encoding("aiff", "pcm_s16be"),
    ".pcm": Encoding("s16le", "pcm_s16le", 24_000),
}
"""The encoding for each file name suffix."""

# Without `bitexact`, FFmpeg adds its name to a WAV header, which simple readers take to be 44 bytes.
_OPTIONS = {"fflags": "+bitexact", "flush_packets": "1"}


class _ErrorKeepingFile:
    """Keeps a file's first `OSError` for later. PyAV prints a traceback if its callbacks raise twice."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seekable, self.tell = file, file.seekable, file.tell
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        self._attempt(lambda: self._file.write(data))
        return len(data)

    def seek(self, offset: int, whence: int) -> int:
        return self._attempt(lambda: self._file.seek(offset, whence))

    def _attempt(self, call: Callable[[], int]) -> int:
        try:
            return call()
        except OSError as error:
            self.error = self.error or error
            return 0


class Encoder:
    """Writes encoded audio to a file as it comes. Later pieces are resampled to the rate of the first."""

    def __init__(self, file: IO[bytes], encoding: Encoding) -> None:
        self._encoding, self._file = encoding, _ErrorKeepingFile(file)
        self._container = av.open(self._file, "w", encoding.container, container_options=_OPTIONS)
        self._rate_hz = self._length = 0

    def write(self, samples: Samples, rate_hz: int) -> None:
        if not self._rate_hz:
            self._rate_hz = rate_hz
            self._container.add_stream(self._encoding.codec, self._encoding.rate_hz or rate_hz, layout="mono")
            self._container.start_encoding()
        samples = clipped(samples)
        if rate_hz != self._rate_hz:  # another language's voice
            samples = clipped(soxr.resample(samples, rate_hz, self._rate_hz))
        if len(samples):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
            frame.sample_rate, frame.pts = self._rate_hz, self._length
            self._length += len(samples)
            self._encode(frame)

    def finish(self) -> None:
        """Writes what the codec held back, and completes the header."""
        if not self._length:  # a compressed file with no samples would not play
            is_compressed = not self._encoding.codec.startswith("pcm")
            self.write(np.zeros(SPEECH_RATE_HZ // 10 * is_compressed, np.float32), SPEECH_RATE_HZ)
        self._encode(None)
        self.close()

    def close(self) -> None:
        self._container.close()
        self._raise_write_error()

    def _encode(self, frame: av.AudioFrame | None) -> None:
        self._container.mux(self._container.streams.audio[0].encode(frame))
        self._raise_write_error()

    def _raise_write_error(self) -> None:
        if self._file.error:
            raise self._file.error
