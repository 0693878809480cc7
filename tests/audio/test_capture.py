import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from tests.audio.sounds import pitch_hz, rms, sounding, tone
from tests.support.devices import FakeDevice, wait_until
from voicedesk.audio.device import discovery
from voicedesk.audio.device.discovery import AudioDeviceError

RATE = 16_000
WORD = tone(0.2)


def read_at_least(recording, seconds):
    pieces = []
    wait_until(lambda: pieces.append(recording.read(0.05)) or sum(map(len, pieces)) >= seconds * RATE)
    return np.concatenate(pieces)


def press_and_say(microphone, device, sound=WORD):
    with closing(microphone.record(pre_roll=False)) as recording:
        first = read_at_least(recording, 0.01)
        device.say(np.concatenate([sound, np.zeros_like(sound[:1600])]), RATE)
        wait_until(lambda: not device.is_saying)
        return sounding(np.concatenate([first, recording.read(0), read_at_least(recording, 0.1)]))


def assert_whole_word(samples, word=WORD):
    assert len(samples) == pytest.approx(len(word), abs=80)
    assert rms(samples) == pytest.approx(rms(word), rel=0.03)
    assert pitch_hz(samples) == pytest.approx(pitch_hz(word), abs=5)


def failure_of(recording):
    with pytest.raises(AudioDeviceError) as raised:
        wait_until(lambda: recording.read(0.05) is None)
    return str(raised.value)


def test_a_late_device_gives_nothing_until_it_captures(system, microphone):
    system.microphone.start_delay_s = 0.5
    system.microphone.say(WORD, RATE)
    pressed_at = time.monotonic()
    recording = microphone.record(pre_roll=True)
    first = recording.read(20)
    assert time.monotonic() - pressed_at >= 0.5
    assert_whole_word(sounding(np.concatenate([first, read_at_least(recording, 0.3)])))


def test_standby_keeps_a_pre_roll(system, microphone):
    system.microphone.say(tone(10), RATE)
    microphone.set_standby(True)
    with closing(microphone.listen_hands_free()) as earlier:
        read_at_least(earlier, 0.4)
    system.microphone.stall()  # so that all that follows can only have come from before
    before = microphone.record(pre_roll=True).read(0)
    assert len(before) >= 0.3 * RATE
    assert rms(before) == pytest.approx(rms(WORD), rel=0.03)
    assert len(microphone.record(pre_roll=False).read(0)) < 0.3 * RATE
    assert system.microphone.times_opened == 1


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 48_000])
def test_a_device_is_opened_at_its_own_rate_and_high_sounds_survive(system, microphone, rate_hz):
    system.microphone.rate_hz = rate_hz
    hiss = tone(0.2, pitch_hz=6_800)
    assert_whole_word(press_and_say(microphone, system.microphone, hiss), hiss)


def interface(system):
    """Plugs in a device of four inputs. Returns it, and audio with a word on the second and hum elsewhere."""
    system.unplug(system.microphone)
    sound = np.tile(0.02 * tone(0.4, pitch_hz=50)[:, np.newaxis], 4)
    sound[:, 1] = np.pad(WORD, 1600)
    return system.plug(FakeDevice("Interface", inputs=4)), sound


def test_the_live_channel_of_four_is_heard_at_full_level(system, microphone):
    assert_whole_word(press_and_say(microphone, *interface(system)))


def test_a_channel_can_be_chosen_by_number(system, microphone):
    device, sound = interface(system)
    quiet_word = 0.5 * tone(0.2, pitch_hz=900)
    sound[:, 2] = np.pad(quiet_word, 1600)
    microphone.select("Interface", 3)
    assert_whole_word(press_and_say(microphone, device, sound), quiet_word)


def test_a_channel_that_the_device_lacks_is_named_and_replaced(system, microphone, notices):
    microphone.select("", 9)
    assert_whole_word(press_and_say(microphone, *interface(system)))
    assert notices == ["The microphone “Interface” has no channel 9, so its live one is used."]


def test_unplugging_fails_the_recording_and_the_next_press_uses_the_default(system, microphone, notices):
    usb = system.plug(FakeDevice("USB", inputs=1))
    microphone.select("USB")
    recording = microphone.record(pre_roll=False)
    read_at_least(recording, 0.1)
    system.unplug(usb)
    assert "“USB” was disconnected" in failure_of(recording)
    for _ in range(2):
        assert_whole_word(press_and_say(microphone, system.microphone))
    assert notices == ["The microphone “USB” is not available, so “Test microphone” is used instead."]


def test_a_recording_that_begins_before_a_stall_is_noticed_gets_the_reopened_device(
    system, microphone, levels, short_timeouts
):
    microphone.set_standby(True)
    wait_until(lambda: levels)
    system.microphone.stall()
    wait_until(lambda: not microphone._captured)
    read_at_least(microphone.record(pre_roll=False), 0.3)
    assert system.microphone.times_opened == 2


