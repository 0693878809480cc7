"""The mel spectrogram for recognisers: 16 kHz audio in, one frame every 10 ms out."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voicedesk.audio import SPEECH_RATE_HZ, Samples

HOP = 160


def mel_power(padded: Samples, window: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    """Returns the mel power, [frames, bins], of a clip padded by half a window at each end.

    An incomplete hop gives no frame.
    """
    frames = sliding_window_view(padded, len(window))[::HOP][:-1]
    spectrum = np.fft.rfft(frames * window)
    power = spectrum.real**2 + spectrum.imag**2
    # Not a matrix product: that would wake BLAS threads, which then spin on the encoder's cores.
    columns, weights, starts = _sparse_filters(bins, len(window))
    return np.add.reduceat(power[:, columns] * weights, starts, axis=1)


def mel_filters(bins: int, fft_size: int) -> NDArray[np.float32]:
    """Returns Slaney's triangular filter bank, [bins, frequencies].

    The scale is linear up to 1 kHz, which is 15 mel.
    """
    mel_per_log_hz = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mel_per_log_hz * np.log(SPEECH_RATE_HZ / 2000), bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) / mel_per_log_hz))[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hz = np.fft.rfftfreq(fft_size, 1 / SPEECH_RATE_HZ)
    triangles = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(0)
    return np.asarray(triangles * 2 / (high - low), np.float32)


@cache
def _sparse_filters(
    bins: int, fft_size: int
) -> tuple[NDArray[np.intp], NDArray[np.float32], NDArray[np.intp]]:
    filters = mel_filters(bins, fft_size)
    rows, columns = filters.nonzero()
    return columns, filters[rows, columns], np.searchsorted(rows, np.arange(bins))
