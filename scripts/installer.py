"""pip, which is the installer because it already follows the user's index, proxy and certificates."""

import importlib.util
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.process import require, run_step
from voicedesk.errors import VoicedeskError

_NO_PIP = (
    "This Python has no pip, and none could be fetched. "
    "Check the network, or install the python3-venv package, and run this again."
)
_NO_DOWNLOAD = (
    "Could not download the Python packages; pip's reason is above. "
    "Check the network and pip's index, proxy and certificate settings, and run this again."
)
_NO_INSTALL = "Could not install the Python packages. Check the free disk space, and run this again."


class Pip:
    def __init__(self, python: Path) -> None:
        self._python = python

    def bootstrap(self, site_packages: Path) -> None:
        """Gives a new environment a first pip, from Python's own copy or else from Debian's."""
        if importlib.util.find_spec("ensurepip"):
            require(self._python, "-Im", "ensurepip", otherwise=_NO_INSTALL)
        else:
            with TemporaryDirectory() as scratch:
                shutil.unpack_archive(_fetch_debian_pip(Path(scratch)), site_packages, "zip")

    @contextmanager
    def downloaded(self, locks: list[Path]) -> Iterator[str]:
        """A temporary folder of the locks' wheels, each checked against its hash."""
        with TemporaryDirectory() as wheels:
            download = self._command("download", locks)
            require(*download, "--dest", wheels, otherwise=_NO_DOWNLOAD, quiet=not sys.stderr.isatty())
            yield wheels

    def install(self, locks: list[Path], wheels: str) -> None:
        options = ["--no-index", "--find-links", wheels, "--no-user"]
        require(*self._command("install", locks), *options, otherwise=_NO_INSTALL)

    def _command(self, verb: str, locks: list[Path]) -> list[str | Path]:
        # Wheels only: building from source would fetch tools that no lock pins.
        strict = ["--require-hashes", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check"]
        return [self._python, "-Im", "pip", verb, *strict, *(f"--requirement={lock}" for lock in locks)]


def _fetch_debian_pip(scratch: Path) -> Path:
    """Downloads pip's wheel, which Debian ships apart from Python. With its own lists, apt needs no root."""
    if not shutil.which("apt-get"):
        raise VoicedeskError(_NO_PIP)
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
    run_step(*apt, "update")  # one dead source among several is no reason to stop
    require(*apt, "download", "python3-pip-whl", cwd=scratch, otherwise=_NO_PIP)
    require("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "files", otherwise=_NO_PIP)
    return next(scratch.glob("files/usr/share/python-wheels/pip-*.whl"))
