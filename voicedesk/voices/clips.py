"""A few seconds of speech to make a voice from, out of a file or a microphone."""

import os
from collections.abc import Callable
from contextlib import closing

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.device.capture import Microphone
from voicedesk.errors import VoicedeskError

CLIP_RATE_HZ = 48_000
"""A cloned voice inherits its recording's bandwidth, so a clip keeps all that any model can use."""
MIN_S, MAX_S = 3, 30
RECORDING_S = 10
PASSAGE = (
    "On a bright morning we walked along the river, watched the boats go by, "
    "and talked about the journeys that we would make together."
)
"""Something to read at the microphone. It takes about eight seconds."""

_MAX_FILE_S = 120  # with its silent ends
_FRAME_SAMPLES = CLIP_RATE_HZ // 50
_SYLLABLE_FRAMES = 5  # anything shorter is a click, such as that of the button that began the recording
_MARGIN_FRAMES = 8  # for the soft start and end of a word
_SILENT = 1e-3
_BELOW_VOICE, _ABOVE_NOISE = 0.03, 2.0
_PEAK = 0.8
_LIMITS = f"A voice needs {MIN_S} to {MAX_S} seconds of one person speaking."


class ClipError(VoicedeskError):
    pass


def read_clip(path: str | os.PathLike[str]) -> Samples:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and the window opens first

    blocks, length = [np.zeros(0, np.float32)], 0
    for block in read_audio(path, CLIP_RATE_HZ):
        blocks.append(block)
        length += len(block)
        if length > _MAX_FILE_S * CLIP_RATE_HZ:
            raise ClipError(f"{path} is too long, at over {_MAX_FILE_S // 60} minutes. {_LIMITS}")
    return tidy(np.concatenate(blocks), str(path))


def record_clip(microphone: Microphone, should_continue: Callable[[float], bool]) -> Samples:
    """Records a clip. `should_continue` gets the seconds so far, several times a second."""
    blocks, length, wanted = [np.zeros(0, np.float32)], 0, RECORDING_S * CLIP_RATE_HZ
    with closing(microphone.record(pre_roll=False, rate_hz=CLIP_RATE_HZ)) as recording:
        while length < wanted and should_continue(length / CLIP_RATE_HZ):
            blocks.append(recording.read(timeout_s=0.1))
            length += len(blocks[-1])
    return tidy(np.concatenate(blocks)[:wanted], "The recording")


def tidy(samples: Samples, source: str) -> Samples:
    """Returns a clip without its silent ends, at one level. Raises `ClipError` if it is unusable."""
    if len(samples) < MIN_S * CLIP_RATE_HZ:
        raise ClipError(f"{source} is too short, at {_tenths(len(samples))} seconds. {_LIMITS}")
    speech = samples[_find_speech(samples, source)]
    if len(speech) < MIN_S * CLIP_RATE_HZ:
        raise ClipError(f"{source} is too short, with {_tenths(len(speech))} seconds of sound. {_LIMITS}")
    if (seconds := _tenths(len(speech))) > MAX_S:
        raise ClipError(f"{source} is too long, with {seconds} seconds of sound. {_LIMITS}")
    speech = speech - speech.mean()
    return np.asarray(speech * (_PEAK / np.abs(speech).max()), np.float32)


def at_speech_rate(clip: Samples) -> Samples:
    """Resamples a clip to the recognisers' 16 kHz."""
    return np.asarray(soxr.resample(clip, CLIP_RATE_HZ, SPEECH_RATE_HZ), np.float32)


def _find_speech(samples: Samples, source: str) -> slice:
    levels = (
        samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES).std(axis=1)
    )
    held = sliding_window_view(levels, _SYLLABLE_FRAMES).min(axis=1)
    if held.max() < _SILENT:
        raise ClipError(f"{source} is silent. {_LIMITS}")
    noise = np.percentile(levels[levels > 0], 5)  # an editor's padding is not the room's noise
    loud = np.flatnonzero(held > max(_BELOW_VOICE * held.max(), _ABOVE_NOISE * noise))
    if not len(loud):
        raise ClipError(f"{source} holds only a steady noise. {_LIMITS}")
    first, last = max(0, loud[0] - _MARGIN_FRAMES), loud[-1] + _SYLLABLE_FRAMES + _MARGIN_FRAMES
    return slice(first * _FRAME_SAMPLES, last * _FRAME_SAMPLES)


def _tenths(length: int) -> float:
    """Returns seconds, rounded down, so that a clip which is just too short is not shown as enough."""
    return 10 * length // CLIP_RATE_HZ / 10
