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


def bandwidth() -> float:
    """Returns the bytes a second that a large copy within an NVIDIA card reads and writes."""
    device, size = Device.shared(), 2**30
    source, target = (device.empty(1, size, np.uint8) for _ in range(2))
    return 2000 * size / median_ms(lambda _: (target.copy_from(source), device.wait()), range(9))


def packed_bytes(weights: Weights, names: list[str]) -> int:
    """Returns the size of these matrices as the CUDA kernels read them."""
    return sum(Layout(weights.matrices[name]).size_bytes for name in names)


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
