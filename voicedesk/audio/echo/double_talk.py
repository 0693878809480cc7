"""Recovering the first word of somebody who talks over the speaker (double talk).

WebRTC's canceller mutes whatever is left beside a loud echo, and takes up to 200 ms to let a voice through.
Looking back, the echo can be subtracted alone: in each band, it is a weighted sum of what was just played.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.audio.echo.canceller import CANCELLER_DELAY_SAMPLES, Frame
from voicedesk.audio.echo.correlation import squared_correlations
from voicedesk.audio.voice_activity import FRAME_SAMPLES

Spectra = NDArray[np.complex64]
"""A short-time Fourier transform, shaped (frequency bands, hops)."""

_HOP = FRAME_SAMPLES // 2
_OVERLAP = 4
_WINDOW = np.sin(np.pi * np.arange(_OVERLAP * _HOP) / (_OVERLAP * _HOP)).astype(np.float32)
_TAPS, _TAPS_AHEAD = 12, 2  # the filter's length in hops, and how many precede the direct sound
_MIN_TRAINING_FRAMES = 22
_FRAMES_OF_CONTEXT = 32  # the longest delay, the taps and a window
_MAX_RESIDUAL_ECHO = 0.35
_MIN_VOICE_LEVEL = 0.4  # as a share of the microphone's level
_SOFT_START_FRAMES = 4


class DoubleTalkRecovery:
    """Subtracts the echo from one utterance, which begins in the last `count` of `frames`.

    The echo path is fitted to the frames before those. Where they are too few, or the fit is poor, the
    canceller's own output is kept.
    """

    def __init__(self, frames: Sequence[Frame], count: int) -> None:
        self._frames = deque(frames, maxlen=_FRAMES_OF_CONTEXT)
        self._has_voice = False
        opening = np.stack([frame.samples for frame in frames[-count:]])
        if (
            frames[-1].echoing
            and sum(frame.reference.any() for frame in frames[:-count]) >= _MIN_TRAINING_FRAMES
        ):
            self._recover_opening(opening, frames)
        self.opening: Samples = opening.ravel()

    def __call__(self, frame: Frame) -> Samples:
        """Returns the samples to use for the next frame after the opening."""
        self._has_voice &= frame.echoing
        if not self._has_voice:
            return frame.samples
        self._frames.append(frame)
        samples: Samples = _last_frames(self._subtract_echo(*_signals(self._frames)), 1)[0]
        return samples

    def _recover_opening(self, opening: Samples, frames: Sequence[Frame]) -> None:
        captured, reference = _signals(frames)
        training_samples = len(captured) - opening.size
        self._fit_echo_path(captured[:training_samples], reference[:training_samples])
        residual = self._subtract_echo(captured, reference)
        if (
            residual[:training_samples].std() > _MAX_RESIDUAL_ECHO * captured[:training_samples].std()
        ):  # as after a change of the delay
            return
        captured, residual = _last_frames(captured, len(opening)), _last_frames(residual, len(opening))
        if (
            voiced := np.flatnonzero(residual.std(axis=1) > _MIN_VOICE_LEVEL * captured.std(axis=1).max())
        ).size:
            start, self._has_voice = max(0, voiced[0] - _SOFT_START_FRAMES), True
            opening[start:] = residual[start:]

    def _fit_echo_path(self, captured: Samples, reference: Samples) -> None:
        self._delay = int(squared_correlations(captured, reference).argmax())
        whole = len(captured) // _HOP  # later windows reach past the end
        taps = np.ascontiguousarray(self._taps(reference)[:, :whole])
        adjoint = taps.conj().swapaxes(1, 2)
        gram = adjoint @ taps
        gram += (1e-3 * gram[:, :1, :1].real + 1e-6) * np.eye(_TAPS, dtype=np.float32)
        self._weights = np.linalg.solve(gram, adjoint @ _stft(captured)[:, :whole, np.newaxis])[..., 0]

    def _subtract_echo(self, captured: Samples, reference: Samples) -> Samples:
        return _inverse_stft(_stft(captured) - np.einsum("bmt,bt->bm", self._taps(reference), self._weights))

    def _taps(self, reference: Samples) -> NDArray[np.complex64]:
        ahead = _TAPS_AHEAD * _HOP
        source = _stft(np.pad(reference, (self._delay, ahead))[: len(reference) + ahead])
        return sliding_window_view(np.pad(source, ((0, 0), (_TAPS - 1 - _TAPS_AHEAD, 0))), _TAPS, axis=1)


def _signals(frames: Sequence[Frame]) -> tuple[Samples, Samples]:
    return np.concatenate([frame.captured for frame in frames]), np.concatenate(
        [frame.reference for frame in frames]
    )


def _last_frames(samples: Samples, frames: int) -> Samples:
    """Returns the last frames of `samples`, delayed as the canceller's output is."""
    return samples[:-CANCELLER_DELAY_SAMPLES][-frames * FRAME_SAMPLES :].reshape(frames, FRAME_SAMPLES)


def _stft(samples: Samples) -> Spectra:
    windows = sliding_window_view(np.pad(samples, len(_WINDOW) - _HOP), len(_WINDOW))[::_HOP]
    return np.fft.rfft(windows * _WINDOW).T.astype(np.complex64)


def _inverse_stft(spectra: Spectra) -> Samples:
    parts = (np.fft.irfft(spectra.T) * _WINDOW).reshape(-1, _OVERLAP, _HOP)
    hops = len(parts) - _OVERLAP + 1
    summed = np.sum([parts[_OVERLAP - 1 - part :][:hops, part] for part in range(_OVERLAP)], axis=0)
    return np.asarray(summed.ravel() / (_OVERLAP / 2), np.float32)
