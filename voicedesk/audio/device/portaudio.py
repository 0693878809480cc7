"""Loading PortAudio, and the one thread that calls it.

PortAudio is not thread-safe, WASAPI wants the thread that initialised it, and a driver may hang.
So every call is a job for one thread, and whoever waits for a job does so with a time limit.
"""

import atexit
import ctypes
import functools
import logging
import queue
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from types import ModuleType
from typing import Any, TypeVar

EXIT_LIMIT_S = 2.0
_INSTALL_LINES = {
    "apt-get": "sudo apt-get install libportaudio2 libasound2-plugins",
    "dnf": "sudo dnf install portaudio",
    "pacman": "sudo pacman -S portaudio",
    "zypper": "sudo zypper install libportaudio2",
    "apk": "sudo apk add portaudio",
}

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")
_jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
_started = threading.Lock()

before_exit: set[Callable[[], None]] = set()
"""Whoever may hold a stream leaves here a way to make it let go."""


def submit(job: Callable[[], _Result]) -> Future[_Result]:
    """Runs jobs in order. Not an executor, as Python would wait for a hung one at exit."""
    if _started.acquire(blocking=False):
        threading.Thread(target=_work, name="portaudio", daemon=True).start()
    future: Future[_Result] = Future()
    _jobs.put((job, future))
    return future


def load() -> ModuleType:
    """The sounddevice module. Raises `OSError` where PortAudio is not installed."""
    import sounddevice

    _set_up_once()
    module: ModuleType = sounddevice
    return module


def install_line() -> str:
    lines = (line for manager, line in _INSTALL_LINES.items() if shutil.which(manager))
    return next(lines, _INSTALL_LINES["apt-get"])


def _work() -> None:
    while True:
        job, future = _jobs.get()
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)


_ALSA_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int, ctypes.c_char_p)(
    lambda file, line, function: _log.debug("ALSA complained in %r", function)
)


@functools.cache
def _set_up_once() -> None:
    # Registered after sounddevice's own handler, so it runs before that one frees every stream.
    atexit.register(_let_go)
    with suppress(OSError):  # ALSA prints every probe and underrun to stderr unless it has a handler
        ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(_ALSA_HANDLER)


def _let_go() -> None:
    for release in list(before_exit):
        release()
    wait([submit(lambda: None)], EXIT_LIMIT_S)
