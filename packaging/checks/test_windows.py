import shutil
import subprocess
import time

import pytest

from installers import wine
from installers.application import BUILD, ID, release_file

pytestmark = pytest.mark.timeout(2700)

INSTALLER = release_file("windows-x64", "-setup.exe")
UNINSTALL_KEY = rf"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\{ID}"


class Windows:
    """A new Wine prefix, which has no Python."""

    def __init__(self, prefix, outside):
        variables, folders = outside
        self.wine = wine.command(prefix, *folders, **variables)
        self.server = wine.command(prefix, program="wineserver")
        [data] = prefix.glob("drive_c/users/*/AppData")
        self.program = data / "Local/Programs/voicedesk"
        self.data = data / "Local/voicedesk"
        self.shortcut = data / "Roaming/Microsoft/Windows/Start Menu/Programs/voicedesk.lnk"

    def succeeds(self, *command):
        return subprocess.call([*self.wine, *command], stdout=subprocess.DEVNULL) == 0

    def uninstall(self, *options):
        assert self.succeeds(self.program / "uninstall.exe", "/S", *options)
        while self.succeeds("reg", "query", UNINSTALL_KEY):  # a copy of it does the work, and ends with that
            time.sleep(1)


@pytest.fixture
def windows(outside):
    prefix = BUILD / "wine" / "user"
    shutil.rmtree(prefix, ignore_errors=True)
    wine.make_prefix(prefix)
    windows = Windows(prefix, outside)
    # Otherwise each command would start Wine's services anew.
    with subprocess.Popen([*windows.wine, "cmd"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
        session.stdout.readline()
        yield windows
        subprocess.call([*windows.server, "--kill"])


def test_the_installer_installs_talks_upgrades_and_goes(windows, installed):
    assert windows.succeeds(INSTALLER, "/S")
    assert windows.shortcut.exists()
    assert windows.succeeds("reg", "query", UNINSTALL_KEY)
    libraries = {file.name.lower() for file in (windows.program / "_internal").iterdir()}
    assert {"msvcp140.dll", "msvcp140_1.dll", "vcruntime140.dll", "vcruntime140_1.dll"} <= libraries
    assert libraries.isdisjoint({"icuuc.dll", "mscms.dll", "ucrtbase.dll"})
    voicedesk = installed(
        *([*windows.wine, windows.program / name] for name in ("voicedesk.exe", "voicedeskw.exe"))
    )

    voicedesk.takes_a_turn_in_the_terminal()
    voicedesk.takes_a_turn_in_the_window()
    voicedesk.output("voices", "use", "piper-ljspeech")

    def users_state():
        settings = (windows.data / "settings.toml").read_text()
        return settings, voicedesk.installed_models(), voicedesk.output("history", "list", "--json")

    before = users_state()
    assert "silero-vad" in before[1]
    assert "France" in before[2]
    outdated = windows.program / "_internal" / "outdated.dll"
    outdated.touch()
    with voicedesk.window() as process:
        assert windows.succeeds(INSTALLER, "/S")
        assert process.wait(60) == 0
    assert not outdated.exists()
    assert users_state() == before

    windows.uninstall()
    assert not windows.program.exists()
    assert not windows.shortcut.exists()
    assert windows.succeeds(INSTALLER, "/S")
    assert users_state() == before

    windows.uninstall("/PURGE")
    assert not windows.program.exists()
    assert not windows.data.exists()
