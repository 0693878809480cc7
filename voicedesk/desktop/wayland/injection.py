"""Typing: by wtype where the compositor takes virtual keyboards, and else by the RemoteDesktop portal."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.keysyms import keysym, keysym_name
from voicedesk.desktop.ports import DesktopError, Keyboard
from voicedesk.desktop.wayland import portal, remote_desktop

_KEY_RELEASE_DELAY_S = 0.4  # Wayland does not tell whether the user's modifiers are still down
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
        with remote_desktop.session(cancel) as session:
            yield _RemoteKeyboard(session, cancel)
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

    def __init__(self, session: remote_desktop.Session, cancel: CancelToken) -> None:
        self._session, self._cancel = session, cancel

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
        for key in keys:
            self._session.send_key(keysym(key), is_down=True)
        for key in reversed(keys):
            self._session.send_key(keysym(key), is_down=False)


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
