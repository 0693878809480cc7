"""Real PortAudio, in a child process. A loaded machine may drop blocks, so lengths are checked loosely."""

import subprocess
import sys

import numpy as np
import pytest

from tests.audio.sounds import pitch_hz, rms, sounding, tone
from tests.support.desk import VirtualDesk

pytestmark = pytest.mark.skipif(bool(VirtualDesk.missing()), reason=f"needs {VirtualDesk.missing()}")

RECORD = """
import sys, numpy as np
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import microphones

microphone = Microphone()
microphone.set_standby(True)
microphone.record(pre_roll=False).close()
assert [device.name for device in microphones() if device.is_default] == ["default"]
recording = microphone.record(pre_roll=False)
assert recording.read(60).size
print("listening", flush=True)
input()
np.save(sys.argv[1], recording.read(0))
"""  # it exits with the stream still open, which must be harmless

PLAY = """
import queue
from tests.audio.sounds import tone
from voicedesk.audio.device.playback import Speaker

speaker, events = Speaker(), queue.SimpleQueue()
speaker.open()
playback = speaker.play(lambda: events.put("started"), events.put)
playback.write(tone(1, 22_050), 22_050)
playback.finish()
print(events.get(), events.get(), round(playback.played_s, 3))
input()
speaker.close()
"""


@pytest.fixture(scope="module")
def desk():
    with VirtualDesk() as desk:
        yield desk


def start(desk, request, script, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", script, *arguments]
    child = subprocess.Popen(command, env=desk.env, cwd=request.config.rootpath, text=True, **pipes)
    request.addfinalizer(child.kill)
    return child


def assert_the_tone(samples):
    assert len(samples) > 0.5 * 16_000
    assert pitch_hz(samples) == pytest.approx(440, abs=15)
    loudest = max(map(rms, np.array_split(samples, 40)))
    assert loudest == pytest.approx(rms(tone(1)), rel=0.1)


def test_what_is_said_into_a_real_microphone_is_recorded(desk, request, tmp_path):
    child = start(desk, request, RECORD, tmp_path / "heard.npy")
    assert child.stdout.readline() == "listening\n", child.stderr.read()
    desk.say(np.pad(tone(1), (0, 8000)), 16_000)
    assert (child.communicate("\n"), child.returncode) == (("", ""), 0)
    assert_the_tone(sounding(np.load(tmp_path / "heard.npy")))


def test_what_is_written_comes_out_of_a_real_speaker(desk, request):
    with desk.listen() as heard:
        child = start(desk, request, PLAY)
        assert child.stdout.readline() == "started None 1.0\n", child.stderr.read()
        heard.wait_for_sound()
        heard.wait_for_quiet(0.3)
    assert (child.communicate("\n"), child.returncode) == (("", ""), 0)
    assert_the_tone(sounding(heard.samples))
