"""Typing through the real wtype, into a second program on a headless Sway."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.devices import wait_until
from tests.support.notepad import open_notepad
from voicedesk.cancel import CancelToken
from voicedesk.desktop import system

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["sway", "wtype"])), reason="needs sway and wtype")


@pytest.fixture
def notepad(monkeypatch):
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
            stack.callback(process.terminate)

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sway-")))
        (folder / "config").write_text("xwayland disable\nswaybg_command -\n")
        monkeypatch.delenv("DISPLAY", raising=False)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
        monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-1")
        monkeypatch.setenv("QT_QPA_PLATFORM", "wayland")
        user = {}
        if os.geteuid() == 0:  # Sway refuses root
            shutil.chown(folder, "nobody")
            user = {"user": "nobody", "group": 65534}
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}
        start("sway", "--config", folder / "config", env=os.environ | headless, **user)
        wait_until((folder / "wayland-1").exists)
        start("wtype", "-s", "600000")  # the seat's own keyboard, without which no window has the focus
        notepad = stack.enter_context(open_notepad(dict(os.environ)))
        wait_until(lambda: notepad.is_active)
        yield notepad


def test_any_script_is_typed_and_keys_are_pressed(notepad):
    text = "-M ctrl. Zażółć gęślą jaźń, Привет! 你好，世界 🙂 <y@z> 1.5"
    assert system.check_typing() == "wtype"
    with system.keyboard(CancelToken()) as keyboard:
        keyboard.type(text)
    wait_until(lambda: notepad.text == text)
    system.press_keys("Ctrl+A")
    system.press_keys("Backspace")
    wait_until(lambda: not notepad.text)
