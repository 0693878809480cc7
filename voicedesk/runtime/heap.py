"""Giving freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """Trims the heap, or glibc would keep a dropped model's hundreds of megabytes for the program."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
