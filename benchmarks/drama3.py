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

from benchmarks.card import (
    CardMemory,
    bandwidth,
    gpu_backends,
    matrix_bytes,
    of_bandwidth,
    products_and_rest,
    with_caps,
)
from benchmarks.drama3_weights import random_drama3, sentence
from benchmarks.report import Skipped, Table
from benchmarks.timing import apart, median_ms, seconds_and_peak_mb
from tests.support.drama3 import FULL, resized, write_drama3
from tests.support.drama3_codec import write_full_size_codec
from voicedesk.cancel import CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.drama3.codec import CODEBOOKS
from voicedesk.engines.drama3.speech import Pipeline
from voicedesk.engines.drama3.voice import Drama3Voice
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights

_MEMORY_BYTES = 48e9
_SPEECH_S = 4
_CAPS_GIB = (11, 7)
_SENTENCES = [sentence(words) for words in (12, 13, 14, 15, 16)]
_ROWS = (
    "**times real time, with sampling and codec**",
    "**first audio**",
    "memory",
    "a sentence's prompt",
    "a frame, which is 46 ms of sound",
    "its codec",
    "a frame's weights, in GB/s of the bandwidth",
    "the same over the bus",
    "experts on the card",
    "a frame's kernels: matrix products; others",
)


@dataclass(frozen=True)
class Bandwidths:
    """Bytes a second: within the card, from the host to the card, and within the host."""

    card: float
    bus: float
    host: float


def measure() -> Table:
    if psutil.virtual_memory().available < _MEMORY_BYTES:
        raise Skipped(f"it needs {_MEMORY_BYTES / 1e9:.0f} GB of free memory")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        converting = conversion_memory(Path(temporary))
        table = rows(random_drama3(Path(temporary, "installed")))
    return [*table, ("memory while converting", *[""] * (len(table[0]) - 2), converting)]


def rows(folder: Path) -> Table:
    names, card = [], "the CPU"
    with suppress(Skipped):
        names, card = gpu_backends()
    cases = with_caps([*names, "cpu"], _CAPS_GIB)
    rates = Bandwidths(apart(bandwidth), apart(bandwidth, True), memory_bandwidth())
    columns = [apart(column, *case, folder, rates) for case in cases.values()]
    return [(f"Drama 3 on {card}", *cases), *zip(_ROWS, *columns, strict=True)]


def column(backend_id: str, cap_gibibytes: int, folder: Path, rates: Bandwidths) -> list[str]:
    memory, backend, weights = CardMemory(cap_gibibytes), backends()[backend_id], Weights(folder)
    voice = Drama3Voice(pipeline := drama3.load_pipeline(weights, backend), weights)
    _speak(voice, _SENTENCES[0], 0.5)  # it reads the reference
    pace, wait_ms = map(median, zip(*(_speak(voice, each, _SPEECH_S) for each in _SENTENCES), strict=True))
    held = memory.gibibytes if backend.is_accelerator else psutil.Process().memory_info().rss / 2**30
    prompt_ms, frame_ms, codec_ms = _steps_ms(pipeline)
    figures = [
        *(f"{pace:.1f}", f"{wait_ms:.0f} ms", f"{held:.1f} GiB"),
        *(f"{prompt_ms:.0f} ms", f"{frame_ms:.1f} ms", f"{codec_ms:.1f} ms"),
    ]
    dense = [name for name in weights.matrices if not name.startswith("codec") and "embedding" not in name]
    dense_bytes, experts = matrix_bytes(weights, dense, backend), pipeline.model.config.experts
    if not backend.has_kernels:
        stored = sum(each.length for name, each in weights.tensors.items() if ".experts." in name)
        size = dense_bytes + stored * experts.chosen / experts.count
        rate = rates.card if backend.is_accelerator else rates.host
        return [*figures, of_bandwidth(size, frame_ms, rate), "", "", ""]
    layers = pipeline.model.networks.experts
    on_card = sum(each.on_card for each in layers) / (len(layers) * experts.count)
    chosen_bytes = experts.chosen * sum(each.bytes_each for each in layers)
    return [
        *figures,
        of_bandwidth(dense_bytes + chosen_bytes * on_card, frame_ms, rates.card),
        of_bandwidth(chosen_bytes * (1 - on_card), frame_ms, rates.bus) if on_card < 1 else "",
        f"{100 * on_card:.0f} %",
        products_and_rest(pipeline.model.networks.frame.program),
    ]


def _speak(voice: Drama3Voice, text: str, speech_s: float) -> tuple[float, float]:
    """Returns the times real time, which includes reading the prompt, and the first audio's milliseconds."""
    start, said_s, times = time.perf_counter(), 0.0, []
    for chunk in voice.open(VoiceOptions(), CancelToken()).speak(text):
        if chunk.duration_s:
            times.append(time.perf_counter() - start)
        if (said_s := said_s + chunk.duration_s) >= speech_s:
            break
    return said_s / times[-1], 1000 * times[0]


def _steps_ms(pipeline: Pipeline) -> tuple[float, float, float]:
    """Times a sentence's prompt, a frame, and a frame's share of the codec."""
    prompt, cancel = pipeline.prompter.request(_SENTENCES[2]), CancelToken()

    def read_prompt(_: int) -> None:
        pipeline.rewind(codec_too=False)
        list(pipeline.model.read(prompt, cancel))

    prompt_ms = median_ms(read_prompt, range(3))
    frames = pipeline.model.frames(prompt, np.random.default_rng(0), cancel)
    frame_ms = median_ms(lambda _: next(frames), range(20))
    chunk = np.zeros((4, CODEBOOKS), int)
    return prompt_ms, frame_ms, median_ms(lambda _: pipeline.codec.decode(chunk, cancel), range(9)) / 4


def memory_bandwidth() -> float:
    """Bytes a second that all cores read together, at best."""

    def seconds() -> float:
        start = time.perf_counter()
        list(pool.map(np.max, parts))
        return time.perf_counter() - start

    with ThreadPoolExecutor(cores := os.cpu_count()) as pool:
        parts = list(pool.map(lambda _: np.ones((1 << 30) // cores, np.int32), range(cores)))
        return sum(part.nbytes for part in parts) / min(seconds() for _ in range(7))


def conversion_memory(folder: Path) -> str:
    """Layers are converted one at a time, so one of each kind needs as much memory as forty."""
    short = resized(FULL, text={"layer_types": FULL["text_config"]["layer_types"][2:4]})
    source = apart(partial(write_drama3, residual_codes=0), folder / "source", short)
    write_full_size_codec(source / "codec.pth")
    (target := folder / "converted").mkdir()
    _, peak_mb = seconds_and_peak_mb([sys.executable, "-m", __name__, source, target])
    shutil.rmtree(source)
    return f"{peak_mb * 1e6 / 2**30:.1f} GiB"


if __name__ == "__main__":
    drama3.build(*map(Path, sys.argv[1:]), find_model("drama3").options, lambda done: None)
