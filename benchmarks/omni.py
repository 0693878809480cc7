"""LLaMA-Omni at full size on random weights: the wait for its own voice, on WebGPU."""

import json
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.card import webgpu
from benchmarks.full_size import random_parakeet
from benchmarks.omni_weights import QUESTION, random_omni
from benchmarks.report import Table
from tests.reference.cases import clip
from voicedesk.cancel import CancelToken
from voicedesk.engines import omni
from voicedesk.engines.omni.model import Omni
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.engines.protocols import AudioChunk, Message

# Its training speech has 29 units and 50 frames a second, and 3.5 tokens.
UNITS_PER_TOKEN, UNIT_FRAMES = 8, np.array([2, 2, 2, 1])
SPEECH = clip(48_000)
_WARM_UPS, _TURNS, _REPLY_S = 2, 9, 10


def measure() -> Table:
    backend, card = webgpu()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        model = omni.load(random_omni(Path(folder, "omni")), {}, backend)
        recognizer = Parakeet(steady_parakeet(Path(folder, "parakeet")), backend)
        return [(f"LLaMA-Omni on {card}", "measured"), *rows(model, recognizer)]


def steady_parakeet(folder: Path) -> Path:
    """Writes a random Parakeet that advances 160 ms a token, as in brisk speech."""
    path = random_parakeet(folder) / "config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config | {"durations": [2] * len(config["durations"])}))
    return folder


def rows(model: Omni, recognizer: Parakeet) -> Table:
    _fix_pace(model)
    by_transcript, hearing = (_median_wait_ms(model, recognizer, audio) for audio in (None, SPEECH))
    speed = _times_real_time(model)
    parts = model.decoder.transformer, model.speech_encoder, model.generator, model.vocoder
    elsewhere = sum(len(part.session.nodes_elsewhere) for part in parts)
    return [
        ("end of 3 s of speech to first audio, by transcript", f"{by_transcript:.0f} ms"),
        ("the same, hearing for itself too", f"{hearing:.0f} ms"),
        ("writing and speaking", f"{speed:.1f} times real time"),
        ("nodes left to the CPU", elsewhere),
        ("fixed for random weights", f"{UNITS_PER_TOKEN} units a token, {UNIT_FRAMES.mean()} frames a unit"),
    ]


def _fix_pace(model: Omni) -> None:
    """The generator and the predictor do their work, but say what real ones would on average."""
    scores, durations, units = model.generator.scores, model.vocoder.durations, count()

    def steady_scores(*arguments: object) -> np.ndarray:
        result = scores(*arguments)
        result[:, -1] = np.finfo(np.float32).max
        for slot in range(UNITS_PER_TOKEN):
            result[slot, next(units) % model.generator.blank] = np.inf
        return result

    def steady_durations(chosen: list[int]) -> np.ndarray:
        durations(chosen)
        return UNIT_FRAMES[np.array(chosen) % len(UNIT_FRAMES)]

    model.generator.scores, model.vocoder.durations = steady_scores, steady_durations


def _median_wait_ms(model: Omni, recognizer: Parakeet, audio: np.ndarray | None) -> float:
    """Returns the median wait with only the system prompt cached, and no work while the user talks."""
    cancel, waits = CancelToken(), []
    for _ in range(_WARM_UPS + _TURNS):
        model.decoder.forget()
        list(model.prefill([Message("user", "")], cancel))
        began = time.perf_counter()
        recognizer.recognize(SPEECH, cancel)
        pieces = model.reply_aloud([Message("user", QUESTION, audio)], seed=0, cancel=cancel)
        next(piece for piece in pieces if isinstance(piece, AudioChunk) and len(piece.samples))
        waits.append(time.perf_counter() - began)
    return 1000 * statistics.median(waits[_WARM_UPS:])


def _times_real_time(model: Omni) -> float:
    def once() -> float:
        began, sound_s = time.perf_counter(), 0.0
        pieces = model.reply_aloud([Message("user", QUESTION)], seed=0, cancel=CancelToken())
        while sound_s < _REPLY_S:
            sound_s += piece.duration_s if isinstance(piece := next(pieces), AudioChunk) else 0
        return sound_s / (time.perf_counter() - began)

    once()
    return once()
