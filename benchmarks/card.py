"""The graphics card that the GPU benchmarks run on."""

import shutil
import subprocess

from benchmarks.report import Skipped
from voicedesk.runtime.backends import Backend, BackendError
from voicedesk.runtime.ort.providers import backends, describe_device


def webgpu() -> tuple[Backend, str]:
    """Returns the WebGPU backend and the card's name."""
    try:
        description = describe_device(backend := backends()["webgpu"])
    except BackendError as error:
        raise Skipped(str(error)) from error
    return backend, _nvidia("name") or description


def used_gibibytes() -> float:
    """Returns the GPU memory in use. Only NVIDIA's cards report it."""
    return float(_nvidia("memory.used") or "nan") / 1024


def _nvidia(question: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={question}", "--format=csv,noheader,nounits", "--id=0"]
    return subprocess.check_output(command, text=True).strip() if shutil.which("nvidia-smi") else ""
