"""Bringing back the first word of somebody who talks over the speaker.

WebRTC's canceller mutes whatever is left beside a loud echo, and takes up to 200 ms to let a voice through.
Looking back, the echo can be subtracted alone: in each band, it is a weighted sum of what was just played.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.audio.echo.canceller import CANCELLER_LAG, Frame
from voicedesk.audio.echo.correlation import copied_shares
from voicedesk.audio.voice_activity import FRAME_SAMPLES

Spectra = NDArray[np.complex64]
"""Shaped (bands, moments)."""

_HOP = FRAME_SAMPLES // 2
_OVERLAP = 4
_WINDOW = np.sin(np.pi * np.arange(_OVERLAP * _HOP) / (_OVERLAP * _HOP)).astype(np.float32)
_TAPS, _TAPS_AHEAD = 12, 2  # hops of the room's ringing, of which these come before its direct sound
_FEWEST_TO_LEARN_FROM = 22
_FRAMES_OF_CONTEXT = 32  # the longest delay, the taps and a window
_MOST_ECHO_LEFT = 0.35
_LEAST_VOICE = 0.4  # as a share of the microphone's level
_SOFT_START_FRAMES = 4


class DoubleTalk:
    """One stretch of speech, which begins in the last `count` of `frames`. Those before teach it the room.

    Where they are too few, or do not fit, the canceller's own sound is kept.
    """

    def __init__(self, frames: Sequence[Frame], count: int) -> None:
        self._frames = deque(frames, maxlen=_FRAMES_OF_CONTEXT)
        self._has_voice = False
        opening = np.stack([frame.samples for frame in frames[-count:]])
        if (
            frames[-1].echoing
            and sum(frame.played.any() for frame in frames[:-count]) >= _FEWEST_TO_LEARN_FROM
        ):
            self._uncover(opening, frames)
        self.opening: Samples = opening.ravel()

    def __call__(self, frame: Frame) -> Samples:
        """Each frame that follows the opening."""
        self._has_voice &= frame.echoing
        if not self._has_voice:
            return frame.samples
        self._frames.append(frame)
        samples: Samples = _last(self._less_echo(*_streams(self._frames)), 1)[0]
        return samples

    def _uncover(self, opening: Samples, frames: Sequence[Frame]) -> None:
        heard, played = _streams(frames)
        known = len(heard) - opening.size
        self._learn(heard[:known], played[:known])
        rest = self._less_echo(heard, played)
        if rest[:known].std() > _MOST_ECHO_LEFT * heard[:known].std():  # as after a change of the delay
            return
        heard, rest = _last(heard, len(opening)), _last(rest, len(opening))
        if (voiced := np.flatnonzero(rest.std(axis=1) > _LEAST_VOICE * heard.std(axis=1).max())).size:
            start, self._has_voice = max(0, voiced[0] - _SOFT_START_FRAMES), True
            opening[start:] = rest[start:]

    def _learn(self, heard: Samples, played: Samples) -> None:
        self._delay = int(copied_shares(heard, played).argmax())
        whole = len(heard) // _HOP  # later windows reach past the end
        taps = np.ascontiguousarray(self._taps(played)[:, :whole])
        adjoint = taps.conj().swapaxes(1, 2)
        gram = adjoint @ taps
        gram += (1e-3 * gram[:, :1, :1].real + 1e-6) * np.eye(_TAPS, dtype=np.float32)
        self._weights = np.linalg.solve(gram, adjoint @ _spectra(heard)[:, :whole, np.newaxis])[..., 0]

    def _less_echo(self, heard: Samples, played: Samples) -> Samples:
        return _samples(_spectra(heard) - np.einsum("bmt,bt->bm", self._taps(played), self._weights))

    def _taps(self, played: Samples) -> NDArray[np.complex64]:
        ahead = _TAPS_AHEAD * _HOP
        source = _spectra(np.pad(played, (self._delay, ahead))[: len(played) + ahead])
        return sliding_window_view(np.pad(source, ((0, 0), (_TAPS - 1 - _TAPS_AHEAD, 0))), _TAPS, axis=1)


def _streams(frames: Sequence[Frame]) -> tuple[Samples, Samples]:
    return np.concatenate([frame.heard for frame in frames]), np.concatenate(
        [frame.played for frame in frames]
    )


def _last(samples: Samples, frames: int) -> Samples:
    """In step with the canceller's."""
    return samples[:-CANCELLER_LAG][-frames * FRAME_SAMPLES :].reshape(frames, FRAME_SAMPLES)


def _spectra(samples: Samples) -> Spectra:
    windows = sliding_window_view(np.pad(samples, len(_WINDOW) - _HOP), len(_WINDOW))[::_HOP]
    return np.fft.rfft(windows * _WINDOW).T.astype(np.complex64)


def _samples(spectra: Spectra) -> Samples:
    parts = (np.fft.irfft(spectra.T) * _WINDOW).reshape(-1, _OVERLAP, _HOP)
    hops = len(parts) - _OVERLAP + 1
    summed = np.sum([parts[_OVERLAP - 1 - part :][:hops, part] for part in range(_OVERLAP)], axis=0)
    return np.asarray(summed.ravel() / (_OVERLAP / 2), np.float32)
