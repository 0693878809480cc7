"""The forms in which a pipeline takes speech, as blocks of 16 kHz samples."""

import os
from collections.abc import Iterator

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.timeline import Timeline
from voicedesk.errors import VoicedeskError

Audio = str | os.PathLike[str] | Samples | Iterator[Samples]
"""A path to an audio or video file, or 16 kHz mono samples: all at once, or block by block."""


def blocks_of(audio: Audio, timeline: Timeline) -> Iterator[Samples]:
    """Yields the audio in blocks of about a second at most. A file's own clock is noted in `timeline`."""
    if isinstance(audio, str | os.PathLike):
        from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and the window opens first

        yield from read_audio(audio, timeline=timeline)
        return
    for samples in map(_checked, audio if isinstance(audio, Iterator) else [audio]):
        yield from np.split(samples, range(SPEECH_RATE_HZ, len(samples), SPEECH_RATE_HZ))


def _checked(block: object) -> Samples:
    """Returns the block as float32 from -1 to 1. 16-bit and 32-bit integers are scaled to that."""
    samples = np.asarray(block)
    if samples.ndim == 2 and samples.shape[1] == 1:  # as sound cards give one channel
        samples = samples[:, 0]
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
        raise VoicedeskError(
            f"Cannot transcribe {type(block).__name__} of {samples.dtype} with shape {samples.shape}. "
            "Give a file's path, or one channel of 16 kHz samples as finite floats or 16-bit integers."
        )
    return samples.astype(np.float32)  # always a copy, since the caller may fill its buffer again
