"""Loading PortAudio, and the one thread that calls it.

PortAudio is not thread-safe, WASAPI wants the thread that initialised it, and a driver may hang.
So every call is a job for one thread, and whoever waits for a job does so with a timeout.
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

EXIT_TIMEOUT_S = 2.0
_INSTALL_COMMANDS = {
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
"""Callbacks that close their owners' streams. They run at exit, before sounddevice frees the streams."""


def submit(job: Callable[[], _Result]) -> Future[_Result]:
    """Queues a job for PortAudio's thread.

    That is no executor, as Python would wait for a hung one at exit.
    """
    if _started.acquire(blocking=False):
        threading.Thread(target=_run_jobs, name="portaudio", daemon=True).start()
    future: Future[_Result] = Future()
    _jobs.put((job, future))
    return future


def load() -> ModuleType:
    """Returns the sounddevice module. Raises `OSError` where PortAudio is not installed."""
    import sounddevice

    _set_up_once()
    module: ModuleType = sounddevice
    return module


def install_command() -> str:
    """Returns the shell command that installs PortAudio with this system's package manager."""
    commands = (command for manager, command in _INSTALL_COMMANDS.items() if shutil.which(manager))
    return next(commands, _INSTALL_COMMANDS["apt-get"])


def _run_jobs() -> None:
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
    atexit.register(_release_streams)
    with suppress(OSError):  # ALSA prints every probe and underrun to stderr unless it has a handler
        ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(_ALSA_HANDLER)


def _release_streams() -> None:
    for release in list(before_exit):
        release()
    wait([submit(lambda: None)], EXIT_TIMEOUT_S)
