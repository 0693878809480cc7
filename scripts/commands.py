"""usage: ./run [WORDS]

  ./run [OPTIONS]        open the window, which offers models; without a screen, run the demo
  ./run demo [OPTIONS]   one spoken turn on a bundled question
  ./run cuda             install the `cuda` backend's packages, for NVIDIA cards
  ./run test [ARGS]      run pytest; `-m quick -n 2` takes minutes and downloads no model
  ./run check            run ruff, mypy and import-linter
  ./run bench [ARGS]     run the benchmarks
  ./run package [TARGET] build this system's installers, or `windows` from Linux, into dist/
  ./run lock [--upgrade] remake requirements/ from pyproject.toml

Any other words go to voicedesk:
"""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from scripts import environment, locks, system
from scripts.environment import PYTHON
from scripts.process import ROOT, exec_command, report, unwind_on_termination
from voicedesk.desktop import libraries
from voicedesk.desktop.executable import RUN_SCRIPT_VARIABLE
from voicedesk.errors import VoicedeskError

# -P: a stray numpy.py in the user's folder must not stand in for the real one.
_MODULE = (PYTHON, "-P", "-m")
_CUDA_DECLINED = environment.VENV / "cuda-declined"
_CHECKS = {
    "ruff check": ["-m", "ruff", "check"],
    "ruff format": ["-m", "ruff", "format", "--check"],
    "mypy": ["-m", "mypy"],
    # import-linter has no __main__, and the scripts that pip writes break when the checkout moves.
    "lint-imports": ["-c", "from importlinter.cli import lint_imports_command as main; main()", "--no-logo"],
}


def main(words: list[str]) -> int:
    unwind_on_termination()
    try:
        _dispatch(words)
    except VoicedeskError as error:
        report(str(error))
        return 1
    except OSError as error:
        report(f"{error}. Check that the checkout is whole and writable, with disk space to spare.")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _dispatch(words: list[str]) -> None:
    first = words[0] if words else None
    if first in _COMMANDS:
        _COMMANDS[first](words[1:])
    elif first in ("-h", "--help"):
        print(__doc__, flush=True)
        voicedesk(words)
    elif first is None or (first.startswith("-") and first != "--version"):
        window(words)
    else:
        voicedesk(words)


def voicedesk(words: list[str]) -> None:
    environment.ensure("runtime")
    os.environ[RUN_SCRIPT_VARIABLE] = str(ROOT / ("run.cmd" if sys.platform == "win32" else "run"))
    exec_command(*_MODULE, "voicedesk", *words)


def window(options: list[str]) -> None:
    if not libraries.has_screen():
        report("There is no screen for the window, so here is the demo: ./run demo")
        return demo(options)
    absent = system.provide(libraries.for_window() + libraries.for_sound())
    libraries.require_window_libraries()
    if absent:
        report(f"There will be no sound. {libraries.install_advice(absent)}")
    _offer_cuda()
    return voicedesk(options)


def demo(options: list[str]) -> None:
    _offer_cuda()
    voicedesk(["demo", "--download", *options])


def cuda(arguments: list[str]) -> None:
    if arguments:
        report("cuda takes no arguments.")
        raise SystemExit(2)
    environment.ensure("runtime", "cuda")
    report("The cuda backend's packages are installed. `./run backends` shows whether it finds a card.")


def _offer_cuda() -> None:
    """Where there is an NVIDIA driver, offers the `cuda` backend, until the user has answered."""
    if not shutil.which("nvidia-smi") or environment.has("cuda") or _CUDA_DECLINED.exists():
        return
    environment.ensure("runtime")
    report("This machine has an NVIDIA driver. `./run cuda` downloads 70 MB that make its card much faster.")
    if not system.can_ask():
        return
    if system.user_agrees("Do that now?"):
        environment.ensure("runtime", "cuda")
    else:
        _CUDA_DECLINED.touch()


def say(arguments: list[str]) -> None:
    if not any(word.startswith(("--out", "--dry-run", "--help", "-h")) for word in arguments):
        system.provide(libraries.for_sound())
    voicedesk(["say", *arguments])


def test(arguments: list[str]) -> None:
    environment.ensure("runtime", "dev")
    if absent := system.provide(system.VIRTUAL_DESK):
        report(f"Some tests will be left out. {libraries.install_advice(absent)}")
    options = ["-c", str(ROOT / "pyproject.toml")]
    if set(absent) & set(libraries.QT):  # pytest-qt would fail to import Qt, and end the whole run
        options += ["-p", "no:pytest-qt", f"--ignore={ROOT / 'tests' / 'gui'}"]
    # pytest heeds `testpaths` only in the checkout's root. Elsewhere it would search the user's folder.
    if Path.cwd() != ROOT and not any(Path(word.partition("::")[0]).exists() for word in arguments):
        options.append(str(ROOT / "tests"))
    exec_command(*_MODULE, "pytest", *options, *arguments)


def check(arguments: list[str]) -> None:
    if arguments:
        report("check takes no arguments.")
        raise SystemExit(2)
    environment.ensure("runtime", "dev")
    failed = [name for name, words in _CHECKS.items() if subprocess.call([PYTHON, *words], cwd=ROOT)]
    if failed:
        raise VoicedeskError(f"Failed: {', '.join(failed)}. The findings are above.")


def bench(arguments: list[str]) -> None:
    environment.ensure("runtime", "dev")
    if absent := system.provide(system.VIRTUAL_DESK):
        report(f"The window cannot be timed. {libraries.install_advice(absent)}")
    exec_command(*_MODULE, "benchmarks", *arguments)


def package(arguments: list[str]) -> None:
    # Qt draws the icons, NVRTC compiles the kernels, and uv fills the build's own environment.
    environment.ensure("runtime", "cuda", "locking")
    exec_command(PYTHON, "-I", ROOT / "packaging" / "installers", *arguments)


def lock(uv_options: list[str]) -> None:
    environment.ensure("locking")
    locks.regenerate(PYTHON, uv_options)


_COMMANDS: dict[str, Callable[[list[str]], None]] = {
    command.__name__: command for command in (demo, cuda, say, test, check, bench, package, lock)
}
