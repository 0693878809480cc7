"""Package managers and sudo are shell scripts here, on a PATH that holds nothing else."""

import io
import os
import sys

import pytest

from scripts import system
from voicedesk import VoicedeskError
from voicedesk.desktop import libraries
from voicedesk.desktop.libraries import Dependency

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")

ABSENT = Dependency("libnowhere.so.1", apt="libnowhere1", pacman="nowhere", rpm="libnowhere.so.1()(64bit)")
PRESENT = Dependency("libm.so.6", apt="libc6", pacman="glibc", rpm="glibc")
APT = ["apt-get update", "apt-get install -y --no-install-recommends --no-remove libnowhere1"]


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "log"
        self.log.touch()

    def add(self, program, script=None):
        path = self.folder / program
        path.write_text("#!/bin/sh\n" + (script or f'echo {program} "$@" >> "{self.log}"'))
        path.chmod(0o755)

    def add_sudo(self, needs_password):
        self.add("sudo", f'[ "$1" = -n ] && exit {int(needs_password)}; echo sudo "$@" >> "{self.log}"')

    @property
    def ran(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "PULSE_SERVER", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(variable, raising=False)
    return Machine(tmp_path)


def test_root_installs_only_what_is_missing_and_looks_again(machine, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    machine.add("apt-get")
    assert system.provide([PRESENT, ABSENT]) == [ABSENT]
    assert machine.ran == APT


def test_nothing_runs_when_nothing_is_missing(machine):
    machine.add("apt-get")
    machine.add_sudo(needs_password=False)
    assert system.provide([PRESENT]) == []
    assert machine.ran == []


@pytest.mark.parametrize(
    ("needs_password", "answer", "installs"),
    [(False, None, True), (True, None, False), (True, "\n", True), (True, "n\n", False), (True, "", False)],
    ids=["no password", "no terminal", "agreed", "declined", "end of input"],
)
def test_sudo_is_used_unasked_only_without_a_password(machine, monkeypatch, needs_password, answer, installs):
    machine.add("apt-get")
    machine.add_sudo(needs_password)
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: answer is not None
    monkeypatch.setattr(sys, "stdin", keyboard)
    monkeypatch.setattr(sys.stderr, "isatty", keyboard.isatty)
    system.provide([ABSENT])
    assert machine.ran == ([f"sudo {command}" for command in APT] if installs else [])


@pytest.mark.parametrize(
    ("manager", "ending"),
    [
        ("apt-get", f"Run: sudo {APT[0]}; sudo {APT[1]}"),
        ("dnf", "Run: sudo dnf install -y 'libnowhere.so.1()(64bit)'"),
        ("pacman", "Run: sudo pacman -S --needed --noconfirm nowhere"),
        ("zypper", "Run: sudo zypper --non-interactive install 'libnowhere.so.1()(64bit)'"),
        ("unheard-of", "your package manager: libnowhere.so.1"),
    ],
)
def test_a_missing_window_library_is_named_with_the_line_to_run(machine, monkeypatch, manager, ending):
    machine.add(manager)
    monkeypatch.setattr(libraries, "QT", (PRESENT, ABSENT))
    with pytest.raises(VoicedeskError, match=r"libnowhere\.so\.1") as error:
        libraries.require_window_libraries()
    assert str(error.value).endswith(ending)


@pytest.mark.parametrize(
    ("variables", "screen", "extra"),
    [
        ({}, False, ()),
        ({"DISPLAY": ":0"}, True, libraries.X11),
        ({"DISPLAY": ":0", "WAYLAND_DISPLAY": "wayland-0"}, True, libraries.WAYLAND),
        ({"WAYLAND_DISPLAY": "wayland-0", "QT_QPA_PLATFORM": "xcb;wayland"}, True, libraries.X11),
        ({"DISPLAY": ":0", "QT_QPA_PLATFORM": "offscreen"}, True, ()),
    ],
)
def test_the_window_needs_the_libraries_of_its_display(machine, monkeypatch, variables, screen, extra):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert libraries.has_screen() == screen
    assert libraries.for_window() == libraries.QT + extra


def test_sound_needs_no_plug_in_without_a_sound_server(machine):
    assert libraries.for_sound() == (libraries.PORTAUDIO,)