def test_audio_from_before_a_failure_is_still_read(system, microphone, levels):
    system.microphone.say(tone(10), RATE)
    recording = microphone.record(pre_roll=False)
    wait_until(lambda: len(levels) > 3)
    system.unplug(system.microphone)
    wait_until(lambda: levels[-1] == 0)
    assert len(recording.read(0)) > 0.1 * RATE
    assert "disconnected" in failure_of(recording)


def test_standby_moves_on_when_the_default_device_goes(system, microphone, notices, levels):
    other = system.plug(FakeDevice("Webcam", inputs=2))
    microphone.set_standby(True)
    wait_until(lambda: levels)
    system.unplug(system.microphone)
    wait_until(lambda: other.is_open and notices)
    assert notices == ["The microphone “Test microphone” is not available, so “Webcam” is used instead."]


def test_a_stall_fails_the_recording_and_the_next_press_works(system, microphone, short_timeouts):
    recording = microphone.record(pre_roll=False)
    read_at_least(recording, 0.05)
    system.microphone.stall()
    assert "stopped responding" in failure_of(recording)
    assert_whole_word(press_and_say(microphone, system.microphone))


def test_a_stall_in_standby_is_recovered_without_a_notice(
    system, microphone, notices, levels, short_timeouts
):
    microphone.set_standby(True)
    wait_until(lambda: levels)
    system.microphone.stall()
    wait_until(lambda: system.microphone.times_opened == 2)
    assert_whole_word(press_and_say(microphone, system.microphone))
    assert notices == []


def test_a_device_that_never_starts_falls_back_to_the_default(system, microphone, notices, short_timeouts):
    system.plug(FakeDevice("Headset", inputs=1, start_delay_s=1000))
    microphone.select("Headset")
    assert "stopped responding" in failure_of(microphone.record(pre_roll=False))
    assert_whole_word(press_and_say(microphone, system.microphone))
    assert "“Headset” is not available" in notices[0]


def test_a_driver_that_hangs_holds_up_nobody(system, microphone, monkeypatch):
    system.responsive.clear()
    with monkeypatch.context() as patch:
        patch.setattr(discovery, "PORTAUDIO_TIMEOUT_S", 0.2)
        assert "does not answer" in failure_of(microphone.record(pre_roll=False))
    system.responsive.set()
    assert_whole_word(press_and_say(microphone, system.microphone))


def test_a_busy_device_is_named(system, microphone):
    system.microphone.busy = True
    assert "Cannot open the microphone “Test microphone”" in failure_of(microphone.record(pre_roll=False))


def test_having_no_microphone_is_said_once_and_one_plugged_in_later_works(system, microphone, notices):
    system.unplug(system.microphone)
    microphone.set_standby(True)
    wait_until(lambda: notices)
    message = failure_of(microphone.record(pre_roll=True))
    assert "No microphone was found" in message
    assert "typing works" in message
    assert_whole_word(press_and_say(microphone, system.plug(FakeDevice("USB", inputs=1))))
    assert notices == [message]


def test_the_device_is_metered_until_its_last_recording_closes(system, microphone, levels):
    system.microphone.say(tone(10), RATE)
    first, second = microphone.record(pre_roll=False), microphone.record(pre_roll=False)
    first.close()
    heard = read_at_least(second, 0.4)
    second.close()
    wait_until(lambda: not system.microphone.is_open and levels[-1] == 0)
    audio_s = (len(heard) + len(second.read(0))) / RATE
    assert len(levels) - 1 >= int(25 * audio_s)
    assert levels[1:-1] == pytest.approx([rms(WORD)] * (len(levels) - 2), rel=0.03)


def test_a_recording_follows_a_change_of_device(system, microphone):
    usb = system.plug(FakeDevice("USB", inputs=2, rate_hz=44_100))
    usb.say(tone(10), RATE)
    recording = microphone.record(pre_roll=False)
    read_at_least(recording, 0.05)
    microphone.select("USB")
    wait_until(lambda: sounding(recording.read(0.05)).size)
    assert not system.microphone.is_open


def test_closing_releases_the_device_and_fails_its_recordings(system, microphone):
    microphone.set_standby(True)
    recording = microphone.record(pre_roll=False)
    read_at_least(recording, 0.05)
    microphone.close()
    assert "shut down" in failure_of(recording)
    assert "shut down" in failure_of(microphone.record(pre_roll=False))
    wait_until(lambda: not system.microphone.is_open)


def test_the_pre_roll_never_repeats_the_last_recording(system, microphone):
    microphone.set_standby(True)
    with closing(microphone.record(pre_roll=False)) as first:
        read_at_least(first, 0.01)
        system.microphone.say(WORD, RATE)
        wait_until(lambda: not system.microphone.is_saying)
        read_at_least(first, 0.01)
        read_at_least(first, 0.05)
    with closing(microphone.record(pre_roll=True)) as second:
        assert rms(read_at_least(second, 0.01)) < 0.1 * rms(WORD)


def test_an_overflow_is_logged(system, microphone, caplog):
    system.microphone.status = SimpleNamespace(input_overflow=True, output_underflow=False)
    press_and_say(microphone, system.microphone)
    wait_until(lambda: "overflowed 1 times" in caplog.text)
