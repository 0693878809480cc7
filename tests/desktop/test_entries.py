import shutil
import subprocess
import sys

import pytest

from voicedesk.desktop import entries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are for Linux")


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_DATA_DIRS", f"{tmp_path / 'user'}:{tmp_path / 'system'}")
    return tmp_path / "user" / "applications" / "org.voicedesk.voicedesk.desktop"


def test_the_menu_entry_is_written_once_and_follows_a_moved_program(entry, monkeypatch):
    assert entries.ensure_menu_entry()
    assert not entries.ensure_menu_entry()
    monkeypatch.setattr(sys, "executable", "/moved/python")
    assert entries.ensure_menu_entry()
    assert entry.read_text().endswith("/moved/python -P -m voicedesk\n")


@pytest.mark.skipif(not shutil.which("desktop-file-validate"), reason="needs desktop-file-utils")
def test_the_menu_entry_is_valid(entry):
    entries.ensure_menu_entry()
    assert subprocess.run(["desktop-file-validate", entry]).returncode == 0


def test_an_entry_of_the_users_is_kept(entry):
    entry.parent.mkdir(parents=True)
    entry.write_text("[Desktop Entry]\nName=Mine\n")
    assert not entries.ensure_menu_entry()
    assert "Mine" in entry.read_text()


def test_the_entry_gives_way_to_a_packages(entry, tmp_path):
    entries.ensure_menu_entry()
    shutil.copytree(entry.parent, tmp_path / "system" / "applications")
    entries.ensure_menu_entry()
    assert not entry.exists()
