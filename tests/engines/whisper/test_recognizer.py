"""whisper-tiny, on its published weights."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.material import english_clips, samples_of, word_error
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.whisper import load, trial_workload
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import CPU

QUESTION = "What is the capital of France?"


def silence(seconds):
    return np.zeros(seconds * SPEECH_RATE_HZ, np.float32)


def test_words_keep_their_times_beyond_the_models_window(tiny):
    question = samples_of(QUESTION_CLIP)
    loud_s = np.flatnonzero(np.abs(question) > 0.05 * question.max())[[0, -1]] / SPEECH_RATE_HZ
    transcript = transcribe(tiny, [silence(2), question, silence(31), question, silence(1)])
    assert transcript.text == f"{QUESTION} {QUESTION}"
    for words, offset_s in ((transcript.words[:6], 2), (transcript.words[6:], 33 + len(question) / 16_000)):
        assert [words[0].start_s, words[-1].end_s] == pytest.approx(offset_s + loud_s, abs=0.25)
        assert all(0 < word.end_s - word.start_s < 0.8 for word in words)


def test_a_live_stream_gives_text_early_and_survives_a_cancelled_pass(tiny):
    stream, question, cancel = tiny.open(live=True), samples_of(QUESTION_CLIP), CancelToken()
    stream.feed(question[: len(question) * 2 // 3])
    assert stream.transcribe(cancel).text.startswith("What is the")
    stream.feed(question[len(question) * 2 // 3 :])
    cancel.cancel()
    with pytest.raises(Cancelled):
        stream.transcribe(cancel)
    assert stream.transcribe(CancelToken()).text == QUESTION


def test_people_reading_are_understood_in_one_long_recording(tiny, shared):
    clips = dict([(clip, text) for clip, text in english_clips().items() if "librispeech" in clip.name][:8])
    assert sum(len(samples_of(clip)) for clip in clips) > 30 * SPEECH_RATE_HZ
    result = transcribe(tiny, map(samples_of, clips)).text
    assert word_error([" ".join(clips.values())], [result]) < 20


def test_other_languages_are_detected_and_streams_do_not_disturb_each_other(tiny, shared):
    phrases = {"de": "Der hinter diesem", "es": "medio y tienen muy", "it": "o meglio ritmi"}
    recordings = [[samples_of(shared / "speech" / f"{language}-sentence.wav")] for language in phrases]
    with ThreadPoolExecutor() as pool:
        for phrase, result in zip(
            phrases.values(), pool.map(transcribe, [tiny] * 3, recordings), strict=True
        ):
            assert phrase in result.text


def test_silence_and_noise_give_no_words(tiny, shared):
    clips = {path.name: samples_of(path) for path in (shared / "noise").iterdir() if path.suffix != ".tsv"}
    result = {name: transcribe(tiny, [clip]).text for name, clip in (clips | {"zeros": silence(3)}).items()}
    assert result == dict.fromkeys(result, "")


@pytest.mark.parametrize("name", ["keyboard.ogg", "music-trumpet.ogg"])
def test_without_a_voice_detector_the_model_itself_declines_most_noise(tiny_folder, shared, name):
    assert transcribe(load(tiny_folder, {}), [samples_of(shared / "noise" / name)]).text == ""


def test_the_trial_workload_is_repeatable(tiny_folder):
    run = trial_workload(tiny_folder, {}, CPU)
    logits = run()
    assert logits.std() > 1
    np.testing.assert_array_equal(run(), logits)
