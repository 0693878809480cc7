import json
import os
import socket
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.disks import full_disk
from voicedesk.desktop.control import (
    COMMANDS,
    AlreadyRunningError,
    ControlServer,
    NotRunningError,
    raise_running_window,
    send_command,
)
from voicedesk.errors import VoicedeskError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="looks at the Unix socket")

SERVER = """
import sys
from voicedesk.desktop.control import ControlServer
with ControlServer(lambda command: {"state": "child"}):
    print("ready", flush=True)
    sys.stdin.read()
"""


def echo(command):
    return {"state": command}


def socket_path(home):
    return Path(json.loads((home / "control.json").read_text())["address"])


@contextmanager
def server_process(**variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER], env=os.environ | variables, **pipes) as process:
        assert process.stdout.readline().strip() == b"ready"
        yield process


def test_every_command_reaches_the_handler_and_its_answer_comes_back():
    with ControlServer(echo):
        assert [send_command(command)["state"] for command in COMMANDS] == list(COMMANDS)


def test_without_a_window_the_error_says_how_to_start_one():
    with pytest.raises(VoicedeskError, match=r"No voicedesk window is running\. Start one with `voicedesk`"):
        send_command("status")


def test_an_unknown_command_is_refused_before_the_handler():
    seen = []
    with ControlServer(seen.append), pytest.raises(VoicedeskError, match="press, release"):
        send_command("dance")
    assert seen == []


def test_a_home_has_one_server_and_the_first_keeps_working():
    with server_process():
        with pytest.raises(AlreadyRunningError), ControlServer(echo):
            pass
        assert send_command("status") == {"state": "child"}


def test_homes_do_not_share_a_server(monkeypatch, tmp_path):
    with server_process(VOICEDESK_HOME=str(tmp_path / "other")), ControlServer(echo):
        assert send_command("status") == {"state": "status"}
        monkeypatch.setenv("VOICEDESK_HOME", str(tmp_path / "other"))
        assert send_command("status") == {"state": "child"}


def test_client_and_server_meet_though_their_temporary_folders_differ(tmp_path):
    elsewhere = tmp_path / ("long" * 40)
    elsewhere.mkdir()
    with server_process(TMPDIR=str(elsewhere), XDG_RUNTIME_DIR=str(elsewhere)):
        assert send_command("status") == {"state": "child"}


def test_a_long_home_in_any_script_works(monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEDESK_HOME", str(tmp_path / ("Тест é 语音" * 12)))
    with ControlServer(echo):
        assert send_command("stop") == {"state": "stop"}


@posix_only
def test_a_killed_server_is_replaced(home):
    with server_process() as process:
        process.kill()
    stale = socket_path(home)
    with pytest.raises(NotRunningError):
        send_command("status")
    with ControlServer(echo):
        assert send_command("status") == {"state": "status"}
    stale.unlink()
    stale.parent.rmdir()


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe\xfd"])
def test_a_damaged_address_file_means_no_window(home, content):
    home.mkdir()
    (home / "control.json").write_bytes(content)
    with pytest.raises(NotRunningError):
        send_command("status")


@posix_only
def test_only_its_user_can_reach_the_socket_and_it_is_removed_afterwards(home):
    with ControlServer(echo):
        folder = socket_path(home).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not folder.exists()
    assert not (home / "control.json").exists()


needs_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="acts as a second user")
NOBODY = 65534
AS_NOBODY = f"""
import os, socket, sys
client = socket.socket(socket.AF_UNIX)
os.setgid({NOBODY}), os.setuid({NOBODY})
print(os.strerror(client.connect_ex(sys.argv[1])))
"""


@needs_root
def test_another_user_is_refused_even_under_a_careless_umask(home, request):
    old_umask = os.umask(0)
    request.addfinalizer(lambda: os.umask(old_umask))
    with ControlServer(echo):
        output = subprocess.check_output([sys.executable, "-c", AS_NOBODY, socket_path(home)], text=True)
    assert output == "Permission denied\n"


@needs_root
def test_a_socket_in_another_users_folder_is_not_taken_for_the_window(home):
    seen = []
    with ControlServer(seen.append):
        os.chown(socket_path(home).parent, NOBODY, NOBODY)
        with pytest.raises(NotRunningError):
            send_command("press")
    assert seen == []


def test_a_second_start_asks_the_first_to_show_itself():
    seen = []
    assert not raise_running_window()
    with ControlServer(lambda command: seen.append(command) or {}):
        assert raise_running_window()
    assert seen == ["show"]


@posix_only
@pytest.mark.parametrize("sent", [b"", b"\0\0", b"\0\0\0\x09pre", b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\1\xff"])
def test_a_silent_or_garbled_client_holds_up_neither_others_nor_the_end(home, sent):
    with socket.socket(socket.AF_UNIX) as client, ControlServer(echo):
        client.connect(str(socket_path(home)))
        client.sendall(sent)
        assert send_command("press") == {"state": "press"}


def test_a_window_that_hangs_times_out(monkeypatch):
    monkeypatch.setattr("voicedesk.desktop.control._TIMEOUT_S", 0.3)
    unblocked = threading.Event()
    with ControlServer(lambda command: unblocked.wait(20) and {}):
        with pytest.raises(VoicedeskError, match="does not answer"):
            send_command("status")
        unblocked.set()


def test_a_home_that_cannot_be_made_is_named(home):
    home.write_text("a file is in the way")
    with pytest.raises(VoicedeskError, match="VOICEDESK_HOME"), ControlServer(echo):
        pass


def test_a_full_disk_disables_the_commands_but_the_window_still_locks_the_home():
    with full_disk(), ControlServer(echo) as server:
        assert "`voicedesk ctl` will not work" in server.problem
        with pytest.raises(AlreadyRunningError), ControlServer(echo):
            pass
