"""How `voicedesk ctl`, and a second start, reach the running window.

The window listens on a Unix socket in a private folder, or on a named pipe on Windows. A socket's path
may have only about 100 bytes, so it cannot live in the home; a file there says where it is.

People bind `ctl` to keys, so whatever only the window needs is imported where it is used.
"""

from __future__ import annotations

import errno
import json
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.errors import VoicedeskError

TYPE_CHECKING = False  # spares importing `typing`
if TYPE_CHECKING:
    from multiprocessing.connection import Connection, Listener

COMMANDS = (
    *("press", "release", "toggle", "stop", "status", "quit", "show", "unload"),
    *("dictate", "dictate-press", "dictate-release", "copy-dictation"),
)

_ADDRESS_FILE = "control.json"
_LOCK_FILE = "control.lock"
_SOCKET_FILE = "voicedesk.sock"
_TIMEOUT_S = 10.0
_MAX_MESSAGE_BYTES = 4096
_LENGTH_BYTES = 4  # before each message, as the listener frames them
_ANY_PROCESS = -1
_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class NotRunningError(VoicedeskError):
    """No window is listening for this home."""

    def __init__(self) -> None:
        super().__init__("No voicedesk window is running. Start one with `voicedesk`.")


class AlreadyRunningError(VoicedeskError):
    """Another window holds this home's lock."""

    def __init__(self) -> None:
        super().__init__("A voicedesk window is already running. End it with `voicedesk ctl quit`.")


def send_command(command: str) -> dict[str, str]:
    """Sends one of `COMMANDS` to this home's window, and returns its response."""
    try:
        answer: dict[str, str] = json.loads(_exchange(_read_address(paths.home()), command.encode()))
    except TimeoutError as error:
        raise VoicedeskError("The voicedesk window does not answer. Close it and start it again.") from error
    except (OSError, EOFError, json.JSONDecodeError) as error:
        raise NotRunningError from error
    if "error" in answer:
        raise VoicedeskError(answer["error"])
    return answer


def raise_running_window() -> bool:
    """Brings this home's window to the front. Returns False if none is running."""
    if sys.platform == "win32":
        import ctypes

        # Only the program that the user has just started may give the foreground away.
        ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)
    try:
        send_command("show")
    except NotRunningError:
        return False
    return True


class ControlServer:
    """Calls `handle` with each command, one at a time, on background threads. A home has one server."""

    def __init__(self, handle: Callable[[str], dict[str, str]]) -> None:
        self._handle = handle
        self._home = paths.home()
        self._request_lock = threading.Lock()
        self._closed = False
        self.problem = ""
        """Why the socket is down, or empty. A full or read-only disk must not keep alarms from starting."""

    def __enter__(self) -> ControlServer:
        with ExitStack() as stack:
            try:
                self._lock_home(stack)
                self._listen(stack)
            except OSError as error:
                cause = f"Cannot write to {error.filename or self._home}: {error.strerror}."
                if error.errno not in _DISK_ERRNOS:
                    raise VoicedeskError(
                        f"{cause} Fix its permissions, or set VOICEDESK_HOME to another folder."
                    ) from error
                self.problem = f"{cause} Mend the disk and start again, or `voicedesk ctl` will not work."
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._request_lock:  # lets the answer to "quit" leave first
            self._closed = True
        self._resources.close()

    def _lock_home(self, stack: ExitStack) -> None:
        import filelock

        self._home.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(filelock.FileLock(self._home / _LOCK_FILE, timeout=0))
        except filelock.Timeout as error:
            raise AlreadyRunningError from error

    def _listen(self, stack: ExitStack) -> None:
        from multiprocessing.connection import Listener

        from voicedesk.storage.files import write_atomically

        address = _new_address(stack)
        listener = Listener(address, backlog=64)
        stack.callback(_close, listener)
        address_file = self._home / _ADDRESS_FILE
        write_atomically(address_file, json.dumps({"version": 1, "address": address}).encode())
        stack.callback(_remove, address_file)
        accept_thread = threading.Thread(target=self._accept, args=(listener,), name="control", daemon=True)
        accept_thread.start()
        stack.callback(_wake_and_join, address, accept_thread)

    def _accept(self, listener: Listener) -> None:
        while not self._closed:
            with suppress(ConnectionError):
                # A thread each, so that a silent client holds up nobody else.
                threading.Thread(target=self._serve, args=(listener.accept(),), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(OSError, EOFError):
            if connection.poll(_TIMEOUT_S):
                command = connection.recv_bytes(_MAX_MESSAGE_BYTES).decode(errors="replace")
                with self._request_lock:
                    if not self._closed:
                        connection.send_bytes(json.dumps(self._answer(command)).encode())

    def _answer(self, command: str) -> dict[str, str]:
        if command not in COMMANDS:
            return {"error": f"The window knows only these commands: {', '.join(COMMANDS)}."}
        return self._handle(command)


def _exchange(address: str, message: bytes) -> bytes:
    if sys.platform == "win32":
        from multiprocessing.connection import Client

        with Client(address) as pipe:
            pipe.send_bytes(message)
            if not pipe.poll(_TIMEOUT_S):
                raise TimeoutError
            return pipe.recv_bytes(_MAX_MESSAGE_BYTES)
    # The same by hand, since importing multiprocessing would add a quarter to the time that `ctl` takes.
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as answer:
        client.settimeout(_TIMEOUT_S)
        client.connect(address)
        client.sendall(len(message).to_bytes(_LENGTH_BYTES) + message)
        return answer.read(_MAX_MESSAGE_BYTES)[_LENGTH_BYTES:]


def _remove(address_file: Path) -> None:
    with suppress(OSError):  # the disk may have become read-only, and a stale address does no harm
        address_file.unlink()


def _new_address(stack: ExitStack) -> str:
    if sys.platform == "win32":
        # By default, other users may not write to a pipe.
        return rf"\\.\pipe\voicedesk-{os.urandom(16).hex()}"
    # Only its owner can enter the folder. It is under /tmp because TMPDIR may itself be too long.
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="voicedesk-", dir="/tmp"))
    return str(Path(folder, _SOCKET_FILE))


def _read_address(home: Path) -> str:
    try:
        address = str(json.loads((home / _ADDRESS_FILE).read_bytes())["address"])
    except (ValueError, KeyError, TypeError) as error:
        raise NotRunningError from error
    # The file outlives a crash, and once /tmp has been emptied the name is anybody's.
    if sys.platform != "win32" and Path(address).parent.lstat().st_uid != os.geteuid():
        raise NotRunningError
    return address


def _wake_and_join(address: str, accept_thread: threading.Thread) -> None:
    """Ends the accept thread by connecting to it, since closing a listener does not interrupt `accept`."""
    from multiprocessing.connection import Client

    with suppress(OSError):
        Client(address).close()
        accept_thread.join()


def _close(listener: Listener) -> None:
    with suppress(FileNotFoundError):  # the system may have cleaned /tmp
        listener.close()
