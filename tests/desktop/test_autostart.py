import json
import shutil
import subprocess
import sys

import pytest

from tests.support.devices import wait_until
from voicedesk.desktop import autostart, entries
from voicedesk.errors import VoicedeskError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the entry would be the user's own")


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config" / "autostart" / "org.voicedesk.voicedesk.desktop"


def test_the_entry_is_made_and_removed(entry, home):
    autostart.set_enabled(on=False)
    assert not autostart.is_on()
    autostart.set_enabled(on=True)
    assert autostart.is_on()
    assert f"VOICEDESK_HOME={home}" in entry.read_text()
    assert entry.read_text().endswith("-m voicedesk --tray\n")
    autostart.set_enabled(on=False)
    assert not entry.exists()


@pytest.mark.parametrize("line", ["Hidden=true", "X-GNOME-Autostart-enabled=false"])
def test_an_entry_that_the_desktop_turned_off_counts_as_off(entry, line):
    autostart.set_enabled(on=True)
    entry.write_text(entry.read_text() + line)
    assert not autostart.is_on()


def test_a_folder_that_cannot_be_made_is_named(entry):
    entry.parents[1].mkdir(exist_ok=True)
    entry.parent.write_text("a file in its place")
    with pytest.raises(VoicedeskError, match="autostart"):
        autostart.set_enabled(on=True)


@pytest.mark.skipif(not shutil.which("gio"), reason="needs GLib's gio")
def test_glib_reads_awkward_arguments_back_whole(tmp_path):
    awkward, received = (
        ["My Apps", 'a"b', "$HOME`id`", "100%f", "back\\slash", "it's", "日本"],
        tmp_path / "heard",
    )
    script = f"import json, sys; open({str(received)!r}, 'w').write(json.dumps(sys.argv[1:]))"
    line = entries.exec_line([sys.executable, "-c", script, *awkward])
    (tmp_path / "test.desktop").write_text(f"[Desktop Entry]\nType=Application\nName=test\nExec={line}\n")
    subprocess.run(["gio", "launch", tmp_path / "test.desktop"], check=True)
    wait_until(lambda: received.exists() and received.read_text())
    assert json.loads(received.read_text()) == awkward
