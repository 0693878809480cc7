"""The three parts as the makers' graphs compute them, and the codec's encoder.

They are the reference for the rebuilt parts, and the fallback for any that fails. They run on the CPU: each
is thousands of tiny nodes, and passes all its state through the host.
"""

from copy import copy
from pathlib import Path
from typing import Self

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.moss.layout import CODEC_STEP, ENCODER, PREFILL, SAMPLED_FRAME, STEP, Codes, Layout
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Array, Session, Workload, open_session


class PublishedBackbone:
    """The published prefill and decode-step graphs, with the interface of `rebuilt.Backbone`."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._names = layout.cache_names("past")
        self._prefill = open_session(folder / PREFILL, Workload.CLIPS)
        self._step = open_session(folder / STEP, Workload.STEPS)
        self._cache: list[Array] = []

    def fork(self) -> Self:
        return copy(self)

    def begin(self, voice: Codes, request: Codes, cancel: CancelToken) -> Floats:
        rows = np.vstack([voice, request])[None]
        inputs = {"input_ids": rows, "attention_mask": np.ones(rows.shape[:2], np.int32)}
        return self._run(self._prefill, inputs, cancel)

    def step(self, row: Codes, cancel: CancelToken) -> Floats:
        inputs = {"input_ids": row[None], "past_valid_lengths": _length(self._cache[0].shape[1])}
        return self._run(self._step, inputs | dict(zip(self._names, self._cache, strict=True)), cancel)

    def _run(self, session: Session, inputs: dict[str, Array], cancel: CancelToken) -> Floats:
        hidden, *self._cache = session.run(inputs, cancel)
        last: Floats = hidden[0, -1]
        return last


class PublishedLocalTransformer:
    """The published graph that samples a whole frame."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._session = open_session(folder / SAMPLED_FRAME, Workload.STEPS)

    def sample(self, hidden: Floats, seen: Codes, draws: Floats, cancel: CancelToken) -> Codes | None:
        inputs = {
            "global_hidden": hidden[None],
            "repetition_seen_mask": seen[None],
            "assistant_random_u": draws[:1],
            "audio_random_u": draws[None, 1:],
        }
        goes_on, frame = self._session.run(inputs, cancel)
        return frame[0] if goes_on.item() else None


class PublishedCodec:
    """The published streaming decoder, with the interface of `rebuilt.Codec`."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._codec_state = layout.codec_state
        self._session = open_session(folder / CODEC_STEP, Workload.STEPS)
        self._state: dict[str, Array] = {}

    def fork(self) -> Self:
        return copy(self)

    def reset(self) -> None:
        self._state = {each.input: np.full(each.shape, each.start) for each in self._codec_state}

    def decode(self, frames: Codes, cancel: CancelToken) -> Samples:
        inputs = {"audio_codes": frames[None], "audio_code_lengths": _length(len(frames))}
        audio, length, *state = self._session.run(inputs | self._state, cancel)
        self._state = dict(zip(self._state, state, strict=True))
        mono: Samples = audio[0, :, : length.item()].mean(axis=0)
        return mono


def encode(folder: Path, layout: Layout, samples: Samples, cancel: CancelToken) -> Codes:
    """Encodes a recording to frames. The graph is loaded per call, as a voice is encoded only once."""
    whole_frames = np.pad(samples, (0, -len(samples) % layout.frame_samples))
    inputs = {
        "waveform": np.tile(whole_frames, (1, layout.channels, 1)),
        "input_lengths": _length(len(whole_frames)),
    }
    codes, length = open_session(folder / ENCODER, Workload.CLIPS).run(inputs, cancel)
    frames: Codes = codes[0, : length.item()]
    return frames


def _length(count: int) -> Array:
    return np.array([count], np.int32)
