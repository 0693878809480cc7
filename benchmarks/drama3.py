"""Drama 3 at full size on random weights, through the product's engine, on WebGPU and on the CPU.

Sentences of 12 to 16 words are timed from the text to the fourth second of sound, with the voice already
prefilled.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.card import used_gibibytes, webgpu
from benchmarks.drama3_weights import random_drama3, sentence
from benchmarks.report import Skipped, Table
from benchmarks.timing import apart, seconds_and_peak_mb
from tests.support.drama3 import FULL, resized, write_drama3
from tests.support.drama3_codec import write_full_size_codec
from voicedesk.cancel import CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.ort.providers import backends

FRAME_BYTES = 3.2e9
_MEMORY_BYTES = 48e9
_SPEECH_S = 4
_SENTENCES = [sentence(words) for words in (12, 13, 14, 15, 16)]


@dataclass(frozen=True)
class Figures:
    pace: float
    first_audio_ms: float
    gibibytes: float


def measure() -> Table:
    if psutil.virtual_memory().available < _MEMORY_BYTES:
        raise Skipped(f"it needs {_MEMORY_BYTES / 1e9:.0f} GB of free memory")
    rows = [("Drama 3, with sampling and codec", "measured")]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        converting = conversion_rows(Path(temporary))
        folder = random_drama3(Path(temporary, "installed"))
        try:
            rows += gpu_rows(webgpu()[1], apart(speak, folder, "webgpu"))
        except Skipped as reason:
            rows.append(("WebGPU", f"not measured: {reason}"))
        return rows + cpu_rows(apart(speak, folder, "cpu")) + converting


def gpu_rows(card: str, gpu: Figures) -> Table:
    return [
        (f"{card}: times real time", f"{gpu.pace:.2f}"),
        ("first audio", f"{gpu.first_audio_ms:.0f} ms"),
        ("its memory", f"{gpu.gibibytes:.1f} GiB"),
    ]


def cpu_rows(cpu: Figures) -> Table:
    bandwidth = memory_bandwidth()
    share = cpu.pace * RATE_HZ / FRAME_SAMPLES * FRAME_BYTES / bandwidth
    return [
        ("CPU: times real time", f"{cpu.pace:.2f}"),
        (f"of what {bandwidth / 1e9:.0f} GB/s allows", f"{share:.0%}"),
        ("first audio", f"{cpu.first_audio_ms:.0f} ms"),
        ("its memory", f"{cpu.gibibytes:.1f} GiB"),
    ]


def speak(folder: Path, backend_id: str) -> Figures:
    """The pace counts from the text to the last sound, so it includes reading the prompt."""
    card_before = used_gibibytes()
    voice = drama3.load(folder, {}, backends()[backend_id])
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
    held = (
        psutil.Process().memory_info().rss / 2**30 if backend_id == "cpu" else used_gibibytes() - card_before
    )
    return Figures(median(paces[1:]), median(waits[1:]), held)  # the first also reads the reference


def memory_bandwidth() -> float:
    """Bytes a second that all cores read together, at best."""

    def seconds() -> float:
        start = time.perf_counter()
        list(pool.map(np.max, parts))
        return time.perf_counter() - start

    with ThreadPoolExecutor(cores := os.cpu_count()) as pool:
        parts = list(pool.map(lambda _: np.ones((1 << 30) // cores, np.int32), range(cores)))
        return sum(part.nbytes for part in parts) / min(seconds() for _ in range(7))


def conversion_rows(folder: Path) -> Table:
    """Layers are converted one at a time, so one of each kind needs as much memory as forty."""
    short = resized(FULL, text={"layer_types": FULL["text_config"]["layer_types"][2:4]})
    source = apart(partial(write_drama3, residual_codes=0), folder / "source", short)
    write_full_size_codec(source / "codec.pth")
    (target := folder / "converted").mkdir()
    _, peak_mb = seconds_and_peak_mb([sys.executable, "-m", __name__, source, target])
    shutil.rmtree(source)
    return [("memory while converting", f"{peak_mb / 1000:.1f} GB")]


if __name__ == "__main__":
    drama3.build(*map(Path, sys.argv[1:]), find_model("drama3").options, lambda done: None)
