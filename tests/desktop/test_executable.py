import subprocess
import sys

import pytest

from voicedesk import __version__
from voicedesk.desktop import executable


def test_the_command_starts_voicedesk_from_any_folder(tmp_path):
    output = subprocess.check_output([*executable.command(), "--version"], cwd=tmp_path, text=True)
    assert __version__ in output


@pytest.mark.skipif(sys.platform != "linux", reason="AppImages are Linux's")
@pytest.mark.parametrize(
    ("program", "expected"),
    [("/mount/usr/bin/voicedesk", "/apps/a.AppImage"), ("/opt/voicedesk", "/opt/voicedesk")],
)
def test_an_appimage_is_named_by_its_file_but_only_if_it_is_ours(monkeypatch, program, expected):
    monkeypatch.setattr(executable, "FROZEN", True)
    monkeypatch.setattr(sys, "executable", program)
    monkeypatch.setenv("APPIMAGE", "/apps/a.AppImage")
    monkeypatch.setenv("APPDIR", "/mount")
    assert executable.command() == [expected]
