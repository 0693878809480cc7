"""Test tones, and ways to recognise them."""

import numpy as np


def tone(seconds, rate_hz=16_000, pitch_hz=440):
    return (0.3 * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * rate_hz)) / rate_hz)).astype("f4")


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def pitch_hz(samples, rate_hz=16_000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)


def sounding(samples):
    """Returns the samples from the first audible one to the last."""
    audible = np.flatnonzero(np.abs(samples) > 0.02)
    return samples[audible[0] : audible[-1] + 1] if len(audible) else samples[:0]
