"""Giving freed memory back to the system, and keeping the garbage collector off what will stay."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_allocations() -> Iterator[None]:
    """Pauses garbage collection, and then exempts every live object from it until `gc.unfreeze`.

    A full collection over the modules and models would hold the GIL for 150 ms, and find next to nothing.
    """
    gc.collect()  # or earlier garbage would be exempt too
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def release_freed_memory() -> None:
    """Trims the heap, or glibc would keep a dropped model's hundreds of megabytes for the program."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
