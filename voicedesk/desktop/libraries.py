"""What the window and sound need from a Linux system, and the line that installs what is missing.

Standard library only: `./run` uses this before any package is installed.
"""

import ctypes
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from voicedesk.errors import VoicedeskError


class Dependency(NamedTuple):
    """A shared library, or a program, and the package that holds it under each package manager."""

    name: str
    apt: str
    pacman: str
    rpm: str


def _library(soname: str, apt: str, pacman: str) -> Dependency:
    # dnf and zypper name their packages differently, but both find one by the library that it provides.
    return Dependency(soname, apt, pacman, rpm=f"{soname}()(64bit)")


QT = (
    _library("libGL.so.1", "libgl1", "libglvnd"),
    _library("libEGL.so.1", "libegl1", "libglvnd"),
    _library("libX11.so.6", "libx11-6", "libx11"),
    _library("libdbus-1.so.3", "libdbus-1-3", "dbus"),
    _library("libfontconfig.so.1", "libfontconfig1", "fontconfig"),
    _library("libfreetype.so.6", "libfreetype6", "freetype2"),
    _library("libglib-2.0.so.0", "libglib2.0-0", "glib2"),
    _library("libgthread-2.0.so.0", "libglib2.0-0", "glib2"),
    _library("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon"),
)
X11 = (
    _library("libX11-xcb.so.1", "libx11-xcb1", "libx11"),
    _library("libxcb.so.1", "libxcb1", "libxcb"),
    _library("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    _library("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    _library("libxcb-image.so.0", "libxcb-image0", "xcb-util-image"),
    _library("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    _library("libxcb-randr.so.0", "libxcb-randr0", "libxcb"),
    _library("libxcb-render.so.0", "libxcb-render0", "libxcb"),
    _library("libxcb-render-util.so.0", "libxcb-render-util0", "xcb-util-renderutil"),
    _library("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    _library("libxcb-shm.so.0", "libxcb-shm0", "libxcb"),
    _library("libxcb-sync.so.1", "libxcb-sync1", "libxcb"),
    _library("libxcb-util.so.1", "libxcb-util1", "xcb-util"),
    _library("libxcb-xfixes.so.0", "libxcb-xfixes0", "libxcb"),
    _library("libxcb-xkb.so.1", "libxcb-xkb1", "libxcb"),
    _library("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
)
WAYLAND = (
    _library("libwayland-client.so.0", "libwayland-client0", "wayland"),
    _library("libwayland-cursor.so.0", "libwayland-cursor0", "wayland"),
)
PORTAUDIO = _library("libportaudio.so.2", "libportaudio2", "portaudio")
ALSA_TO_PULSE = _library("libasound_module_pcm_pulse.so", "libasound2-plugins", "alsa-plugins")

_INSTALLERS = {
    "apt-get": "apt-get install -y --no-install-recommends --no-remove",
    "dnf": "dnf install -y",
    "pacman": "pacman -S --needed --noconfirm",
    "zypper": "zypper --non-interactive install",
}


def has_screen() -> bool:
    """Whether Qt has a display to open a window on."""
    return sys.platform != "linux" or _qt_platform() is not None


def require_window_libraries() -> None:
    """Raises `VoicedeskError` if a library that the window needs is missing.

    Call it before importing Qt, which aborts the process when its platform plug-in cannot load.
    """
    if absent := missing(for_window()):
        raise VoicedeskError(f"The window cannot open. {install_advice(absent)}")


def for_window() -> tuple[Dependency, ...]:
    """Returns the libraries that Qt needs on this display server."""
    return {"xcb": QT + X11, "wayland": QT + WAYLAND}.get(_qt_platform() or "", QT)


def for_sound() -> tuple[Dependency, ...]:
    """Returns the libraries that audio needs.

    PortAudio speaks ALSA, which reaches a sound server only through that server's plug-in.
    """
    if _pulse_is_running() and not _has_alsa_plugin("libasound_module_pcm_pipewire.so"):
        return (PORTAUDIO, ALSA_TO_PULSE)
    return (PORTAUDIO,)


def missing(needs: Iterable[Dependency]) -> list[Dependency]:
    """Returns the needs that are not installed. On Windows and macOS the wheels bring them all."""
    return [need for need in needs if not _is_present(need.name)] if sys.platform == "linux" else []


def install_commands(needs: Sequence[Dependency]) -> list[list[str]]:
    """Returns the commands that root must run, in order, or none if the package manager is unknown."""
    manager = next(filter(shutil.which, _INSTALLERS), None)
    if manager is None:
        return []
    packages = dict.fromkeys({"apt-get": n.apt, "pacman": n.pacman}.get(manager, n.rpm) for n in needs)
    install = [*_INSTALLERS[manager].split(), *packages]
    return [["apt-get", "update"], install] if manager == "apt-get" else [install]


def install_advice(absent: Sequence[Dependency]) -> str:
    """One line that names what is missing and says how to get it."""
    commands = install_commands(absent)
    if not commands:
        return f"Install these with your package manager: {', '.join(need.name for need in absent)}"
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    line = "; ".join(shlex.join([*sudo, *command]) for command in commands)
    others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
    return f"This system lacks {absent[0].name}{others}. Run: {line}"


def _qt_platform() -> str | None:
    """The plug-in that Qt will try first."""
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return chosen.split(";")[0]
    if os.environ.get("WAYLAND_DISPLAY"):
        return "wayland"
    return "xcb" if os.environ.get("DISPLAY") else None


def _pulse_is_running() -> bool:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return bool(os.environ.get("PULSE_SERVER") or (runtime and os.access(f"{runtime}/pulse/native", os.F_OK)))


def _is_present(name: str) -> bool:
    if name.startswith("libasound_module_"):
        return _has_alsa_plugin(name)
    return _can_load(name) if ".so" in name else shutil.which(name) is not None


def _has_alsa_plugin(name: str) -> bool:
    """Whether an ALSA plug-in is installed. ALSA's plug-ins lie outside the loader's search path."""
    return any(
        any(Path("/usr").glob(f"{lib}/alsa-lib/{name}")) for lib in ("lib", "lib64", "lib/*-linux-gnu")
    )


def _can_load(soname: str) -> bool:
    try:
        ctypes.CDLL(soname)
    except OSError:
        return False
    return True
