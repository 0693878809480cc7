"""From a recording of a voice to the embeddings that stand for it in a prompt."""

from collections.abc import Iterator

import numpy as np
import soxr

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import VoiceSample
from voicedesk.engines.vibevoice import codec
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph

MIN_S, MAX_S = 1, 30
_SILENT = 1e-4
_FRAMES_PER_STEP = 8


class SampleEncoder:
    """The acoustic encoder. It takes half a gigabyte, so it is loaded only for a new voice."""

    def __init__(self, model: VibeVoice) -> None:
        self._config = model.config
        graph = Graph(model.weights, model.backend)
        samples = graph.input("samples", np.float32, [1, "time", 1])
        # Training added noise here. Without it, one recording always gives the same voice.
        mean = codec.stream(graph, samples, self._config.acoustic_encoder)
        latents = graph.op("Mul", graph.op("Add", mean, graph.weight(codec.SHIFT)), graph.weight(codec.SCALE))
        graph.output("embeddings", codec.connector(graph, latents, "acoustic"))
        self.session = graph.session(Workload.CLIPS)

    def encode(self, sample: VoiceSample, cancel: CancelToken) -> Iterator[Floats]:
        """Yields the sample's embeddings, [frames, width], about a second at a time."""
        samples, frame = self._normalised(sample), self._config.frame_samples
        frames = np.pad(samples, (0, -len(samples) % frame)).reshape(-1, frame)
        self.session.state.reset()
        for start in range(0, len(frames), _FRAMES_PER_STEP):
            chunk = frames[start : start + _FRAMES_PER_STEP].reshape(1, -1, 1)
            yield self.session.run({"samples": chunk}, cancel)[0][0]

    def _normalised(self, sample: VoiceSample) -> Samples:
        samples: Samples = soxr.resample(sample.samples, sample.rate_hz, self._config.rate_hz)
        loudest_gain = 1 / np.abs(samples).max()
        return samples * np.float32(min(self._config.sample_rms / _rms(samples), loudest_gain))


def require_usable(sample: VoiceSample) -> None:
    seconds = len(sample.samples) / sample.rate_hz
    if not MIN_S <= seconds <= MAX_S:
        raise VoicedeskError(
            f"The voice sample lasts {seconds:.1f} s. Use one of {MIN_S} to {MAX_S} seconds."
        )
    if not _SILENT < _rms(sample.samples) < np.inf:
        raise VoicedeskError("The voice sample is silent or damaged. Use a recording of someone speaking.")


def _rms(samples: Samples) -> float:
    return float(np.sqrt(np.square(samples, dtype=np.float64).mean()))
