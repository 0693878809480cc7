import shutil
import subprocess
import sys
import threading
import webbrowser

import pytest

from tests.support.desk import VirtualDesk
from tests.support.devices import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="drives a Linux desktop")


@pytest.fixture
def menu(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "none"))
    (tmp_path / "applications").mkdir()

    def install(name, rest):
        text = f"[Desktop Entry]\nType=Application\nName={name}\nName[de]=Anders\n{rest}\n"
        (tmp_path / "applications" / f"{name}.desktop").write_text(text)

    return install


@pytest.fixture
def bus(monkeypatch):
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    command = ["dbus-daemon", "--session", "--nofork", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        yield
        daemon.terminate()


def test_only_what_the_menu_lists_is_started(ask, menu, tmp_path):
    menu("Paint Box", f'GenericName=Image Editor\nExec=touch "{tmp_path}/it ran" %U')
    menu("Secret", f"NoDisplay=true\nExec=touch {tmp_path}/secret")
    menu("Gone", f"Exec={tmp_path}/gone")
    menu("Garbled", 'Exec="unclosed')
    for name in ("Secret", "Garbled", "touch"):
        assert ask(f"Open {name}").startswith("I can't find")
    assert ask("Open Gone").startswith("Gone would not start")
    assert ask("Open the image editor") == "Opening Paint Box."
    wait_until((tmp_path / "it ran").exists)


def test_only_web_addresses_reach_the_browser(ask, menu, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda address: opened.append(address) or True)
    for address in ("file:///tmp/notes", "javascript:alert(1)", "report.pdf", "--version"):
        assert "Opening" not in (ask(f"Open {address}") or "")
    ask("Go to example dot org")
    ask("Open https://example.org/A?b=1&c=2")
    assert opened == ["https://example.org", "https://example.org/A?b=1&c=2"]


def test_commands_reach_the_player_on_the_bus(ask, bus):
    from jeepney import HeaderFields, MessageType, message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    def play(connection):
        while len(calls) < 2:
            if (call := connection.receive(timeout=30)).header.message_type is MessageType.method_call:
                if (member := call.header.fields[HeaderFields.member]) != "Get":
                    calls.append(member)
                connection.send(new_method_return(call, *["v", (("s", "Playing"),)] * (member == "Get")))

    assert ask("Pause the music").startswith("No music or video player")
    calls = []
    with open_dbus_connection() as connection:
        connection.send_and_get_reply(message_bus.RequestName("org.mpris.MediaPlayer2.test"))
        (player := threading.Thread(target=play, args=(connection,))).start()
        assert [ask("Next song"), ask("Pause")] == ["Next track.", "Paused."]
        player.join()
    assert calls == ["Next", "Pause"]


def test_volume_and_clipboard_on_a_virtual_desk(ask, monkeypatch):
    if missing := VirtualDesk.missing() + ["xclip"] * (not shutil.which("xclip")):
        pytest.skip(f"needs {', '.join(missing)}")

    def sink(what):
        return subprocess.check_output(["pactl", f"get-sink-{what}", "@DEFAULT_SINK@"], text=True)

    with VirtualDesk() as desk:
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        for name, value in desk.env.items():
            monkeypatch.setenv(name, value)
        for request, percent in (("Set the volume to 95", 95), ("Louder", 100), ("Turn it down by 30", 70)):
            ask(request)
            assert f" {percent}%" in sink("volume")
        assert (ask("Mute"), sink("mute").strip()) == ("Muted.", "Mute: yes")
        assert ask("Read the selected text").startswith("There is no text")
        subprocess.run(["xclip", "-selection", "clipboard"], input="Grüße".encode(), check=True)
        wait_until(lambda: ask("Read my clipboard") == "Grüße")
        secret = ["xclip", "-selection", "clipboard", "-target", "x-kde-passwordManagerHint"]
        subprocess.run(secret, input=b"hunter2", check=True)
        wait_until(lambda: ask("Read my clipboard").startswith("That is a password"))
