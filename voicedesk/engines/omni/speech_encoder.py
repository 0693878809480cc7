"""Speech to prompt embeddings: Whisper's encoder, and a projector to the language model's width."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.model import Vector
from voicedesk.engines.omni.config import Config
from voicedesk.engines.whisper.encoder import EncoderShape, add_encoder, encoder_inputs
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights

_HEAD_SIZE = 64  # in every Whisper


def encoder_shape(
    *, positions: Sequence[int], mel_bins: int, feed_forward_width: int, layers: int
) -> EncoderShape:
    """Infers the encoder's shape from its tensors, since config.json says nothing of it."""
    frames, width = positions
    return EncoderShape(width, feed_forward_width, layers, width // _HEAD_SIZE, mel_bins, frames)


class SpeechEncoder:
    """The speech encoder and projector. Their weights are loaded on first use."""

    def __init__(self, folder: Path, config: Config, backend: Backend = CPU) -> None:
        self._weights, self._backend = Weights(folder), backend
        tensors, matrices = self._weights.tensors, self._weights.matrices
        self._shape = encoder_shape(
            positions=tensors["encoder.positions"].shape,
            mel_bins=tensors["encoder.conv1.weight"].shape[1],
            feed_forward_width=matrices["encoder.0.mlp.up"].outputs,
            layers=next(n for n in count() if f"encoder.{n}.mlp.up" not in matrices),
        )
        self.max_samples = self._shape.max_samples
        self.positions = self._shape.frames // config.frames_per_embedding
        """The prompt positions that any speech takes, since the model was trained on padded windows."""

    def embed(self, speech: Samples, cancel: CancelToken) -> list[Vector]:
        (embeddings,) = self.session.run(encoder_inputs(speech, self._shape), cancel)
        if not np.isfinite(embeddings).all():
            raise VoicedeskError("LLaMA-Omni's hearing computed invalid numbers. Turn `hear_directly` off.")
        return [Vector(row) for row in embeddings[0]]

    @cached_property
    def session(self) -> Session:
        graph = Graph(self._weights, self._backend)
        joined = graph.reshape(add_encoder(graph, self._shape), 1, self.positions, -1)
        inner = graph.op("Relu", linear(graph, joined, "model.speech_projector.linear1"))
        graph.output("embeddings", linear(graph, inner, "model.speech_projector.linear2"))
        return graph.session(Workload.CLIPS)
