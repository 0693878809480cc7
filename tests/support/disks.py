"""Disks that take no more."""

import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest


@contextmanager
def full_disk(room_bytes=0):
    """This process can write nothing past `room_bytes` of any file. It binds root too, unlike a mode."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class SmallDisk:
    """A real file system at `folder`, for what tells a full disk from a file that is too large."""

    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        self._folder.mkdir(exist_ok=True)
        mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", self._folder]
        if sys.platform != "linux" or not shutil.which("mount") or subprocess.run(mount).returncode:
            pytest.skip("needs the right to mount a tmpfs")
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self._folder], check=True)

    def fill(self):
        with suppress(OSError), (self._folder / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    def make_read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self._folder], check=True)
