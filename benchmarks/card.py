"""The graphics card that the GPU benchmarks run on."""

import shutil
import subprocess
from contextlib import suppress

import numpy as np

from benchmarks.report import Skipped
from benchmarks.timing import median_ms
from voicedesk.runtime.backends import Backend, BackendError
from voicedesk.runtime.cuda.device import Buffer, Device
from voicedesk.runtime.cuda.packing import Layout
from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.executor import executor_of
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights


def webgpu() -> tuple[Backend, str]:
    """Returns the WebGPU backend and the card's name."""
    return _find("webgpu")


def gpu_backends() -> tuple[list[str], str]:
    """Returns the ids of the GPU backends that are here, and the card's name."""
    found = {}
    for name in ("cuda", "webgpu"):
        with suppress(Skipped):
            found[name] = _find(name)[1]
    if not found:
        raise Skipped("it needs a GPU")
    return list(found), next(iter(found.values()))


def _find(name: str) -> tuple[Backend, str]:
    try:
        description = executor_of(backend := backends()[name]).describe_device(backend)
    except BackendError as error:
        raise Skipped(str(error)) from error
    return backend, _nvidia("name") or description


def bandwidth(from_host: bool = False) -> float:
    """Returns the bytes a second that a large copy reads and writes on an NVIDIA card, or NaN with none."""
    try:
        device, size = Device.shared(), 2**30
    except BackendError:
        return float("nan")
    source, target = (device.empty(1, size, np.uint8, on_host=each) for each in (from_host, False))
    copy_ms = median_ms(lambda _: (target.copy_from(source), device.wait()), range(9))
    return (1 if from_host else 2) * size / copy_ms * 1000


def of_bandwidth(size_bytes: float, ms: float, bytes_per_s: float) -> str:
    return f"{size_bytes / ms / 1e6:,.0f} of {bytes_per_s / 1e9:,.0f}"


def matrix_bytes(weights: Weights, names: list[str], backend: Backend) -> int:
    """Returns the size of these matrices as the backend reads them."""
    if backend.has_kernels:
        return sum(Layout(weights.matrices[name]).size_bytes for name in names)
    return sum(weights.tensors[f"{name}.{part}"].length for name in names for part in ("weight", "scales"))


def products_and_rest(program: Program) -> str:
    """Counts and times the matrix products of a program that has just run, and then its other kernels."""
    parts = []
    for is_product in (True, False):
        part = Program(program.device, program.positions)
        part.launches = [each for each in program.launches if ("multiply" in each.kernel) == is_product]
        part.finish()
        ms = median_ms(lambda part: (part.run(), part.device.wait()), [part] * 9)
        parts.append(f"{len(part.launches)} in {ms:.1f} ms")
    return "; ".join(parts)


def with_caps(names: list[str], caps_gibibytes: tuple[int, ...]) -> dict[str, tuple[str, int]]:
    """Returns each backend with no cap (0), and `cuda` with each cap too, by their columns' headings."""
    cases = [(name, cap) for name in names for cap in (0, *caps_gibibytes) if name == "cuda" or not cap]
    return {f"`{name}`" + (f", capped at {cap} GiB" if cap else ""): (name, cap) for name, cap in cases}


class CardMemory:
    """The card's memory that this process takes from now on. With a cap, a ballast takes all the rest."""

    def __init__(self, cap_gibibytes: float = 0) -> None:
        self._before = used_gibibytes()
        self._ballast: Buffer | None = None
        if cap_gibibytes:
            device = Device.shared()
            left_bytes = int((cap_gibibytes - self.gibibytes) * 2**30)  # the context counts too
            if device.free_bytes > left_bytes:
                self._ballast = device.empty(1, device.free_bytes - left_bytes, np.uint8)

    @property
    def gibibytes(self) -> float:
        return used_gibibytes() - self._before - (self._ballast.width / 2**30 if self._ballast else 0)


def used_gibibytes() -> float:
    """Returns the GPU memory in use. Only NVIDIA's cards report it."""
    return float(_nvidia("memory.used") or "nan") / 1024


def _nvidia(question: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={question}", "--format=csv,noheader,nounits", "--id=0"]
    return subprocess.check_output(command, text=True).strip() if shutil.which("nvidia-smi") else ""
