"""A disk that takes no more."""

from contextlib import contextmanager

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
