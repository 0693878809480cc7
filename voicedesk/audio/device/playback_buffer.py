"""The queue of audio between a voice and a speaker's callback."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.channels import Frames
from voicedesk.audio.levels import clipped
from voicedesk.audio.resampling import Resampler

_CHUNK_S = 0.2
_RESAMPLE_AHEAD_S = 1.0
_LOW_WATER_S = 0.03
_FADE_S = 0.005
_SENTENCE_END_TOLERANCE_S = 0.02  # resampling moves the end of a sentence a little
_MAX_SENT_SPANS = 256  # more than any device keeps in its buffer


class _Chunk(NamedTuple):
    samples: Samples
    rate_hz: int


class _SentSpan(NamedTuple):
    """A span of the audio that was sent to the device, and the `time.monotonic` time at which it plays."""

    audible_at: float
    from_s: float
    length_s: float


class PlaybackBuffer:
    """Queues and resamples one playback's audio, and tracks its position and its underruns.

    A writer calls `put`, the speaker's thread `prepare`, and the audio callback `fill` or `fade_out`. They
    share only deques, and every other field has one writer, so none waits for another.
    """

    def __init__(self) -> None:
        self.finished = False
        self._put_s = 0.0
        self._sentence_ends_s: list[float] = []
        self._gaps_s: list[float] = []  # classified later: a sentence's end may be marked after its gap
        self._written: deque[_Chunk] = deque()
        self._resampler: Resampler | None = None
        self._ready: deque[Samples] = deque()
        self._rate_hz = 0
        self._sent_spans: deque[_SentSpan] = deque(maxlen=_MAX_SENT_SPANS)
        self._sent_s = 0.0
        self.is_playing = False
        """Whether the last block ended in the middle of the sound."""

    @property
    def played_s(self) -> float:
        now = time.monotonic()
        for audible_at, from_s, length_s in reversed(self._sent_spans.copy()):
            if audible_at <= now:
                return from_s + min(length_s, now - audible_at)
        return 0.0

    @property
    def underruns(self) -> int:
        return len(self._gaps_s) - self.pauses

    @property
    def pauses(self) -> int:
        return sum(
            any(abs(gap - at) < _SENTENCE_END_TOLERANCE_S for at in self._sentence_ends_s)
            for gap in self._gaps_s
        )

    @property
    def drained(self) -> bool:
        """Whether everything has been written, and has left the speaker."""
        queued = not self.finished or self._written or self._resampler or self._ready
        return not queued and self.played_s >= self._sent_s

    def put(self, samples: Samples, rate_hz: int) -> None:
        samples, step = clipped(samples), round(_CHUNK_S * rate_hz)
        self._written.extend(
            [_Chunk(samples[at : at + step], rate_hz) for at in range(0, len(samples), step)]
        )
        self._put_s += len(samples) / rate_hz

    def mark_sentence_end(self) -> None:
        self._sentence_ends_s.append(self._put_s)

    def prepare(self, rate_hz: int) -> None:
        """Resamples a little ahead. The rate may change only while no callback is running `fill`."""
        if rate_hz != self._rate_hz:
            self._flush()
            self._written.extendleft(_Chunk(samples, self._rate_hz) for samples in reversed(self._ready))
            self._ready.clear()
            self._rate_hz = rate_hz
        while self._written and self._ready_s() < _RESAMPLE_AHEAD_S:
            self._resample(self._written.popleft())
        # Flushing blurs the join with whatever is written next, so it waits for the last moment.
        if (self.finished or self._ready_s() < _LOW_WATER_S) and not self._written:
            self._flush()

    def abandon(self) -> None:
        """Frees what has yet to be resampled. soxr warns of each of its objects that outlives the program."""
        self._written.clear()
        self._resampler = None

    def fill(self, block: Frames, latency_s: float) -> None:
        """Copies ready audio into the block, which the device plays `latency_s` from now."""
        audible_at, filled = time.monotonic() + latency_s, 0
        while self._ready and filled < len(block):
            chunk, space = self._ready[0], len(block) - filled
            copied, rest = chunk[:space], chunk[space:]
            _copy_to_every_channel(copied, block[filled : filled + len(copied)])
            length_s = len(copied) / self._rate_hz
            self._sent_spans.append(_SentSpan(audible_at + filled / self._rate_hz, self._sent_s, length_s))
            self._sent_s += length_s
            filled += len(copied)
            if rest.size:
                self._ready[0] = rest
            else:
                self._ready.popleft()
        if filled < len(block) and (filled or self.is_playing) and not self.finished:
            self._gaps_s.append(self._sent_s)
        self.is_playing = filled == len(block)

    def fade_out(self, block: Frames) -> None:
        """Adds the sound's last moment to the block, faded out so that it does not click."""
        if self.is_playing:
            fade = block[: round(_FADE_S * self._rate_hz)]
            last = np.zeros_like(fade)
            self.fill(last, latency_s=0.0)
            fade += last * np.linspace(1, 0, len(fade))[:, np.newaxis]
            self.is_playing = False

    def _ready_s(self) -> float:
        return sum(map(len, self._ready.copy())) / self._rate_hz

    def _resample(self, chunk: _Chunk) -> None:
        if not self._resampler or self._resampler.from_hz != chunk.rate_hz:
            self._flush()
            self._resampler = Resampler(chunk.rate_hz, self._rate_hz)
        self._make_ready(self._resampler(chunk.samples))

    def _flush(self) -> None:
        if self._resampler:
            self._make_ready(self._resampler.flush())
            self._resampler = None

    def _make_ready(self, samples: Samples) -> None:
        if samples.size:
            self._ready.append(samples.clip(-1, 1))


def _copy_to_every_channel(samples: Samples, block: Frames) -> None:
    interleaved, channels = block.reshape(-1).data, block.shape[1]
    for channel in range(channels):
        interleaved[channel::channels] = samples.data
