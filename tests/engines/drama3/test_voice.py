"""The voice, on a model that says the same first codes whatever its text."""

import json
import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.reference.cases import clip
from tests.support.drama3 import SPOKEN_CODES, write_drama3
from tests.support.drama3_runs import converted
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.common.tts_watchdog import SEED_VARIABLE, VoiceError
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ
from voicedesk.engines.drama3.speech import without_last_click
from voicedesk.engines.drama3.voice import OWN_VOICE_FILE, Drama3Voice
from voicedesk.engines.protocols import VoiceOptions, VoiceSample
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.weights import Weights

TEXT = "It is a fine day for a walk."
SAMPLE = VoiceSample("ann", clip(8000), 16_000, "We asked.")
FRAMES = len(SPOKEN_CODES) - 1  # the last is the click


@pytest.fixture(scope="module")
def pipeline(speaker_folder):
    return drama3.load_pipeline(Weights(speaker_folder), CPU)


@pytest.fixture(scope="module")
def speaker(pipeline, speaker_folder):
    return Drama3Voice(pipeline, Weights(speaker_folder))


@pytest.fixture(scope="module")
def whole(speaker):
    return said(speaker)


def said(voice, text=TEXT, **voice_options):
    chunks = voice.open(VoiceOptions(**voice_options), CancelToken()).speak(text)
    return np.concatenate([chunk.samples for chunk in chunks])


def test_it_speaks_until_the_model_ends_and_leaves_out_the_click(whole):
    assert len(whole) / FRAME_SAMPLES == pytest.approx(FRAMES, abs=0.1)


def test_only_a_zero_at_the_very_end_is_a_click():
    frames = [np.array([first]) for first in (3, 0, 0, 4, 0)]
    assert [int(codes[0]) for codes in without_last_click(iter(frames))] == [3, 0, 0, 4]


def test_the_voice_is_prefilled_once_and_is_the_same_in_every_turn(speaker, pipeline, whole, monkeypatch):
    monkeypatch.delattr(type(pipeline.prompter), "prefix")
    cancel = CancelToken()
    interrupted = speaker.open(VoiceOptions(), cancel).speak("Something else.")
    next(chunk for chunk in interrupted if len(chunk.samples))
    cancel.cancel()
    with pytest.raises(Cancelled):
        next(interrupted)
    np.testing.assert_array_equal(said(speaker), whole)


def test_the_codec_runs_on_from_one_sentence_into_the_next(speaker, whole):
    utterance = speaker.open(VoiceOptions(), CancelToken())
    list(utterance.speak("Good morning."))
    second = np.concatenate([chunk.samples for chunk in utterance.speak(TEXT)])
    assert np.abs(second[-len(whole) :] - whole)[:FRAME_SAMPLES].max() > 0.001


def test_the_default_speaker_is_kept_for_the_next_start(speaker_folder, whole, monkeypatch):
    monkeypatch.setattr(
        "voicedesk.engines.drama3.voice._REFERENCE_TEXT", "Another text would sound different."
    )
    np.testing.assert_array_equal(said(drama3.load(speaker_folder, {})), whole)


def test_a_damaged_voice_file_is_made_again(speaker_folder, whole, tmp_path):
    folder = shutil.copytree(speaker_folder, tmp_path / "copy")
    (folder / OWN_VOICE_FILE).write_text('{"format": 1, "codes": [[')
    assert len(said(drama3.load(folder, {}))) == pytest.approx(len(whole), abs=FRAME_SAMPLES)
    assert len(json.loads((folder / OWN_VOICE_FILE).read_text())["codes"]) == FRAMES


@pytest.mark.parametrize(("voiced_chunks", "kept"), [(14, 56), (10, None)])
def test_a_default_speaker_is_kept_without_trailing_silence_and_only_if_long_enough(
    pipeline, speaker_folder, tmp_path, monkeypatch, voiced_chunks, kept
):
    folder = shutil.copytree(speaker_folder, tmp_path / "copy", ignore=shutil.ignore_patterns(OWN_VOICE_FILE))
    monkeypatch.setattr("voicedesk.engines.drama3.voice._REFERENCE_ATTEMPTS", 1)
    decode, chunks = pipeline.codec.decode, count()
    monkeypatch.setattr(
        pipeline.codec, "decode", lambda *both: decode(*both) * (next(chunks) < voiced_chunks)
    )
    with pytest.raises(VoiceError):
        said(Drama3Voice(pipeline, Weights(folder)))
    stored = folder / OWN_VOICE_FILE
    assert (len(json.loads(stored.read_text())["codes"]) if stored.exists() else None) == kept
    pipeline._prefix = None


def test_its_trial_gives_the_same_sound_every_time(speaker_folder):
    run = drama3.trial_workload(speaker_folder, {}, CPU)
    assert run().std() > 0.01
    np.testing.assert_array_equal(run(), run())


def test_a_recording_gives_another_voice_and_the_first_comes_back(speaker, whole):
    cloned = said(speaker, sample=SAMPLE)
    assert np.abs(cloned[:8000] - whole[:8000]).max() > 0.01
    np.testing.assert_array_equal(said(speaker), whole)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"samples": np.zeros(8000, np.float32)}, "is silent"),
        ({"samples": np.ones(31 * 16_000, np.float32)}, "longer than 30 seconds"),
        ({"transcript": " "}, "no transcript"),
    ],
)
def test_an_unusable_recording_is_refused(speaker, change, reason):
    with pytest.raises(VoicedeskError, match=reason):
        said(speaker, sample=replace(SAMPLE, id=reason, **change))


def test_after_a_stall_it_resumes_from_the_last_voiced_frame(speaker, pipeline, whole, monkeypatch):
    decode, chunks = pipeline.codec.decode, count()
    stall = range(2, 2 + round(2.1 * RATE_HZ / FRAME_SAMPLES / 4))
    monkeypatch.setattr(pipeline.codec, "decode", lambda *both: decode(*both) * (next(chunks) not in stall))
    resumed = said(speaker)
    np.testing.assert_array_equal(resumed[: 7 * FRAME_SAMPLES], whole[: 7 * FRAME_SAMPLES])
    assert np.count_nonzero(resumed) / FRAME_SAMPLES == pytest.approx(FRAMES, abs=0.1)


def test_a_retry_by_the_user_differs(speaker, whole, monkeypatch):
    monkeypatch.delenv(SEED_VARIABLE)
    streams = (speaker.open(VoiceOptions(), CancelToken()).speak(TEXT) for _ in range(2))
    assert not np.array_equal(
        *(next(each.samples for each in chunks if len(each.samples)) for chunks in streams)
    )


def test_a_piece_without_sound_is_not_skipped_silently(speaker, pipeline, whole, monkeypatch):
    frames, calls = pipeline.model.frames, count()
    monkeypatch.setattr(pipeline.model, "frames", lambda *given: frames(*given) if next(calls) else iter(()))
    monkeypatch.setattr("voicedesk.engines.drama3.speech._PIECE_BYTES", 20)
    with pytest.raises(VoiceError, match="left out a part"):
        said(speaker)


def test_a_model_that_overflows_is_stopped(tmp_path):
    gain = {"audio_decoder_mtp.layers.3.final_layernorm.weight": np.full(128, np.inf, np.float32)}
    voice = drama3.load(converted(write_drama3(tmp_path, changes=gain)), {})
    with pytest.raises(VoiceError, match="invalid numbers"):
        said(voice, sample=SAMPLE)
