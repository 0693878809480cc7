"""Sessions of the RemoteDesktop portal, through which GNOME and KDE let a program press keys."""

import atexit
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.desktop.wayland import portal
from voicedesk.storage.files import write_atomically

_KEYBOARD, _UNTIL_REVOKED = 1, 2


class Session:
    """A started session with a keyboard. Starting the first one makes the desktop ask the user."""

    def __init__(self, cancel: CancelToken) -> None:
        starting = CancelToken()  # the session may outlive `cancel`
        with ExitStack() as stack, cancel.calling(starting.cancel):
            self._portal = stack.enter_context(portal.open_portal("RemoteDesktop", starting))
            self._handle = self._portal.create_session()
            self._start()
            self._connection = stack.pop_all()

    def send_key(self, keysym: int, *, is_down: bool) -> None:
        self._portal.call("NotifyKeyboardKeysym", "oa{sv}iu", self._handle, {}, keysym, int(is_down))

    def has_ended(self) -> bool:
        """Whether the user or the desktop has closed it."""
        try:
            while self._portal.next_signal(deadline_s=0)[:2] != ("Closed", self._handle):
                pass
        except TimeoutError:
            return False
        except (portal.UnavailableError, Cancelled):
            pass
        return True

    def close(self) -> None:
        self._connection.close()

    def _start(self) -> None:
        options: dict[str, object] = {"types": ("u", _KEYBOARD), "persist_mode": ("u", _UNTIL_REVOKED)}
        if token := _pop_restore_token():
            options["restore_token"] = ("s", token)
        self._portal.request("SelectDevices", "o", self._handle, **options)
        started = self._portal.request("Start", "os", self._handle, "")
        if not started.get("devices", 0) & _KEYBOARD:
            raise portal.DeclinedError
        _save_restore_token(started.get("restore_token", ""))


_idle: list[Session] = []


@contextmanager
def session(cancel: CancelToken) -> Iterator[Session]:
    """Yields a session. KDE announces each new one, so there it is kept for the next use."""
    current = _take_idle() or Session(cancel)
    try:
        yield current
    finally:
        if "KDE" in os.environ.get("XDG_CURRENT_DESKTOP", ""):
            _idle.append(current)
        else:
            current.close()


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _take_idle() -> Session | None:
    with suppress(IndexError):
        while (idle := _idle.pop()).has_ended():
            idle.close()
        return idle
    return None


def _restore_token_file() -> Path:
    return paths.home() / "typing-permission.json"


def _pop_restore_token() -> str:
    """Returns the saved restore token, or "", and deletes it.

    A token is good for one session, and one that the portal cannot read would fail them all.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = _restore_token_file().read_bytes()
        _restore_token_file().unlink()
        return str(json.loads(stored)["token"])
    return ""


def _save_restore_token(token: str) -> None:
    with suppress(OSError):  # the desktop then asks again next time
        paths.home().mkdir(parents=True, exist_ok=True)
        write_atomically(_restore_token_file(), json.dumps({"version": 1, "token": token}).encode())
