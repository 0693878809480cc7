import os
import subprocess
import sys

import pytest

from voicedesk.desktop.control import ControlServer
from voicedesk.models import location

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux does HOME move every folder")

ENTRIES = [
    f"{folder}/org.voicedesk.voicedesk.desktop"
    for folder in (".config/autostart", ".local/share/applications")
]
DATA = [
    ".config/voicedesk/settings.toml",
    ".local/share/voicedesk/history.db",
    ".local/share/voicedesk/models/whisper-tiny/installed.json",
]
OTHERS = [".config/autostart/other.desktop", ".local/share/other/file"]


@pytest.fixture
def user(tmp_path):
    for name in (*ENTRIES, *DATA, *OTHERS):
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).touch()
    return tmp_path / "user"


def uninstall(user, *words, stdin=subprocess.DEVNULL, **variables):
    """Runs the command with so few variables that it cannot reach the real user's folders or keyring."""
    command = [sys.executable, "-m", "voicedesk", "uninstall", *words]
    return subprocess.run(
        command, env={"HOME": str(user), **variables}, stdin=stdin, capture_output=True, text=True
    )


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_unasked_it_keeps_the_data_and_says_where(user):
    result = uninstall(user, "--yes")
    assert str(user / ".config/voicedesk") in result.stdout
    assert files(user) >= {*DATA, *OTHERS}
    assert files(user).isdisjoint(ENTRIES)


def test_at_a_terminal_it_offers_to_remove_the_data(user):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "w") as typed, os.fdopen(terminal) as stdin:
        print("y", file=typed, flush=True)
        assert "Delete your settings" in uninstall(user, stdin=stdin).stderr
    assert files(user) == set(OTHERS)
    assert not any(user.rglob("voicedesk"))


def test_from_a_moved_folder_only_the_models_go(user, tmp_path):
    models, disk = user / ".local/share/voicedesk/models", tmp_path / "disk"
    models.rename(disk)
    location.forward(models, disk)
    (disk / "holiday.jpg").touch()
    assert uninstall(user, "--remove-data").returncode == 0
    assert [path.name for path in disk.iterdir()] == ["holiday.jpg"]


def test_it_removes_nothing_from_under_a_running_window_or_a_chosen_home(user, monkeypatch):
    assert "VOICEDESK_HOME" in uninstall(user, "--remove-data", VOICEDESK_HOME=str(user)).stderr
    monkeypatch.setenv("VOICEDESK_HOME", str(user / ".config/voicedesk"))
    with ControlServer(lambda command: {"state": "idle"}):
        assert "still running" in uninstall(user, "--remove-data").stderr
    assert files(user) >= {*ENTRIES, *DATA}
