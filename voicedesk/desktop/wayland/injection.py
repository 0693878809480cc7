"""Typing: by wtype where the compositor takes virtual keyboards, and else by the RemoteDesktop portal."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.keysyms import keysym, keysym_name
from voicedesk.desktop.ports import DesktopError, Keyboard
from voicedesk.desktop.wayland import portal
from voicedesk.storage.files import write_atomically

_KEY_RELEASE_DELAY_S = 0.4  # Wayland does not tell whether the user's modifiers are still down
_KEYBOARD, _UNTIL_REVOKED = 1, 2
_SAFE_KEY_CODES = 12  # the row of digits, between Esc and Backspace
_WTYPE_MODIFIERS = {
    Modifier.CTRL: "ctrl",
    Modifier.ALT: "alt",
    Modifier.SHIFT: "shift",
    Modifier.META: "logo",
}
_UNSUPPORTED = (
    "voicedesk cannot type into other programs: there is no Remote Desktop portal, and wtype does not run.",
    "Install wtype on Sway, Hyprland and their kin, or else your desktop's xdg-desktop-portal package.",
)
_NOT_ALLOWED = (
    "voicedesk lacks the Remote Desktop permission, which typing needs on Wayland.",
    "Dictate again, and allow remote interaction when the desktop asks.",
)


def check_typing() -> str:
    if _wtype():
        return "wtype"
    try:
        with portal.open_portal("RemoteDesktop", CancelToken()):
            return "the desktop's Remote Desktop portal, which asks for permission once"
    except portal.UnavailableError as error:
        raise DesktopError(*_UNSUPPORTED) from error


@contextmanager
def keyboard(cancel: CancelToken) -> Iterator[Keyboard]:
    if _wtype():
        yield _VirtualKeyboard(cancel)
        return
    try:
        with portal.open_portal("RemoteDesktop", cancel) as remote:
            yield _RemoteKeyboard(remote, cancel)
    except portal.UnavailableError as error:
        raise DesktopError(*_UNSUPPORTED) from error
    except portal.DeclinedError as error:
        raise DesktopError(*_NOT_ALLOWED) from error


def _wtype(*options: str, text: str = "") -> bool:
    """Runs wtype, and returns whether it succeeded.

    The text goes by standard input, where other users cannot see it and no word is an option.
    """
    try:
        done = subprocess.run(["wtype", *options, "-"], input=text.encode(), capture_output=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


class _VirtualKeyboard:
    """Types through wtype.

    Version 0.4 gives each new character the next key code, starting at Esc. Chromium and Electron go by the
    key code for all but ASCII letters and digits, so a full stop could act as Backspace or Enter. Hence short
    chunks, with the first code given to a letter or to no symbol.
    """

    def __init__(self, cancel: CancelToken) -> None:
        self._cancel = cancel

    def type(self, text: str) -> None:
        self._cancel.sleep(_KEY_RELEASE_DELAY_S)
        for chunk in _chunks(text):
            self._send(*(() if re.match("[A-Za-z0-9]", chunk) else ("-p", "VoidSymbol")), text=chunk)

    def press(self, combination: Combination) -> None:
        self._cancel.sleep(_KEY_RELEASE_DELAY_S)
        held = [word for each in combination.modifiers for word in ("-M", _WTYPE_MODIFIERS[each])]
        self._send(*held, "-k", keysym_name(combination.key))

    def _send(self, *options: str, text: str = "") -> None:
        self._cancel.check()
        if not _wtype(*options, text=text):
            raise DesktopError("wtype could not type.", "Run `wtype hello` in a terminal to see why.")


def _chunks(text: str) -> Iterator[str]:
    """Splits text into chunks of at most `_SAFE_KEY_CODES` distinct characters."""
    chunk = ""
    for part in re.findall(r".[^A-Za-z0-9]{0,3}", text, re.DOTALL):  # to cut before a letter if there is one
        if len(set(chunk + part)) > _SAFE_KEY_CODES:
            yield chunk
            chunk = ""
        chunk += part
    yield chunk


class _RemoteKeyboard:
    """Types through a session of the RemoteDesktop portal."""

    def __init__(self, remote: portal.Portal, cancel: CancelToken) -> None:
        self._remote, self._session, self._cancel = remote, remote.create_session(), cancel
        options: dict[str, object] = {"types": ("u", _KEYBOARD), "persist_mode": ("u", _UNTIL_REVOKED)}
        if token := _pop_restore_token():
            options["restore_token"] = ("s", token)
        remote.request("SelectDevices", "o", self._session, **options)
        started = remote.request("Start", "os", self._session, "")
        if not started.get("devices", 0) & _KEYBOARD:
            raise portal.DeclinedError
        _save_restore_token(started.get("restore_token", ""))

    def type(self, text: str) -> None:
        self._cancel.sleep(_KEY_RELEASE_DELAY_S)
        dropped = _missing_from_gnome_layout(text)
        for character in text:
            self._cancel.check()
            if character in dropped:  # its input method takes any character by number
                self._tap(Modifier.CTRL, Modifier.SHIFT, "u")
            for key in f"{ord(character):x} " if character in dropped else character:
                self._tap(key)

    def press(self, combination: Combination) -> None:
        self._cancel.sleep(_KEY_RELEASE_DELAY_S)
        self._tap(*combination.in_press_order)

    def _tap(self, *keys: str | Modifier) -> None:
        for key, is_down in [*((key, 1) for key in keys), *((key, 0) for key in reversed(keys))]:
            self._remote.call("NotifyKeyboardKeysym", "oa{sv}iu", self._session, {}, keysym(key), is_down)


def _missing_from_gnome_layout(text: str) -> set[str]:
    """Returns the characters that GNOME would drop because its layout lacks them.

    The layout can be read only through XWayland.
    """
    non_ascii = {character for character in text if not character.isascii()}
    if not non_ascii or "GNOME" not in os.environ.get("XDG_CURRENT_DESKTOP", ""):
        return set()
    from voicedesk.desktop.x11.server import Layout, connected

    with suppress(DesktopError), connected() as display:
        layout = Layout(display)
        return {character for character in non_ascii if not layout.code(keysym(character))}
    return non_ascii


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
