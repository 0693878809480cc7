"""The checkout's .venv, and its stamp: a line for each finished part, which changes when its lock does."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts import locks
from scripts.installer import Pip
from scripts.process import ROOT, report

VENV = ROOT / ".venv"
if sys.platform == "win32":
    PYTHON = VENV / "Scripts" / "python.exe"
    _SITE_PACKAGES = VENV / "Lib" / "site-packages"
else:
    PYTHON = VENV / "bin" / "python"
    _SITE_PACKAGES = VENV / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
_STAMP = VENV / "stamp"
_MUTEX = VENV / "mutex"


def ensure(*lock_names: str) -> None:
    """Installs the named locks into .venv, unless its stamp shows that they are there."""
    if has("cuda"):  # once chosen, it stays, and is kept up to date
        lock_names = tuple(dict.fromkeys([*lock_names, "cuda"]))
    if all(_fingerprint(name) in _read_stamp() for name in ("installer", *lock_names)):
        return
    with _exclusive_lock():
        done = _read_stamp()
        if not done or not done <= {_fingerprint(name) for name in locks.SOURCES}:
            _create()
            done = {_fingerprint("installer")}
        if absent := [name for name in lock_names if _fingerprint(name) not in done]:
            _install(absent)
        _STAMP.write_text("\n".join(sorted(done | set(map(_fingerprint, absent)))), encoding="ascii")


def has(lock_name: str) -> bool:
    """Whether some version of the lock is installed."""
    return any(line.startswith(f"{lock_name} ") for line in _read_stamp())


def _fingerprint(lock_name: str) -> str:
    """Returns a lock's line in the stamp. It also changes with the Python that the packages are for."""
    python = os.fsencode(f"{Path(sys.base_prefix).resolve()} 3.{sys.version_info.minor}")
    return f"{lock_name} {hashlib.sha256(python + locks.path(lock_name).read_bytes()).hexdigest()}"


def _read_stamp() -> set[str]:
    whole = _STAMP.exists() and PYTHON.exists()
    return set(_STAMP.read_text(encoding="ascii", errors="replace").splitlines()) if whole else set()


@contextmanager
def _exclusive_lock() -> Iterator[None]:
    VENV.mkdir(exist_ok=True)
    with _MUTEX.open("w") as mutex:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(mutex, fcntl.LOCK_EX)
        yield


def _create() -> None:
    import venv  # slow to import, and most runs never get here

    report(f"Making the environment in {VENV}")
    _empty()
    venv.create(VENV, symlinks=sys.platform != "win32")
    # A relative path makes the checkout importable with no build, and still holds after it is moved.
    checkout = os.path.relpath(ROOT, _SITE_PACKAGES.resolve())
    (_SITE_PACKAGES / "voicedesk.pth").write_bytes(os.fsencode(checkout))
    Pip(PYTHON).bootstrap(_SITE_PACKAGES)
    _install(["installer"])


def _empty() -> None:
    _STAMP.unlink(missing_ok=True)
    for entry in set(VENV.iterdir()) - {_MUTEX}:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _install(lock_names: list[str]) -> None:
    """Installs the locks. It downloads first, so a dead network leaves a working environment as it was."""
    pip, files = Pip(PYTHON), [locks.path(name) for name in lock_names]
    report(f"Installing the packages in {' and '.join(f'requirements/{file.name}' for file in files)}")
    with pip.downloaded(files) as wheels:
        _STAMP.unlink(missing_ok=True)
        pip.install(files, wheels)
