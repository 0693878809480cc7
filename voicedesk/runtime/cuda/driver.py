"""NVIDIA's driver: calling it, wording its failures, and finding the card."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from voicedesk.runtime.backends import CUDA, OUT_OF_MEMORY_FIX, BackendError
from voicedesk.runtime.crash_marker import call_marked

MISSING_PACKAGES_FIX = "With an NVIDIA card, install voicedesk[cuda], or in a checkout run `./run cuda`."
_OLDEST_DRIVER = 13_000  # CUDA 13.0, which came with series 580
_OLDEST_ARCHITECTURE = 75
_RETEST = "Run `voicedesk backends --retest`, and report it if it happens again."


@dataclass(frozen=True)
class Card:
    name: str
    architecture: int
    """Its compute capability, such as 86 for 8.6."""
    multiprocessors: int
    memory_bytes: int
    driver_version: int


@cache
def bindings() -> Any:
    """Returns NVIDIA's module of the driver's functions and types."""
    try:
        from cuda.bindings import driver
    except ImportError as error:
        raise BackendError(CUDA, "its packages are not installed", MISSING_PACKAGES_FIX) from error
    return driver


def call(function: str, *arguments: object) -> Any:
    """Calls the driver, and returns the first result, if there is one. Raises `BackendError`."""
    status, *results = call_marked(lambda: getattr(bindings(), function)(*arguments), is_accelerated=True)
    if status:
        raise _failure(function, status.name)
    return results[0] if results else None


def find_card() -> Card:
    """Returns the card that the driver puts first, which is the fastest. Raises `BackendError`."""
    try:
        version = call("cuDriverGetVersion")
    except RuntimeError as error:  # the bindings look for the driver's library on their first call
        raise BackendError(CUDA, "there is no NVIDIA driver") from error
    if version < _OLDEST_DRIVER:
        raise BackendError(
            CUDA,
            f"the NVIDIA driver is too old: it has CUDA {version // 1000}.{version % 1000 // 10}",
            "Update it to series 580 or later.",
        )
    call("cuInit", 0)
    major, minor, multiprocessors = (
        call("cuDeviceGetAttribute", getattr(bindings().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), 0)
        for name in ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MULTIPROCESSOR_COUNT")
    )
    name = call("cuDeviceGetName", 256, 0).partition(b"\0")[0].decode(errors="replace")
    card = Card(name, 10 * major + minor, multiprocessors, call("cuDeviceTotalMem", 0), version)
    if card.architecture < _OLDEST_ARCHITECTURE:
        raise BackendError(CUDA, f"{name} is older than Turing", "Use webgpu for this card.")
    return card


def _failure(function: str, status: str) -> BackendError:
    if status == "CUDA_ERROR_OUT_OF_MEMORY":
        memory = "the machine's" if function == "cuMemHostAlloc" else "the card's"
        return BackendError(CUDA, f"{memory} memory ran out", OUT_OF_MEMORY_FIX)
    if status == "CUDA_ERROR_NO_DEVICE":
        return BackendError(CUDA, "the NVIDIA driver finds no card")
    if function == "cuInit":
        return BackendError(CUDA, f"the NVIDIA driver does not start ({status})", "Restart, or reinstall it.")
    return BackendError(CUDA, f"work on the card failed ({status} in {function})", _RETEST)
