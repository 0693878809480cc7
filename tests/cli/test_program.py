"""What only a process of its own can show."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S
from tests.support.hub import Fault
from voicedesk import paths
from voicedesk.models.catalogue import MODELS
from voicedesk.models.store import ModelStore

PROGRAM = [sys.executable, "-m", "voicedesk"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")

# A machine without PortAudio, on which every use of the network is written down.
WATCHED = """
import ctypes.util, os, sys

def watch(event, arguments):
    is_own_name = event == "socket.gethostname" and os.name == "nt"
    if event.startswith("socket.") and event != "socket.__new__" and not is_own_name:
        print("network:", event, arguments, file=sys.stderr)
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"

class NoPortAudio:
    def find_spec(name, path, target=None):
        if name == "sounddevice":
            raise OSError("PortAudio library not found")

sys.addaudithook(watch)
sys.meta_path.insert(0, NoPortAudio)
from voicedesk.cli import main
status = main(sys.argv[1:])
assert "onnxruntime" in sys.modules and "PySide6" not in sys.modules
sys.exit(status)
"""


def without(*names):
    return {name: value for name, value in os.environ.items() if name not in names}


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


@pytest.fixture(scope="module")
def bare_demo(light_profile, tmp_path_factory):
    """One run, for all that it shows: under a foreign path, with no screen or PortAudio, and watched."""
    folder = tmp_path_factory.mktemp("bare") / "Тест é 语音"
    for id in ("parakeet", "silero-vad", "smollm2-360m", "minilm", "piper-ljspeech"):
        if ModelStore().is_installed(MODELS[id]):
            shutil.copytree(paths.models() / id, folder / "models" / id, copy_function=link_or_copy)
    variables = without("DISPLAY", "WAYLAND_DISPLAY", "ORT_DISABLE_TELEMETRY", "HF_HUB_OFFLINE")
    variables |= {"VOICEDESK_HOME": str(folder), "VOICEDESK_MODELS": str(folder / "models")}
    tracing = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network,execve", "-o", folder / "calls"]
    can_trace = shutil.which("strace") and subprocess.run([*tracing, "true"]).returncode == 0
    command = [*(tracing if can_trace else []), sys.executable, "-c", WATCHED, "demo", "--json"]
    yield subprocess.run(command, env=variables, capture_output=True, encoding="utf-8"), folder, can_trace
    shutil.rmtree(folder / "models", ignore_errors=os.name == "nt")  # which keeps a link to a file in use


def test_a_turn_needs_no_screen_portaudio_or_plain_path_and_looks_up_no_name(bare_demo):
    result, folder, _ = bare_demo
    assert result.stderr == f"voicedesk: The spoken reply is in {folder / 'demo.wav'}\n"
    assert result.returncode == 0
    assert "Paris" in json.loads(result.stdout)["reply"]
    assert (folder / "demo.wav").stat().st_size > 10_000


def test_no_native_library_or_child_process_reaches_for_the_network(bare_demo):
    _, folder, traced = bare_demo
    if not traced:
        pytest.skip("needs strace, and leave to use it")
    calls = (folder / "calls").read_text(errors="replace").splitlines()
    assert any("execve(" in call and '"-P"' in call for call in calls), "eSpeak's process was not followed"
    assert [call for call in calls if "AF_INET" in call or "AF_NETLINK" in call] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen_the_window_points_to_the_demo():
    variables = without("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    result = subprocess.run(PROGRAM, env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "voicedesk demo" in result.stderr


def test_results_are_utf8_whatever_the_locale():
    variables = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C"}
    result = subprocess.run([*PROGRAM, "say", "--dry-run", "Café"], env=variables, capture_output=True)
    assert result.stdout.decode().strip() == "Café"


def interrupted(words, once):
    """Ctrl+C, which a terminal gives to the command and all its children."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen([*PROGRAM, *words], start_new_session=True, preexec_fn=heed, **pipes) as process:
        try:
            wait_until(once, PATIENCE_S)
            os.killpg(process.pid, signal.SIGINT)
            out, err = process.communicate(timeout=PATIENCE_S)
        finally:
            process.kill()
    return process.returncode, out, err


def is_writing_in(folder):
    """Whether a child process has written to a file there. The file has no name until it is whole."""
    with suppress(OSError):
        links = [
            link for child in psutil.Process().children() for link in Path(f"/proc/{child.pid}/fd").iterdir()
        ]
        return any(link.readlink().parent == folder and link.stat().st_size for link in links)
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="finds the open file through /proc")
def test_ctrl_c_in_mid_speech_ends_quietly_and_leaves_no_file(voice, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    words = ["say", "This goes on and on. " * 2000, "--out", folder / "a.wav"]
    assert interrupted(words, lambda: is_writing_in(folder)) == (130, "", "")
    assert list(folder.iterdir()) == []


@posix_only
def test_ctrl_c_ends_a_download_that_hangs(no_models):
    no_models.always = Fault(silent=True)
    status, out, err = interrupted(["models", "install", "piper-john"], no_models.stalled.is_set)
    assert (status, out) == (130, "")
    assert "Traceback" not in err


@posix_only
def test_a_reader_that_leaves_early_causes_no_complaint():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*PROGRAM, "say", "--dry-run", "Hello"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")


BUSY_AT_EXIT = """
import atexit, pathlib, sys, threading
from voicedesk.cli import main
from voicedesk.cli.commands import say
from voicedesk.runtime import probe
from voicedesk.runtime.backends import CPU

def run(options):
    step, started = probe.Probe(pathlib.Path(options.text), CPU), threading.Event()
    def work():
        while True:
            step()
            started.set()
    threading.Thread(target=work, daemon=True).start()
    atexit.register(print, "tidied")
    started.wait()
    raise KeyboardInterrupt

say.run = run
sys.exit(main())
"""


def test_a_graph_that_is_still_running_does_not_abort_the_exit(tmp_path):
    command = [sys.executable, "-c", BUSY_AT_EXIT, "say", str(tmp_path / "graph")]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, "tidied\n", "")
