from contextlib import closing

import av
import numpy as np
import pytest
import soxr

from tests.support.devices import FakeSoundSystem
from tests.support.mimic import SENTENCE, is_about
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.files import AudioWriter
from voicedesk.engines.common.transcription import transcribe
from voicedesk.voices.clips import CLIP_RATE_HZ, ClipError, at_speech_rate, read_clip, record_clip, tidy


@pytest.fixture(scope="module")
def speech(speak):
    return soxr.resample(speak(SENTENCE), SPEECH_RATE_HZ, CLIP_RATE_HZ)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * CLIP_RATE_HZ)).astype(np.float32)


def seconds(samples):
    return len(samples) / CLIP_RATE_HZ


@pytest.mark.parametrize(("gain", "hiss", "offset"), [(1, 0, 0), (0.02, 0, 0), (1, 0.01, 0), (4, 0.001, 0.3)])
def test_silent_ends_and_clicks_go_and_every_word_stays(speech, recognizer, gain, hiss, offset):
    padded = np.pad(speech * gain, 20 * CLIP_RATE_HZ)
    padded[CLIP_RATE_HZ : CLIP_RATE_HZ + 1000] = noise(1, 0.5 * gain)[:1000]
    clip = tidy(padded + noise(seconds(padded), hiss) + offset, "It")
    assert seconds(clip) == pytest.approx(seconds(speech), abs=0.5)
    assert np.abs(clip).max() == pytest.approx(0.8)
    assert is_about(transcribe(recognizer, [at_speech_rate(clip)]).text)


def test_each_refusal_gives_its_reason_and_the_limits(speech):
    second = speech[:CLIP_RATE_HZ]
    for samples, reason in [
        (speech[:0], "too short, at 0.0 seconds"),
        (speech[: 3 * CLIP_RATE_HZ - 1], "too short, at 2.9 seconds"),
        (np.pad(second, 5 * CLIP_RATE_HZ), "too short, with 1."),
        (np.tile(speech, 9), "too long"),
        (noise(5, 0), "silent"),
        (noise(5, 0) + 0.5, "silent"),
        (noise(5, 0.0002), "silent"),
        (np.pad(noise(5, 0.1), CLIP_RATE_HZ), "steady noise"),
    ]:
        with pytest.raises(ClipError, match=f"^It .*{reason}.*3 to 30 seconds"):
            tidy(samples, "It")


def test_a_long_file_is_refused_without_being_read_to_its_end(tmp_path):
    with AudioWriter(tmp_path / "talk.wav") as file:
        file.write(np.zeros(8000 * 200, np.float32), 8000)
    with pytest.raises(ClipError, match=r"talk\.wav is too long, at over 2 minutes"):
        read_clip(tmp_path / "talk.wav")


@pytest.mark.parametrize(
    ("name", "codec", "rate_hz"),
    [("memo.m4a", "aac", 44_100), ("note.ogg", "libopus", 48_000), ("call.wav", "pcm_mulaw", 8_000)],
)
def test_files_as_phones_save_them_give_the_same_voice(speech, recognizer, tmp_path, name, codec, rate_hz):
    one_side = np.stack([np.zeros_like(speech), speech])
    frame = av.AudioFrame.from_ndarray(one_side, format="fltp", layout="stereo")
    frame.sample_rate = CLIP_RATE_HZ
    with av.open(str(tmp_path / name), "w") as file:
        stream = file.add_stream(codec, rate=rate_hz)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    assert is_about(transcribe(recognizer, [at_speech_rate(read_clip(tmp_path / name))]).text)


def test_files_and_microphones_keep_the_treble_that_a_recogniser_does_without(speech, tmp_path):
    bright = speech * np.cos(2 * np.pi * 14_000 / CLIP_RATE_HZ * np.arange(len(speech))).astype(np.float32)
    with AudioWriter(tmp_path / "bright.wav") as file:
        file.write(bright, CLIP_RATE_HZ)
    with FakeSoundSystem() as system, closing(Microphone()) as microphone:
        system.microphone.say(bright, CLIP_RATE_HZ)
        recorded = record_clip(microphone, lambda so_far: so_far < 4)
    for clip in (recorded, read_clip(tmp_path / "bright.wav")):
        power = np.abs(np.fft.rfft(clip)) ** 2
        assert power[np.fft.rfftfreq(len(clip), 1 / CLIP_RATE_HZ) > 10_000].sum() > 0.9 * power.sum()
