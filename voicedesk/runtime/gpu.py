"""How much memory the GPU has. No one source knows on every system, so several are asked in turn."""

import ctypes
import platform
import re
import struct
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import psutil

from voicedesk.runtime.backends import BackendError

_MIB = 2**20
_METAL_SHARE = 2 / 3  # of the machine's memory; macOS allows more on the largest
_VULKAN_LOADER = "vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"
_VULKAN_DISCRETE, _VULKAN_DEVICE_LOCAL = 2, 1


@dataclass(frozen=True)
class Gpu:
    name: str
    memory_bytes: int
    shared: bool = False
    """Whether its memory is the processor's too."""


def find_gpu() -> Gpu | None:
    """Returns the GPU, or None if unknown. It loads drivers, which may crash: call it in a child process."""
    for source in (_apple_silicon, _from_cuda, _from_nvidia_smi, _from_onnx_runtime, _from_vulkan):
        with suppress(OSError, ValueError, subprocess.SubprocessError, BackendError):
            if gpu := source():
                return gpu
    return None


def _apple_silicon() -> Gpu | None:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return None
    return Gpu("Apple silicon", int(psutil.virtual_memory().total * _METAL_SHARE), shared=True)


def _from_cuda() -> Gpu | None:
    """Returns the card that the `cuda` backend runs on. Of several, nvidia-smi may list another first."""
    from voicedesk.runtime.cuda.driver import find_card

    card = find_card()
    return Gpu(card.name, card.memory_bytes)


def _from_nvidia_smi() -> Gpu | None:
    listing = subprocess.check_output(
        ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"],
        text=True,
        timeout=20,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    name, _, mib = listing.partition("\n")[0].rpartition(",")
    return Gpu(name, int(mib) * _MIB)


def _from_onnx_runtime() -> Gpu | None:
    from voicedesk.runtime.ort import providers  # the window shows a `Gpu` before it has loaded this

    return _best([from_metadata(each) for each in providers.device_metadata()])


def from_metadata(metadata: Mapping[str, str]) -> Gpu | None:
    """Reads a discrete GPU from a device's metadata, which only Windows fills in.

    For integrated graphics, the size there is only a small reserved part.
    """
    size = re.fullmatch(r"(\d+) MB", metadata.get("DxgiVideoMemory", ""))
    if not size or int(size[1]) < 2048 or metadata.get("Discrete") == "0":
        return None
    return Gpu(metadata.get("Description", "The GPU"), int(size[1]) * _MIB)


def _from_vulkan() -> Gpu | None:
    vulkan, instance = ctypes.CDLL(_VULKAN_LOADER), ctypes.c_void_p()
    create_info = struct.pack("i60x", 1)  # a VkInstanceCreateInfo that asks for nothing
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return None
    try:
        devices, count = (ctypes.c_void_p * 16)(), ctypes.c_uint32(16)
        if vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices) < 0:
            return None
        return _best([_vulkan_device(vulkan, ctypes.c_void_p(each)) for each in devices[: count.value]])
    finally:
        vulkan.vkDestroyInstance(instance, None)


def _vulkan_device(vulkan: ctypes.CDLL, device: ctypes.c_void_p) -> Gpu:
    properties, memory = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(520)
    vulkan.vkGetPhysicalDeviceProperties(device, properties)
    vulkan.vkGetPhysicalDeviceMemoryProperties(device, memory)
    # Of those two structures: deviceType and deviceName; memoryHeapCount and memoryHeaps.
    kind, name = struct.unpack_from("16xI256s", properties)
    count, heaps = struct.unpack_from("260xI256s", memory)
    sizes = [
        size
        for size, flags in struct.iter_unpack("QI4x", heaps[: 16 * count])
        if flags & _VULKAN_DEVICE_LOCAL
    ]
    return Gpu(name.partition(b"\0")[0].decode(errors="replace"), max(sizes), kind != _VULKAN_DISCRETE)


def _best(found: list[Gpu | None]) -> Gpu | None:
    """Returns the first discrete GPU, as the backends choose, and integrated graphics if there is none."""
    return min(filter(None, found), key=lambda gpu: gpu.shared, default=None)
