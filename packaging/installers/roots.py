"""Small Debian systems in folders: one holds Wine, and others stand for a user's clean machine."""

import os
import sys
from pathlib import Path

from installers.steps import emptied, require_programs, step
from voicedesk.errors import VoicedeskError

_PATH = "/usr/sbin:/usr/bin"


def make(root: Path, release: str, *packages: str) -> None:
    """Makes a small Debian system in a folder, unless it is there already."""
    stamp, recipe = root / "recipe", " ".join([release, *packages])
    if sys.platform != "linux" or os.geteuid() != 0:
        raise VoicedeskError("Making a Debian system in build/ needs root. Use sudo, or a virtual machine.")
    require_programs(debootstrap="debootstrap", bwrap="bubblewrap")
    if stamp.exists() and stamp.read_text() == recipe:
        return
    step(f"Making a Debian {release} system", "debootstrap", "--variant=minbase", release, emptied(root))
    if packages:
        step(f"Installing {', '.join(packages)} in it", *inside(root), *apt_install(*packages))
    stamp.write_text(recipe)


def inside(root: Path, *shared: Path) -> list[str]:
    """The words to put before a command. The `shared` folders keep their paths in there."""
    words = [
        "bwrap",
        "--bind",
        str(root),
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--ro-bind",
        "/sys",
        "/sys",
    ]
    words += ["--chmod", "1777", "/dev/shm", "--die-with-parent", "--setenv", "PATH", _PATH]
    for folder in shared:
        words += ["--dir", str(folder.parent), "--bind", str(folder), str(folder)]  # or only root could enter
    return words


def apt_install(*packages: str) -> list[str]:
    return [
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "install",
        "-y",
        "--no-install-recommends",
        *packages,
    ]
