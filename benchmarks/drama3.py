"""Drama 3 at full size on random weights, through the product's engine, on each backend.

Sentences of 12 to 16 words are timed from the text to the fourth second of sound, with the voice already
prefilled. A cap on memory is not a smaller card: the arithmetic and the bus stay those of this one.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.card import CardMemory, bandwidth, gpu_backends, packed_bytes
from benchmarks.drama3_weights import random_drama3, sentence
from benchmarks.report import Skipped, Table
from benchmarks.timing import apart, median_ms, seconds_and_peak_mb
from tests.support.drama3 import FULL, resized, write_drama3
from tests.support.drama3_codec import write_full_size_codec
from voicedesk.cancel import CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.drama3.codec import CODEBOOKS, FRAME_SAMPLES, RATE_HZ
from voicedesk.engines.drama3.speech import Pipeline
from voicedesk.engines.drama3.voice import Drama3Voice
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights

FRAME_BYTES = 3.2e9
_MEMORY_BYTES = 48e9
_SPEECH_S = 4
_CAPS_GIB = (11, 7)
_SENTENCES = [sentence(words) for words in (12, 13, 14, 15, 16)]


@dataclass(frozen=True)
class Figures:
    pace: float
    first_audio_ms: float
    gibibytes: float
    remark: str


def measure() -> Table:
    if psutil.virtual_memory().available < _MEMORY_BYTES:
        raise Skipped(f"it needs {_MEMORY_BYTES / 1e9:.0f} GB of free memory")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        converting = conversion_row(Path(temporary))
        return [*rows(random_drama3(Path(temporary, "installed"))), converting]


def rows(folder: Path) -> Table:
    names, card = [], "no GPU"
    with suppress(Skipped):
        names, card = gpu_backends()
    table = [(f"With sampling and codec, {card}", "times real time", "first audio", "memory", "")]
    for name in [*names, "cpu"]:
        for cap in (0, *_CAPS_GIB) if name == "cuda" else (0,):
            result = apart(speak, folder, name, cap)
            figures = f"{result.pace:.2f}", f"{result.first_audio_ms:.0f} ms", f"{result.gibibytes:.1f} GiB"
            table.append((f"`{name}`" + (f", capped at {cap} GiB" if cap else ""), *figures, result.remark))
    return table


def speak(folder: Path, backend_id: str, cap_gibibytes: int) -> Figures:
    """The pace counts from the text to the last sound, so it includes reading the prompt."""
    memory, backend, weights = CardMemory(cap_gibibytes), backends()[backend_id], Weights(folder)
    voice = Drama3Voice(pipeline := drama3.load_pipeline(weights, backend), weights)
    paces, waits = [], []
    for text in [_SENTENCES[0], *_SENTENCES]:
        start, sounds = time.perf_counter(), []
        for chunk in voice.open(VoiceOptions(), CancelToken()).speak(text):
            if chunk.duration_s:
                sounds.append((time.perf_counter() - start, chunk.duration_s))
            if (said_s := sum(duration for _, duration in sounds)) >= _SPEECH_S:
                break
        paces.append(said_s / sounds[-1][0])
        waits.append(1000 * sounds[0][0])
    pace, wait_ms = median(paces[1:]), median(waits[1:])  # the first also reads the reference
    if backend.is_reference:
        held, rate = psutil.Process().memory_info().rss / 2**30, memory_bandwidth()
        share = pace * RATE_HZ / FRAME_SAMPLES * FRAME_BYTES / rate
        return Figures(pace, wait_ms, held, f"{share:.0%} of what {rate / 1e9:.0f} GB/s allows")
    held = memory.gibibytes
    return Figures(
        pace, wait_ms, held, _where_the_time_goes(pipeline, weights) if backend.has_kernels else ""
    )


def _where_the_time_goes(pipeline: Pipeline, weights: Weights) -> str:
    model, cancel = pipeline.model, CancelToken()
    prompt, experts = pipeline.prompter.request(_SENTENCES[2]), model.networks.experts

    def read_prompt(_: int) -> None:
        pipeline.rewind(codec_too=False)
        list(model.read(prompt, cancel))

    prompt_ms, frames = (
        median_ms(read_prompt, range(5)),
        model.frames(prompt, np.random.default_rng(0), cancel),
    )
    frame_ms = median_ms(lambda _: next(frames), range(20))
    codec_ms = median_ms(lambda _: pipeline.codec.decode(np.zeros((4, CODEBOOKS), int), cancel), range(9)) / 4
    times = f"Prompt {prompt_ms:.0f} ms; a frame {frame_ms:.1f} ms, and its codec {codec_ms:.1f}."
    if (on_card := sum(each.on_card for each in experts) / sum(each.count for each in experts)) < 1:
        return f"{times} {on_card:.0%} of the experts are on the card."
    dense = [name for name in weights.matrices if not name.startswith("codec") and "embedding" not in name]
    size = packed_bytes(weights, dense) + model.config.experts.chosen * sum(
        each.bytes_each for each in experts
    )
    kernels = len(model.networks.frame.program.launches)
    return (
        f"{times} Its {kernels} kernels read {size / frame_ms / 1e6:,.0f} of {bandwidth() / 1e9:,.0f} GB/s."
    )


def memory_bandwidth() -> float:
    """Bytes a second that all cores read together, at best."""

    def seconds() -> float:
        start = time.perf_counter()
        list(pool.map(np.max, parts))
        return time.perf_counter() - start

    with ThreadPoolExecutor(cores := os.cpu_count()) as pool:
        parts = list(pool.map(lambda _: np.ones((1 << 30) // cores, np.int32), range(cores)))
        return sum(part.nbytes for part in parts) / min(seconds() for _ in range(7))


def conversion_row(folder: Path) -> tuple[str, ...]:
    """Layers are converted one at a time, so one of each kind needs as much memory as forty."""
    short = resized(FULL, text={"layer_types": FULL["text_config"]["layer_types"][2:4]})
    source = apart(partial(write_drama3, residual_codes=0), folder / "source", short)
    write_full_size_codec(source / "codec.pth")
    (target := folder / "converted").mkdir()
    _, peak_mb = seconds_and_peak_mb([sys.executable, "-m", __name__, source, target])
    shutil.rmtree(source)
    return "converting", "", "", f"{peak_mb * 1e6 / 2**30:.1f} GiB", ""


if __name__ == "__main__":
    drama3.build(*map(Path, sys.argv[1:]), find_model("drama3").options, lambda done: None)
