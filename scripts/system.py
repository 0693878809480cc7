"""Installing system libraries and programs with the system's package manager."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from scripts.process import report, run_step
from voicedesk.desktop import libraries
from voicedesk.desktop.libraries import Dependency

# A private display, microphone and speaker, for the end-to-end test and the benchmarks.
VIRTUAL_DESK = (
    *libraries.QT,
    *libraries.X11,
    libraries.PORTAUDIO,
    libraries.ALSA_TO_PULSE,
    Dependency("pulseaudio", apt="pulseaudio", pacman="pulseaudio", rpm="pulseaudio"),
    Dependency("pactl", apt="pulseaudio-utils", pacman="libpulse", rpm="pulseaudio-utils"),
    Dependency("Xvfb", apt="xvfb", pacman="xorg-server-xvfb", rpm="xorg-x11-server-Xvfb"),
    Dependency("xdotool", apt="xdotool", pacman="xdotool", rpm="xdotool"),
)


def provide(needs: Sequence[Dependency]) -> list[Dependency]:
    """Installs what is missing, where we may. Returns what is missing still."""
    absent = libraries.missing(needs)
    commands = libraries.install_commands(absent) if absent else []
    if not commands or (as_root := _root_prefix(absent)) is None:
        return absent
    report(f"Installing from the system's packages: {', '.join(need.name for need in absent)}")
    for command in commands:
        run_step(*as_root, *command)
    return libraries.missing(absent)


def _root_prefix(absent: list[Dependency]) -> list[str] | None:
    """Returns the words that run a command as root, or None if that is not possible."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and (_sudo_needs_no_password() or _user_agrees(absent)):
        return ["sudo"]
    return None


def _sudo_needs_no_password() -> bool:
    return subprocess.call(["sudo", "-n", "true"], stderr=subprocess.DEVNULL) == 0


def _user_agrees(absent: list[Dependency]) -> bool:
    if not can_ask():
        return False
    report(libraries.install_advice(absent))
    return user_agrees("Run that now? sudo will ask for your password.")


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def user_agrees(question: str) -> bool:
    report(f"{question} [Y/n]")
    return sys.stdin.readline().lower() in ("\n", "y\n", "yes\n")
