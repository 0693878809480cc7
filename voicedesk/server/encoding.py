"""Sound in the formats that the speech endpoint offers."""

import io
from dataclasses import dataclass

import av
import numpy as np
import soxr
from av.container import OutputContainer

from voicedesk.audio import Samples
from voicedesk.audio.levels import limited


@dataclass(frozen=True)
class Format:
    container: str
    codec: str
    media_type: str
    rate_hz: int = 0
    """0 keeps the voice's own."""
    streams: bool = True
    """One that states its length in its header is sent whole."""


FORMATS = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg"),
    "opus": Format("ogg", "libopus", "audio/ogg", 48_000),
    "aac": Format("adts", "aac", "audio/aac"),
    "flac": Format("flac", "flac", "audio/flac", streams=False),
    "wav": Format("wav", "pcm_s16le", "audio/wav", streams=False),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm", 24_000),
}


class _Pipe(io.BytesIO):
    """Tells FFmpeg that it cannot go back to what may have been sent."""

    def seekable(self) -> bool:
        return False


class Encoder:
    def __init__(self, kind: Format) -> None:
        self._kind, self._file = kind, _Pipe() if kind.streams else io.BytesIO()
        self._rate_hz = 0
        self._container: OutputContainer = av.open(
            self._file, "w", kind.container, container_options={"flush_packets": "1"}
        )

    def push(self, samples: Samples, rate_hz: int) -> bytes:
        """What can be sent now."""
        if not self._rate_hz:
            self._rate_hz = rate_hz
            self._container.add_stream(self._kind.codec, self._kind.rate_hz or rate_hz, layout="mono")
        if rate_hz != self._rate_hz:  # another language's voice
            samples = soxr.resample(limited(samples), rate_hz, self._rate_hz)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(limited(samples)[None]), "flt", "mono")
        frame.sample_rate = self._rate_hz
        self._encode(frame)
        return self._take() if self._kind.streams else b""

    def finish(self) -> bytes:
        self._encode(None)
        self._container.close()
        return self._take()

    def _encode(self, frame: av.AudioFrame | None) -> None:
        self._container.mux(self._container.streams.audio[0].encode(frame))

    def _take(self) -> bytes:
        data = self._file.getvalue()
        self._file.truncate(self._file.seek(0))
        return data
