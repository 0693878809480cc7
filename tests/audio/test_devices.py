import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.devices import FakeDevice, FakeSoundSystem, wait_until
from voicedesk.audio.device.discovery import Device, microphones, speakers


def test_a_device_plugged_in_later_is_listed():
    with FakeSoundSystem([]) as system:
        assert (microphones(), speakers()) == ([], [])
        system.plug(FakeDevice("Headset", inputs=1, outputs=2, rate_hz=16_000))
        system.plug(FakeDevice("Headset", inputs=4))
        assert microphones() == [Device("Headset", 1, 16_000, True), Device("Headset (2)", 4, 48_000, False)]
        assert speakers() == [Device("Headset", 2, 16_000, True)]


def test_windows_devices_are_listed_once():
    hosts = ["MME", "Windows DirectSound", "Windows WASAPI", "Windows WDM-KS"]
    with FakeSoundSystem([FakeDevice(f"Array via {host}", inputs=2, host=host) for host in hosts]):
        assert microphones() == [Device("Array via Windows WASAPI", 2, 48_000, True)]


def test_only_real_alsa_hardware_is_believed_about_its_channels():
    alsa = [FakeDevice(name, inputs=32, host="ALSA") for name in ("default", "Mixer: USB Audio (hw:1,0)")]
    with FakeSoundSystem(alsa):
        assert [device.channels for device in microphones()] == [2, 32]


def test_listing_does_not_interrupt_a_recording(system, microphone):
    with closing(microphone.record(pre_roll=False)) as recording:
        assert recording.read(20).size
        assert len(microphones()) == 1
        assert recording.read(20).size
    assert system.microphone.times_opened == 1


def test_standby_survives_a_rescan_and_returns_to_the_chosen_device(system, microphone, speaker, notices):
    microphone.select("USB")
    speaker.select("Headphones")
    microphone.set_standby(True)
    speaker.set_standby(True)
    wait_until(lambda: len(notices) == 2 and len(system.speaker.played) > 24_000)
    assert system.speaker.times_opened + system.microphone.times_opened <= 3
    usb = system.plug(FakeDevice("USB", inputs=1))
    assert [device.name for device in microphones()] == ["Test microphone", "USB"]
    wait_until(lambda: usb.is_open and system.speaker.is_open)
    assert len(notices) == 2


WITHOUT_PORTAUDIO = """
import ctypes.util
ctypes.util.find_library = lambda name: None
from voicedesk.audio import files
from voicedesk.audio.device import capture, discovery, playback

for attempt in (
    discovery.speakers,
    playback.Speaker().open,
    lambda: capture.Microphone().record(pre_roll=False).read(60),
):
    try:
        attempt()
    except discovery.AudioDeviceError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere sounddevice brings its own PortAudio")
def test_without_portaudio_everything_imports_and_the_error_says_how_to_install_it():
    child = subprocess.run([sys.executable, "-c", WITHOUT_PORTAUDIO], capture_output=True, text=True)
    lines = child.stdout.splitlines()
    assert len(lines) == 3, child.stderr
    assert all("need PortAudio. Install it with: sudo " in line for line in lines)
