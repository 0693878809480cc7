import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import read_audio
from voicedesk.audio.voice_activity import VoiceActivity

QUESTION = "Where is the nearest station?"


def hiss(seconds, level=3e-4):
    return np.random.default_rng(0).normal(0, level, int(seconds * SPEECH_RATE_HZ)).astype(np.float32)


def in_a_room(speech):
    padded = np.pad(speech, SPEECH_RATE_HZ)
    return padded + hiss(len(padded) / SPEECH_RATE_HZ + 1, speech.std() / 300)[: len(padded)]


@pytest.fixture(scope="module")
def detect(real_model):
    def activity(*blocks, use_model=True):
        detector = VoiceActivity(real_model("silero-vad")() if use_model else None)
        for block in blocks:
            detector.feed(block)
        return detector

    return activity


@pytest.mark.parametrize("use_model", [True, False], ids=["with Silero", "by loudness"])
@pytest.mark.parametrize("gain", [1, 0.003], ids=["loud", "at -55 dBFS"])
def test_the_voice_is_found_where_it_is(detect, speak, use_model, gain):
    speech = speak(QUESTION)
    activity = detect(in_a_room(speech) * gain, use_model=use_model)
    assert activity.voice_start / SPEECH_RATE_HZ == pytest.approx(1, abs=0.2)
    assert activity.voice_end / SPEECH_RATE_HZ == pytest.approx(1 + len(speech) / SPEECH_RATE_HZ, abs=0.35)


def test_the_louder_the_noise_the_longer_a_word_s_end_is_waited_for(detect, speak):
    speech = np.pad(speak(QUESTION), SPEECH_RATE_HZ)
    noise = np.resize(hiss(10, speech.std()), len(speech))
    results = [detect(speech + noise * gain) for gain in (1 / 5, 1)]
    waited_s = [(each.voice_end - each.position + each.pause) / SPEECH_RATE_HZ for each in results]
    assert waited_s == pytest.approx([0.15, 0.45], abs=0.02)


@pytest.mark.parametrize("use_model", [True, False], ids=["with Silero", "by loudness"])
def test_zeros_and_hiss_are_no_voice(detect, use_model):
    assert detect(np.zeros(5 * SPEECH_RATE_HZ, np.float32), hiss(5), use_model=use_model).voice_end == 0


def test_no_recorded_noise_is_a_voice(detect, shared):
    clips = [path for path in (shared / "noise").iterdir() if path.suffix != ".tsv"]
    assert {clip.name: detect(*read_audio(clip)).voice_end for clip in clips} == {
        clip.name: 0 for clip in clips
    }


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 50_000), max_size=20))
def test_it_does_not_matter_how_the_audio_arrives(detect, speak, cuts):
    audio = in_a_room(speak(QUESTION))
    whole, pieced = detect(audio), detect(*np.split(audio, sorted(cuts)))
    assert (pieced.voice_start, pieced.voice_end) == (whole.voice_start, whole.voice_end)
