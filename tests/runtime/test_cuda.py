"""What the `cuda` backend does with no card: compiling its kernels, and saying why it cannot run."""

import re
import sys
from types import SimpleNamespace

import pytest

from voicedesk import paths
from voicedesk.runtime.backends import CUDA, BackendError
from voicedesk.runtime.cuda import compiler, describe_device, driver


@pytest.mark.parametrize("architecture", [75, 80, 89, 90], ids=["Turing", "Ampere", "Ada", "Hopper"])
def test_every_kernel_that_is_launched_compiles(architecture):
    pytest.importorskip("cuda.bindings.nvrtc", reason="needs NVRTC: ./run cuda")
    launchers = "".join(path.read_text("utf-8") for path in compiler.KERNELS.parent.glob("*.py"))
    names = set(re.findall(r'launch\(\s*f?"(\w+)', launchers))
    code = compiler.compile_for(f"sm_{architecture}")
    assert len(names) > 10
    assert [name for name in names if f".text.{name}".encode() not in code] == []


def test_compiled_code_is_kept_until_it_is_damaged_or_its_source_changes(monkeypatch):
    compiled = []
    monkeypatch.setattr(compiler, "compile_for", lambda target: compiled.append(target) or target.encode())
    assert [compiler.library(each) for each in (86, 75, 86)] == [b"sm_86", b"sm_75", b"sm_86"]
    (stored,) = paths.cache().glob("*/sm_86*")
    stored.write_bytes(stored.read_bytes()[:-1])
    assert compiler.library(86) == b"sm_86"
    monkeypatch.setattr(compiler, "_sources", lambda: {b"other.cu": b""})
    compiler.library(86)
    assert compiled == ["sm_86", "sm_75", "sm_86", "sm_86"]
    assert len(list(paths.cache().glob("*/sm_86*"))) == 1


def test_without_its_packages_it_says_how_to_get_them(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    driver.bindings.cache_clear()
    with pytest.raises(BackendError, match=r"not installed.*voicedesk\[cuda\]"):
        describe_device(CUDA)


def test_an_old_driver_is_named_with_the_fix(monkeypatch):
    monkeypatch.setattr(driver, "bindings", lambda: SimpleNamespace(cuDriverGetVersion=lambda: (0, 12_040)))
    with pytest.raises(BackendError, match=r"too old: it has CUDA 12\.4\. Update it to series 580"):
        describe_device(CUDA)
