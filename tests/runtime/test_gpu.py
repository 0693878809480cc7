import os
import platform
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from voicedesk.runtime import gpu
from voicedesk.runtime.gpu import Gpu, find_gpu, from_metadata

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


@pytest.mark.skipif(not SWIFTSHADER.exists(), reason="needs Debian's chromium-common and libvulkan1")
def test_vulkan_gives_a_name_and_a_size_and_knows_a_card_from_shared_memory():
    script = "from voicedesk.runtime.gpu import *; print(repr(find_gpu()))"
    environment = os.environ | {"VK_ICD_FILENAMES": str(SWIFTSHADER), "PATH": ""}
    shown = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[2], text=True
    )
    assert shown.startswith("Gpu(name='SwiftShader Device")
    assert shown.endswith(f"memory_bytes={2 * 2**30}, shared=True)\n")


@pytest.mark.skipif(os.name == "nt", reason="runs a shell script")
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 'RTX 4090, 24564'; echo 'GT 1030, 2048'", Gpu("RTX 4090", 24564 * 2**20)),
        ("echo 'GB10, [N/A]'", None),
        ("echo 'Failed to initialize NVML'; exit 18", None),
    ],
)
def test_nvidia_smi_is_asked_and_what_it_cannot_say_is_unknown(tmp_path, monkeypatch, script, expected):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(gpu, "_VULKAN_LOADER", "absent")
    assert find_gpu() == expected


def test_windows_describes_a_card_but_not_integrated_graphics():
    card = {"Description": "Radeon RX 7800 XT", "DxgiVideoMemory": "16177 MB"}
    assert from_metadata(card) == Gpu("Radeon RX 7800 XT", 16177 * 2**20)
    assert from_metadata({"Description": "Iris Xe", "DxgiVideoMemory": "128 MB"}) is None
    assert from_metadata({}) is None


def test_apple_silicon_shares_the_machines_memory(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    found = find_gpu()
    assert found.shared
    assert 0.5 < found.memory_bytes / psutil.virtual_memory().total < 1
