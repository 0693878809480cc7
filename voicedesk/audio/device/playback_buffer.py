"""Audio on its way to a speaker."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.channels import Frames
from voicedesk.audio.levels import limited
from voicedesk.audio.resampling import Resampler

_PIECE_S = 0.2
_AHEAD_S = 1.0
_NEARLY_DRY_S = 0.03
_FADE_S = 0.005
_SAME_PLACE_S = 0.02  # resampling moves the end of a sentence a little
_REMEMBERED_HANDOVERS = 256  # more than any device keeps in its buffer


class _Piece(NamedTuple):
    samples: Samples
    rate_hz: int


class _Handover(NamedTuple):
    """A stretch of the audio that the device has taken, and when it will sound."""

    sounds_at: float
    from_s: float
    length_s: float


class PlaybackBuffer:
    """A writer calls `put`, the speaker's thread `prepare`, and the audio callback `pour` or `fade_out`.

    They share only deques, and each of the others' fields has one writer, so none waits for another.
    """

    def __init__(self) -> None:
        self.finished = False
        self._put_s = 0.0
        self._breaths_s: list[float] = []
        self._gaps_s: list[float] = []  # judged later, since a breath may be marked after its gap began
        self._written: deque[_Piece] = deque()
        self._resampler: Resampler | None = None
        self._ready: deque[Samples] = deque()
        self._rate_hz = 0
        self._handovers: deque[_Handover] = deque(maxlen=_REMEMBERED_HANDOVERS)
        self._handed_s = 0.0
        self.flowing = False
        """Whether the last block ended in the middle of the sound."""

    @property
    def played_s(self) -> float:
        now = time.monotonic()
        for sounds_at, from_s, length_s in reversed(self._handovers.copy()):
            if sounds_at <= now:
                return from_s + min(length_s, now - sounds_at)
        return 0.0

    @property
    def underruns(self) -> int:
        return len(self._gaps_s) - self.pauses

    @property
    def pauses(self) -> int:
        return sum(any(abs(gap - at) < _SAME_PLACE_S for at in self._breaths_s) for gap in self._gaps_s)

    @property
    def drained(self) -> bool:
        """Everything has been written, and has left the speaker."""
        queued = not self.finished or self._written or self._resampler or self._ready
        return not queued and self.played_s >= self._handed_s

    def put(self, samples: Samples, rate_hz: int) -> None:
        samples, step = limited(samples), round(_PIECE_S * rate_hz)
        self._written.extend(
            [_Piece(samples[at : at + step], rate_hz) for at in range(0, len(samples), step)]
        )
        self._put_s += len(samples) / rate_hz

    def mark_sentence_end(self) -> None:
        self._breaths_s.append(self._put_s)

    def prepare(self, rate_hz: int) -> None:
        """Resamples a little ahead. The rate may change only while no callback is pouring."""
        if rate_hz != self._rate_hz:
            self._flush()
            self._written.extendleft(_Piece(samples, self._rate_hz) for samples in reversed(self._ready))
            self._ready.clear()
            self._rate_hz = rate_hz
        while self._written and self._ready_s() < _AHEAD_S:
            self._resample(self._written.popleft())
        # Flushing blurs the join with whatever is written next, so it waits for the last moment.
        if (self.finished or self._ready_s() < _NEARLY_DRY_S) and not self._written:
            self._flush()

    def abandon(self) -> None:
        """Frees what has yet to be resampled. soxr warns of each of its objects that outlives the program."""
        self._written.clear()
        self._resampler = None

    def pour(self, block: Frames, latency_s: float) -> None:
        sounds_at, filled = time.monotonic() + latency_s, 0
        while self._ready and filled < len(block):
            piece, room = self._ready[0], len(block) - filled
            taken, rest = piece[:room], piece[room:]
            _copy_to_every_channel(taken, block[filled : filled + len(taken)])
            length_s = len(taken) / self._rate_hz
            self._handovers.append(_Handover(sounds_at + filled / self._rate_hz, self._handed_s, length_s))
            self._handed_s += length_s
            filled += len(taken)
            if rest.size:
                self._ready[0] = rest
            else:
                self._ready.popleft()
        if filled < len(block) and (filled or self.flowing) and not self.finished:
            self._gaps_s.append(self._handed_s)
        self.flowing = filled == len(block)

    def fade_out(self, block: Frames) -> None:
        """Adds the sound's last moment to the block, dying away so that it does not click."""
        if self.flowing:
            fade = block[: round(_FADE_S * self._rate_hz)]
            last = np.zeros_like(fade)
            self.pour(last, latency_s=0.0)
            fade += last * np.linspace(1, 0, len(fade))[:, np.newaxis]
            self.flowing = False

    def _ready_s(self) -> float:
        return sum(map(len, self._ready.copy())) / self._rate_hz

    def _resample(self, piece: _Piece) -> None:
        if not self._resampler or self._resampler.from_hz != piece.rate_hz:
            self._flush()
            self._resampler = Resampler(piece.rate_hz, self._rate_hz)
        self._make_ready(self._resampler(piece.samples))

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
