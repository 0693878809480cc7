"""Drama 3 at full size on random weights, through the product's engine, on WebGPU and on the CPU."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.report import Skipped, Table, against
from tests.support.drama3 import FULL, random_tensor, write_text_files
from tests.support.drama3_codec import write_full_size_codec
from voicedesk.cancel import CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ, convert_codec
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.convert import Converter
from voicedesk.engines.drama3.voice import OWN_VOICE_FILE
from voicedesk.engines.protocols import Delivery
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.providers import backends, describe_device
from voicedesk.runtime.quantise import Precision
from voicedesk.runtime.weights import DATA_FILE, WeightWriter

FRAME_BYTES = 3.2e9
_MEMORY_BYTES = 48e9
_REFERENCE_FRAMES = 130
_SPEECH_S = 4
# The stand-in tokenizer makes one token of each of these words, as the real one does of most.
_SENTENCES = [" ".join(["ab"] * words) + "." for words in (12, 13, 14, 15, 16)]


@dataclass(frozen=True)
class Figures:
    pace: float
    first_audio_ms: float
    gibibytes: float


def measure() -> Table:
    if psutil.virtual_memory().available < _MEMORY_BYTES:
        raise Skipped(f"it needs {_MEMORY_BYTES / 1e9:.0f} GB of free memory")
    rows = [("Drama 3, with sampling and codec", "measured", "target")]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = random_drama3(Path(temporary))
        try:
            card = _nvidia("name") or describe_device(backends()["webgpu"])
            rows += gpu_rows(card, _in_own_process(folder, "webgpu"))
        except BackendError as error:
            rows.append(("WebGPU", f"not measured: {error}", ""))
        return rows + cpu_rows(_in_own_process(folder, "cpu"))


def gpu_rows(card: str, gpu: Figures) -> Table:
    return [
        (f"{card}: times real time", f"{gpu.pace:.2f}", against(gpu.pace >= 1.5, "1.5")),
        ("first audio", f"{gpu.first_audio_ms:.0f} ms", against(gpu.first_audio_ms <= 600, "600 ms")),
        ("its memory", f"{gpu.gibibytes:.1f} GiB", against(gpu.gibibytes < 22, "22 GiB")),
    ]


def cpu_rows(cpu: Figures) -> Table:
    bandwidth = memory_bandwidth()
    share = cpu.pace * RATE_HZ / FRAME_SAMPLES * FRAME_BYTES / bandwidth
    return [
        ("CPU: times real time", f"{cpu.pace:.2f}", ""),
        (f"of what {bandwidth / 1e9:.0f} GB/s allows", f"{share:.0%}", against(share >= 0.5, "half")),
        ("first audio", f"{cpu.first_audio_ms:.0f} ms", ""),
        ("its memory", f"{cpu.gibibytes:.1f} GiB", against(cpu.gibibytes < 22, "22 GiB")),
    ]


def speak(folder: Path, backend_id: str) -> Figures:
    """The pace counts from the text to the last sound, so it includes reading the prompt."""
    card_before = float(_nvidia("memory.used") or "nan")
    voice = drama3.load(folder, {}, backends()[backend_id])
    paces, waits = [], []
    for sentence in [_SENTENCES[0], *_SENTENCES]:
        start, sounds = time.perf_counter(), []
        for chunk in voice.open(Delivery(), CancelToken()).speak(sentence):
            if chunk.duration_s:
                sounds.append((time.perf_counter() - start, chunk.duration_s))
            if (said_s := sum(duration for _, duration in sounds)) >= _SPEECH_S:
                break
        paces.append(said_s / sounds[-1][0])
        waits.append(1000 * sounds[0][0])
    card_mebibytes = float(_nvidia("memory.used") or "nan") - card_before
    held = psutil.Process().memory_info().rss / 2**30 if backend_id == "cpu" else card_mebibytes / 1024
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


def random_drama3(folder: Path, published: dict = FULL, *, copies: bool = True) -> Path:
    """Converts one layer of each kind, and installs copies of it for the others, which are as slow to run."""
    write_text_files(folder, published)
    config = Config.read(folder)
    with WeightWriter(folder) as writer:
        book_size = convert_codec(write_full_size_codec(folder / "codec.pth"), writer)
        converter = _Converter(config, _RandomCheckpoint(), writer, Precision(8, 64))
        converter.ends()
        for attends in (False, True):
            converter.layer(config.layer_attends.index(attends))
        short = replace(config, shared_layers=1, books=2)
        _Converter(short, _RandomCheckpoint(), writer, Precision(8, 64)).tower(book_size)
    backbone = {
        f"layers.{index}.": f"layers.{config.layer_attends.index(attends)}."
        for index, attends in enumerate(config.layer_attends)
    }
    like = {f"language_model.{name}": f"language_model.{first}" for name, first in backbone.items()}
    like |= {f"{name}.": re.sub(r"\d+$", "0.", name) for name in config.tower_layers}
    like |= {f"heads.{index}": "heads.0" for index in range(config.books - 1)}
    _repeat(folder, like, copies)
    codes = np.random.default_rng(0).integers(book_size, size=(_REFERENCE_FRAMES, config.books))
    voice = {"format": 1, "transcript": _SENTENCES[-1], "codes": codes.tolist()}
    (folder / OWN_VOICE_FILE).write_text(json.dumps(voice))
    return folder


class _RandomCheckpoint:
    def read_stored(self, name: str, *shape: int) -> np.ndarray:
        """Each row of a large matrix is the last moved along by one, which takes no time to make."""
        if len(shape) != 2 or name.endswith("_inv"):
            return random_tensor(name, shape)
        scaled = random_tensor(name, (shape[0] // shape[1] + 2, shape[1])).ravel()
        return np.lib.stride_tricks.sliding_window_view(scaled, shape[1])[: shape[0]]

    def read(self, name: str, *shape: int) -> np.ndarray:
        return self.read_stored(name, *shape).astype(np.float32, order="C")


class _Converter(Converter):
    def _expert(self, name: str) -> tuple:
        return _any_expert(self, int(name.rpartition(".")[2]) % 8)


@cache
def _any_expert(converter: Converter, index: int) -> tuple:
    return Converter._expert(converter, f"any.experts.{index}")


def _repeat(folder: Path, like: dict[str, str], copies: bool) -> None:
    index = json.loads((folder / "weights.json").read_text())
    stored = np.memmap(folder / DATA_FILE, np.uint8, "r")
    first = {table: dict(index[table]) for table in ("matrices", "tensors")}
    with (folder / DATA_FILE).open("ab") as data:
        for part, original in like.items():
            for table, entries in first.items():
                for name, entry in entries.items():
                    if original in name and part != original:
                        if table == "tensors" and copies:
                            data.write(bytes(-data.tell() % 64))
                            offset = data.tell()
                            data.write(stored[entry["offset"] :][: entry["length"]])
                            entry = entry | {"offset": offset}
                        index[table][name.replace(original, part)] = entry
    (folder / "weights.json").write_text(json.dumps(index))


def _in_own_process(folder: Path, backend_id: str) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(speak, folder, backend_id).result()


def _nvidia(question: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={question}", "--format=csv,noheader,nounits", "--id=0"]
    return subprocess.check_output(command, text=True).strip() if shutil.which("nvidia-smi") else ""
