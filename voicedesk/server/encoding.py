"""Sound in the formats that the speech endpoint offers."""

import io
from dataclasses import dataclass

from voicedesk.audio import Samples, encoding


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    streams: bool = True
    """Whether it can be sent in parts. One that states its length in its header is sent whole."""


FORMATS = {
    "mp3": Format(".mp3", "audio/mpeg"),
    "opus": Format(".opus", "audio/ogg"),
    "aac": Format(".aac", "audio/aac"),
    "flac": Format(".flac", "audio/flac", streams=False),
    "wav": Format(".wav", "audio/wav", streams=False),
    "pcm": Format(".pcm", "audio/pcm"),
}


class _Pipe(io.BytesIO):
    """Tells FFmpeg that it cannot go back to what may have been sent."""

    def seekable(self) -> bool:
        return False


class Encoder:
    """Turns speech into the blocks of a response's body."""

    def __init__(self, kind: Format) -> None:
        self._kind, self._file = kind, _Pipe() if kind.streams else io.BytesIO()
        self._encoder = encoding.Encoder(self._file, encoding.ENCODINGS[kind.suffix])

    def push(self, samples: Samples, rate_hz: int) -> bytes:
        """Encodes samples, and returns the bytes that can be sent now."""
        self._encoder.write(samples, rate_hz)
        return self._take() if self._kind.streams else b""

    def finish(self) -> bytes:
        self._encoder.finish()
        return self._take()

    def _take(self) -> bytes:
        data = self._file.getvalue()
        self._file.truncate(self._file.seek(0))
        return data
