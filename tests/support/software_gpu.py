"""Running a test's body on a software Vulkan device.

The plug-in reads its environment once, so each body runs in a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Debian's chromium-common has it. Debian 12's own lavapipe is too old for the plug-in.
_SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
_ROOT = Path(__file__).parents[2]
_CALL = "import pathlib, runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](pathlib.Path(sys.argv[3]))"


def on_software_gpu(function, folder):
    """Calls `function(folder)`, which must be a module's own, where the webgpu backend works."""
    if not _SWIFTSHADER.exists():
        pytest.skip("needs Debian's chromium-common and libvulkan1")
    software = {"VK_ICD_FILENAMES": str(_SWIFTSHADER), "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    command = [sys.executable, "-c", _CALL, function.__code__.co_filename, function.__name__, folder]
    done = subprocess.run(command, env=os.environ | software, cwd=_ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
