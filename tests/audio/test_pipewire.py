"""Sound through a private PipeWire, which most Linux desktops run in PulseAudio's place."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

if not all(map(shutil.which, ["dbus-daemon", "pipewire-pulse", "wireplumber", "pactl"])):
    pytest.skip("needs PipeWire, WirePlumber, pactl and dbus-daemon", allow_module_level=True)

from tests.support.devices import wait_until
from tests.support.portal import private_session

# For each line of input, it plays a tone and prints the pitch that the microphone heard.
PLAY_AND_RECORD = """
import sys
import numpy as np
from tests.audio.sounds import pitch_hz, rms, tone
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker

microphone, speaker = Microphone(), Speaker()
for device in (microphone, speaker):
    device.set_standby(True)
for line in sys.stdin:
    recording = microphone.record(pre_roll=False)
    playback = speaker.play(lambda: None, lambda error: None)
    playback.write(tone(20, pitch_hz=int(line)), 16_000)
    heard = np.zeros(0, np.float32)
    while len(heard) < 8000 or rms(heard[-8000:]) < 0.15:
        heard = np.concatenate([heard, recording.read(20)])
    print(round(pitch_hz(heard[-8000:]), -2), flush=True)
    playback.stop()
    recording.close()
"""


@pytest.fixture
def pipewire(monkeypatch):
    with ExitStack() as stack:
        folder = stack.enter_context(private_session(monkeypatch))
        (folder / "asound.conf").write_text("pcm.default.type pulse\nctl.default.type pulse\n")
        for name in ("XDG_STATE_HOME", "PIPEWIRE_RUNTIME_DIR", "SPA_PLUGIN_DIR"):
            monkeypatch.setenv(name, str(folder))
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={folder}/no-bus")
        monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/pulse/native")
        monkeypatch.setenv("ALSA_CONFIG_PATH", str(folder / "asound.conf"))
        plugins = next(Path("/usr").glob("lib*/*/spa-0.2"), None) or next(Path("/usr").glob("lib*/spa-0.2"))
        for name in ("support", "audioconvert", "audiomixer", "control"):  # none that reaches real devices
            (folder / name).symlink_to(plugins / name)
        for program in ("pipewire", "wireplumber", "pipewire-pulse"):
            process = stack.enter_context(subprocess.Popen([program], stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            wait_until((folder / "pipewire-0").exists)
        yield


def pactl(*words):
    return subprocess.run(["pactl", *words], capture_output=True, text=True)


def connect(name):
    """Adds a speaker, with a microphone that hears it, and makes them the defaults."""
    wait_until(lambda: not pactl("load-module", "module-null-sink", f"sink_name={name}").returncode)
    for kind, device in (("sink", name), ("source", f"{name}.monitor")):
        wait_until(lambda kind=kind, device=device: not pactl(f"set-default-{kind}", device).returncode)


def devices_in_use():
    names = []
    for kind, streams in (("sink", "sink-inputs"), ("source", "source-outputs")):
        devices, streams = (
            json.loads(pactl("-f", "json", "list", each).stdout) for each in (f"{kind}s", streams)
        )
        names += [each["name"] for each in devices if each["index"] in [stream[kind] for stream in streams]]
    return names


def test_sound_goes_both_ways_and_follows_a_headset(pipewire):
    connect("laptop")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PLAY_AND_RECORD], **pipes) as child, ExitStack() as stack:
        stack.callback(child.kill)
        for name, pitch_hz in (("laptop", 400), ("headset", 800)):
            if name == "headset":
                connect(name)
            wait_until(lambda name=name: devices_in_use() == [name, f"{name}.monitor"])
            print(pitch_hz, file=child.stdin, flush=True)
            assert float(child.stdout.readline()) == pitch_hz
