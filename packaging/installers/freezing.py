"""Running PyInstaller on voicedesk.spec, with the locked packages and no others."""

import sys
from collections.abc import Sequence
from pathlib import Path

from installers.application import NAME, PACKAGING
from installers.steps import emptied, step
from scripts import locks
from scripts.process import ROOT, report
from voicedesk.runtime.cuda import compiler

Command = Sequence[str | Path]
_UV = (sys.executable, "-m", "uv")
# NVRTC is not free software, so an installer holds its results and not NVRTC itself.
_CUDA_ARCHITECTURES = (75, 80, 86, 89, 90, 100, 120, 121)


def own_python(work: Path) -> Command:
    """Returns the Python of the build's own environment.

    The development tools in the checkout's .venv would be swept in as optional imports.
    """
    venv = work / "venv"
    step("Making the build's environment", *_UV, "venv", "--clear", "--python", sys.executable, venv)
    python = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    install_packages("--python", python)
    return [python]


def install_packages(*where: str | Path) -> None:
    strict = ["--require-hashes", "--only-binary=:all:", "--link-mode=copy"]
    wanted = map(locks.path, ("runtime", "cuda", "packaging"))
    step("Installing the locked packages", *_UV, "pip", "sync", *strict, *where, *wanted)


def freeze(python: Command, work: Path) -> Path:
    """The folder that holds the program. The spec finds its icon and the kernels in `work`."""
    kernels = emptied(work / "kernels")
    if sys.platform != "darwin":
        report("Compiling the CUDA kernels")
        for architecture in _CUDA_ARCHITECTURES:
            compiler.compile_into(kernels, architecture)
        for file in kernels.iterdir():
            file.chmod(0o644)  # they were written for their owner alone
    frozen, analysis = emptied(work / "frozen"), emptied(work / "analysis")
    # Relative paths mean the same under Wine.
    output, scratch, spec = (
        path.relative_to(ROOT) for path in (frozen, analysis, PACKAGING / f"{NAME}.spec")
    )
    options = [f"--distpath={output}", f"--workpath={scratch}", "--log-level=WARN"]
    step("Freezing the program", *python, "-P", "-m", "PyInstaller", *options, spec)
    return frozen / NAME


def self_test(program: Command) -> None:
    step("Testing the frozen program", *program, "--child", "self-test")
