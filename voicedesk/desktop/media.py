"""Controlling the system's volume and the open media player."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from voicedesk.errors import VoicedeskError

Command = Literal["play", "pause", "next", "previous"]

_TIMEOUT_S = 5
_NO_PLAYER = "No music or video player is open. Start one, and ask again."
_WINDOWS_STEP = 2  # percent, for each press of a volume key
_MPRIS = "org.mpris.MediaPlayer2"


def change_volume(percent: int) -> Callable[[], object]:
    """Raises the volume by `percent` points, or lowers it if that is negative. Returns the way back."""
    if sys.platform != "win32":
        return set_volume(min(max(_volume() + percent, 0), 100))
    _press(*["Volume Up" if percent > 0 else "Volume Down"] * max(1, abs(percent) // _WINDOWS_STEP))
    return partial(change_volume, -percent)


def set_volume(percent: int) -> Callable[[], object]:
    """Sets the volume. Returns the way back, which raises on Windows, where the level cannot be read."""
    if sys.platform == "win32":
        _press(*["Volume Down"] * (100 // _WINDOWS_STEP), *["Volume Up"] * (percent // _WINDOWS_STEP))
        return _refuse_to_restore
    before = _volume()
    if sys.platform == "darwin":
        _run("osascript", "-e", f"set volume output volume {percent}")
    else:
        _mixer("volume", f"{percent}%")
    return partial(set_volume, before)


def _refuse_to_restore() -> None:
    raise VoicedeskError("I don't know what the volume was before. Tell me the level that you want.")


def set_muted(muted: bool) -> None:
    if sys.platform == "win32":  # the mute key only toggles, but a volume key always unmutes
        _press("Volume Down", "Volume Up", *["Volume Mute"] * muted)
    elif sys.platform == "darwin":
        _run("osascript", "-e", f"set volume output muted {str(muted).lower()}")
    else:
        _mixer("mute", str(int(muted)))


def control(command: Command) -> None:
    """Sends a playback command to the open media player."""
    if sys.platform == "win32":
        _press({"next": "Media Next", "previous": "Media Previous"}.get(command, "Media Play"))
    elif sys.platform == "darwin":
        _control_mac_player(command if command in ("play", "pause") else f"{command} track")
    else:
        _control_mpris_player(command.title())


def _press(*keys: str) -> None:
    from voicedesk.desktop.system import press_keys

    for key in keys:
        press_keys(key)


def _volume() -> int:
    if sys.platform == "darwin":
        output = _run("osascript", "-e", "output volume of (get volume settings)")
    else:
        output = _mixer("volume")
    if not (found := re.search(r"(\d+)%|^(\d+)$|Volume: (\d\.\d+)", output.strip())):
        raise VoicedeskError("This speaker has no volume that I can change. Use its own control.")
    return int(found[1] or found[2] or round(100 * float(found[3])))


def _mixer(setting: str, *value: str) -> str:
    verb = "set" if value else "get"
    if shutil.which("pactl"):
        return _run("pactl", f"{verb}-sink-{setting}", "@DEFAULT_SINK@", *value)
    if shutil.which("wpctl"):
        return _run("wpctl", f"{verb}-{setting}", "@DEFAULT_AUDIO_SINK@", *value)
    raise VoicedeskError("I need pactl or wpctl to change the volume. Install pulseaudio-utils.")


def _control_mac_player(verb: str) -> None:
    for player in ("Spotify", "Music"):
        if _run("osascript", "-e", f'application "{player}" is running').strip() == "true":
            _run("osascript", "-e", f'tell application "{player}" to {verb}')
            return
    raise VoicedeskError(_NO_PLAYER)


def _control_mpris_player(method: str) -> None:
    """Calls an MPRIS method on the player that is playing, or else on one that is paused."""
    from jeepney import DBusAddress, DBusErrorResponse, Properties, message_bus, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    try:
        with open_dbus_connection() as bus:

            def call(message: object) -> Any:
                return unwrap_msg(bus.send_and_get_reply(message, timeout=_TIMEOUT_S))

            def rank(player: DBusAddress) -> tuple[bool, bool]:
                status = call(Properties(player).get("PlaybackStatus"))[0][1]
                return status == "Playing", status == "Paused"

            names = [name for name in call(message_bus.ListNames())[0] if name.startswith(f"{_MPRIS}.")]
            players = [DBusAddress("/org/mpris/MediaPlayer2", name, f"{_MPRIS}.Player") for name in names]
            if not players:
                raise VoicedeskError(_NO_PLAYER)
            call(new_method_call(max(players, key=rank), method))
    except (OSError, KeyError, DBusErrorResponse) as error:
        raise VoicedeskError("No music or video player answers. Start one, and ask again.") from error


def _run(*command: str) -> str:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIMEOUT_S, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise VoicedeskError(
            f"That failed, in {command[0]}. Check that sound works, and ask again."
        ) from error
