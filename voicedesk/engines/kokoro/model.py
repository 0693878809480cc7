"""Kokoro's three graphs: phonemes to a plan, and the plan to sound."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voicedesk.cancel import CancelToken
from voicedesk.engines.kokoro import spectra
from voicedesk.engines.kokoro.convert import VOCABULARY_FILE
from voicedesk.engines.kokoro.front import decoder_session, phoneme_session
from voicedesk.engines.kokoro.generator import generator_session
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats, read_json
from voicedesk.runtime.weights import Weights

_BOUNDARY = 0
_LEAD_PAIRS = 3  # by which the sound runs ahead of the durations, as its makers reckon too


@dataclass(frozen=True)
class Plan:
    """What the generator needs to say some phonemes."""

    inputs: dict[str, Floats]
    ends: NDArray[np.int64]
    """The sample at which the opening silence ends, and then each symbol."""


class Kokoro:
    """The loaded model. Only the generator, which does most of the work, runs on the backend."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        self.vocabulary: dict[str, int] = read_json(folder / VOCABULARY_FILE)["model"]["vocab"]
        self._weights = Weights(folder)
        self._phonemes, self._decoder = phoneme_session(self._weights), decoder_session(self._weights)
        self._generator = generator_session(self._weights, backend)

    def plan(self, symbols: str, speaker: str, rate: float, cancel: CancelToken) -> Plan:
        """Plans up to 510 symbols. Those that are not in the vocabulary take no time."""
        is_known = [symbol in self.vocabulary for symbol in symbols]
        ids = [self.vocabulary[symbol] for symbol in compress(symbols, is_known)]
        style = self._weights.mapped(speaker)[len(ids) - 1]  # a speaker has one for each length
        timbre, prosody = np.split(style[None], 2, axis=1)
        durations, context, content = self._phonemes.run(
            {"ids": np.array([[_BOUNDARY, *ids, _BOUNDARY]], np.int64), "prosody": prosody}, cancel
        )
        pairs = np.maximum(np.rint(durations / rate), 1).astype(np.int64)
        timed = {"context": context.repeat(pairs, axis=1), "content": content.repeat(pairs, axis=1)}
        features, pitch_hz = self._decoder.run({**timed, "timbre": timbre, "prosody": prosody}, cancel)
        source = spectra.analyse(spectra.harmonic_source(self._weights, pitch_hz))
        ends = (pairs.cumsum()[np.cumsum([0, *is_known])] - _LEAD_PAIRS) * 2 * spectra.FRAME_SAMPLES
        return Plan({"features": features, "source": source, "timbre": timbre}, ends)

    def spectrum(self, plan: Plan, cancel: CancelToken) -> Floats:
        """Runs the generator. `spectra.synthesise` makes sound of the result."""
        (spectrum,) = self._generator.run(plan.inputs, cancel)
        return spectrum
