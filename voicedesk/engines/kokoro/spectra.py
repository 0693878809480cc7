"""The signal processing on each side of the generator: pitch to a harmonic source, and spectrum to sound."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voicedesk.audio import Samples
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.weights import Weights

RATE_HZ = 24_000
FRAME_SAMPLES = 300
_HOP, _WINDOW_SAMPLES = 5, 20
_WINDOW = np.hanning(_WINDOW_SAMPLES + 1)[:-1].astype(np.float32)
_VOICED_HZ = 10
_AMPLITUDE, _VOICED_NOISE, _UNVOICED_NOISE = 0.1, 0.003, 0.1 / 3


def harmonic_source(weights: Weights, pitch_hz: Floats) -> Samples:
    """Mixes the pitch's harmonics with noise, as in training. The same pitch always gives the same noise."""
    mix, bias = (weights.mapped(f"generator.m_source.l_linear.{part}").ravel() for part in ("weight", "bias"))
    frames = np.arange(len(pitch_hz))
    times = (np.arange(len(frames) * FRAME_SAMPLES) + 0.5) / FRAME_SAMPLES - 0.5
    cycles = np.interp(times, frames, pitch_hz.cumsum(dtype=np.float64) * FRAME_SAMPLES / RATE_HZ)
    phases = np.outer(2 * np.pi * (cycles % 1), np.arange(1, len(mix) + 1)).astype(np.float32)
    is_voiced = np.repeat(pitch_hz > _VOICED_HZ, FRAME_SAMPLES)
    noise = np.random.default_rng(0).standard_normal(len(times)) * np.linalg.norm(mix)
    voiced = _AMPLITUDE * np.sin(phases) @ mix + _VOICED_NOISE * noise
    source: Samples = np.tanh(np.where(is_voiced, voiced, _UNVOICED_NOISE * noise) + bias, dtype=np.float32)
    return source


def analyse(samples: Samples) -> Floats:
    """Returns the magnitudes and then the phases of each hop, as [1, hops, 22]."""
    padded = np.pad(samples, _WINDOW_SAMPLES // 2, "reflect")
    bins = np.fft.rfft(sliding_window_view(padded, _WINDOW_SAMPLES)[::_HOP] * _WINDOW)
    return np.concatenate([np.abs(bins), np.angle(bins)], axis=1, dtype=np.float32)[None]


def synthesise(spectrum: Floats) -> Samples:
    """Turns the generator's output into sound, by overlap-add."""
    log_magnitudes, phases = np.split(spectrum[0], 2, axis=1)
    windows = np.fft.irfft(np.exp(log_magnitudes + 1j * np.sin(phases))) * _WINDOW
    samples = np.zeros((len(windows) - 1) * _HOP + _WINDOW_SAMPLES, np.float32)
    for start in range(0, _WINDOW_SAMPLES, _HOP):
        samples[start : start + len(windows) * _HOP] += windows[:, start : start + _HOP].ravel()
    return samples[_WINDOW_SAMPLES // 2 : -_WINDOW_SAMPLES // 2]
