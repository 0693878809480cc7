import platform
import shutil
import subprocess

import pytest

from installers import roots
from installers.application import BUILD, DIST, ID, VERSION, release_file

pytestmark = pytest.mark.timeout(1800)

MAX_BYTES = 175_000_000
PORTABLE = release_file(f"linux-{platform.machine()}", ".tar.gz")
# What any desktop has. The portable build must bring all else.
DESKTOP = ["libgl1", "libegl1", "libfontconfig1", "libglib2.0-0", "libdbus-1-3", "libx11-xcb1"]
SOUND_AND_HTTPS = ["libasound2-plugins", "ca-certificates"]


class Machine:
    """A new Debian 12 with no Python, and one ordinary user."""

    def __init__(self, root, outside):
        variables, folders = outside
        self.root = root
        self.home = root / "home/user"
        self._inside = roots.inside(root, DIST)
        user = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "--pdeathsig=keep"]
        settings = {"HOME": "/home/user", "PATH": "/usr/bin", "LANG": "C.UTF-8"} | variables
        environment = ["env", "--ignore-environment", "--chdir=/home/user", *map("=".join, settings.items())]
        self.as_user = [*roots.inside(root, *folders), *user, *environment]

    def as_root(self, *command):
        return subprocess.check_output([*self._inside, *command], text=True)

    def has_python(self):
        return any(self.root.glob("usr/bin/python*")) or any(self.root.glob("usr/lib/*/libpython*"))


@pytest.fixture
def machine(tmp_path, outside):
    roots.make(BUILD / "clean", "bookworm")
    subprocess.run(["cp", "--archive", BUILD / "clean", tmp_path / "root"], check=True)
    machine = Machine(tmp_path / "root", outside)
    machine.as_root("useradd", "--create-home", "--uid=1000", "user")
    yield machine
    shutil.rmtree(machine.root)


@pytest.fixture
def package():
    [package] = DIST.glob(f"voicedesk_{VERSION}_*.deb")
    return package


def test_both_are_small_enough(package):
    assert max(package.stat().st_size, PORTABLE.stat().st_size) < MAX_BYTES


def test_the_deb_installs_talks_upgrades_and_goes(package, machine, installed):
    machine.as_root(*roots.apt_install(str(package)))
    assert not machine.has_python()
    assert (machine.root / f"usr/share/applications/{ID}.desktop").exists()
    assert "OFFER OF SOURCE" in (machine.root / "usr/share/doc/voicedesk/licences/NOTICE.txt").read_text()
    voicedesk = installed([*machine.as_user, "voicedesk"])

    voicedesk.takes_a_turn_in_the_terminal()
    voicedesk.takes_a_turn_in_the_window()
    voicedesk.output("voices", "use", "piper-ljspeech")

    def users_state():
        settings = (machine.home / ".config/voicedesk/settings.toml").read_text()
        return settings, voicedesk.installed_models(), voicedesk.output("history", "list", "--json")

    before = users_state()
    assert "silero-vad" in before[1]
    assert "France" in before[2]
    machine.as_root("dpkg", "--install", package)
    assert users_state() == before

    assert "models are kept" in machine.as_root("dpkg", "--remove", "voicedesk")
    assert not any(machine.root.glob("usr/**/*voicedesk*"))
    assert any(machine.home.glob(".local/share/voicedesk/models/whisper-tiny*"))


def test_the_portable_build_names_what_is_missing_then_talks_and_leaves_nothing(machine, installed):
    folder = "my programs é"
    subprocess.run([*machine.as_user, "mkdir", folder], check=True)
    with PORTABLE.open("rb") as archive:
        subprocess.run(
            [*machine.as_user, "tar", "xz", "--strip-components=1", "-C", folder], stdin=archive, check=True
        )
    voicedesk = installed([*machine.as_user, f"{folder}/AppRun"])

    refusal = voicedesk.run()
    assert refusal.returncode == 1
    [line] = refusal.stderr.splitlines()
    assert "libgl1" in line

    machine.as_root(*roots.apt_install(*DESKTOP, *SOUND_AND_HTTPS))
    assert not machine.has_python()
    assert not any(machine.root.glob("usr/lib/*/libportaudio*"))
    assert not any(machine.root.glob("usr/lib/*/libxcb-cursor*"))
    voicedesk.takes_a_turn_in_the_terminal()
    voicedesk.takes_a_turn_in_the_window()

    subprocess.run([*machine.as_user, f"{folder}/add-to-menu"], check=True)
    assert f"{folder}/AppRun" in (machine.home / f".local/share/applications/{ID}.desktop").read_text()
    voicedesk.output("uninstall", "--remove-data")
    assert list(machine.home.glob(".*/**/*voicedesk*")) == []
