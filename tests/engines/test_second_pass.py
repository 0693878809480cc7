"""Speech that a recogniser's first pass leaves out."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.material import english_clips, samples_of, word_error
from benchmarks.mixes import heard_during, letters_kept, mix
from tests.support.engines import words
from tests.support.room import cough, silence
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import Word

WORD_S, GAP_S = 0.3, 0.05


def tones(*pitches_hz):
    """A sentence in which each word is a tone."""
    time_s = np.arange(round(WORD_S * SPEECH_RATE_HZ)) / SPEECH_RATE_HZ
    parts = [part for hz in pitches_hz for part in (0.3 * np.cos(2 * np.pi * hz * time_s), silence(GAP_S))]
    return np.concatenate(parts).astype(np.float32)


class ToneModel:
    """Writes each tone's pitch. It leaves out the words that `skips` picks, given the clip's length."""

    def __init__(self, skips=lambda hz, clip_s: False, confidence=1.0, probability=1.0):
        self.skips, self.confidence, self.calls = skips, confidence, 0
        self.recognizer = ChunkedRecognizer(self.recognize, lambda: lambda frame: probability)

    def recognize(self, clip, cancel):
        self.calls += 1
        sounding = np.flatnonzero(clip)
        found = []
        for run in np.split(sounding, np.flatnonzero(np.diff(sounding) > 100) + 1):
            if len(run) > WORD_S / 2 * SPEECH_RATE_HZ:
                hz = round(np.abs(np.fft.rfft(clip[run[0] : run[-1]], 1600)).argmax() / 5) * 50
                times_s = (int(end) / SPEECH_RATE_HZ for end in (run[0], run[-1]))
                found.append(Word(str(hz), *times_s, confidence=self.confidence))
        return [word for word in found if not self.skips(int(word.text), len(clip) / SPEECH_RATE_HZ)]


def streamed(recognizer, audio, live):
    stream = recognizer.open(live=live)
    stream.feed(audio)
    return stream.transcribe(CancelToken())


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(1, 8), st.floats(0.6, 2), st.booleans()), min_size=1, max_size=8),
    st.booleans(),
)
def test_sentences_that_are_left_out_of_long_clips_come_back_once_and_in_order(sentences, live):
    pitches, parts, longest_clip_s = iter(range(200, 8000, 100)), [silence(0.5)], {}
    for length, pause_s, is_skipped in sentences:
        own = [next(pitches) for _ in range(length)]
        longest_clip_s |= dict.fromkeys(own, length * (WORD_S + GAP_S) + 1 if is_skipped else np.inf)
        parts += [tones(*own), silence(pause_s)]
    model = ToneModel(lambda hz, clip_s: clip_s > longest_clip_s[hz])
    transcript = streamed(model.recognizer, np.concatenate(parts), live)
    assert transcript.text.split() == [str(hz) for hz in longest_clip_s]
    assert not transcript.unheard


def test_speech_without_a_pause_is_halved_until_it_is_recognised():
    pitches = range(200, 3200, 100)
    model = ToneModel(lambda hz, clip_s: clip_s > 3)
    assert transcribe(model.recognizer, [tones(*pitches)]).text.split() == [str(hz) for hz in pitches]


def test_speech_that_stays_unrecognised_is_reported_at_its_time_and_a_short_sound_is_not():
    model = ToneModel(lambda hz, clip_s: hz == 900)
    audio = [
        silence(40),
        tones(300),
        silence(1),
        tones(*[900] * 6),
        silence(1),
        tones(900),
        silence(1),
        tones(400),
    ]
    transcript = transcribe(model.recognizer, audio)
    assert transcript.text == "300 400"
    assert np.allclose(transcript.unheard, [(41.35, 43.4)], atol=0.1)


def test_a_recogniser_without_exact_times_is_asked_once_and_its_silence_is_reported():
    model = ToneModel(lambda hz, clip_s: True)
    transcript = transcribe(replace(model.recognizer, has_word_times=False), [tones(*[900] * 12)])
    assert (model.calls, len(transcript.unheard)) == (1, 1)


@pytest.mark.parametrize(("confidence", "text"), [(0.9, "300 400"), (0.3, "")])
def test_words_that_the_vad_doubts_are_kept_only_if_the_model_is_sure(confidence, text):
    model = ToneModel(confidence=confidence, probability=0.3)
    assert transcribe(model.recognizer, [silence(5), tones(300, 400), silence(5)]).text == text


@pytest.mark.parametrize("pause_s", [0.5, 0.6, 0.7, 1.3])
def test_no_cut_splits_a_faint_word_in_a_pause(pause_s):
    def vad(frame):
        return 1.0 if frame.max() > 0.25 else 0.3

    recognizer = ChunkedRecognizer(ToneModel().recognize, lambda: vad)
    audio = [tones(*range(200, 1500, 100)), silence(pause_s), tones(3000) / 10, silence(2), tones(4000, 5000)]
    words = streamed(recognizer, np.concatenate(audio), live=True).words
    assert [word.end_s - word.start_s for word in words if word.text == "3000"] == pytest.approx(
        [WORD_S], abs=0.01
    )


def test_a_second_pass_made_during_a_turn_is_not_made_again_at_its_end():
    model = ToneModel(lambda hz, clip_s: hz == 300 and clip_s > 1.5)
    stream = model.recognizer.open(live=True)
    stream.feed(np.concatenate([silence(0.5), tones(300), silence(1), tones(400)]))
    stream.transcribe(CancelToken())
    stream.feed(tones(500))
    model.calls = 0
    assert (stream.transcribe(CancelToken()).text, model.calls) == ("300 400 500", 1)


def test_a_clear_question_costs_one_pass(recognizer, speak):
    calls = []
    counted = replace(
        recognizer, recognize=lambda *given: calls.append(given) or recognizer.recognize(*given)
    )
    assert streamed(counted, speak("What is the capital of Australia?"), live=True).words
    assert len(calls) == 1


def test_a_sentence_is_not_dropped_from_a_live_stream(recognizer, shared):
    text = streamed(recognizer, samples_of(shared / "faults" / "dropped-sentence-40s.flac"), live=True).text
    assert [words(text).count(word) for word in ("brisk", "floor", "decide")] == [3, 3, 3]


def test_both_languages_of_a_clip_are_kept(recognizer, shared):
    text = transcribe(recognizer, [samples_of(shared / "faults" / "english-then-german.flac")]).text
    said = (
        "A brisk wind had come up and was driving puffy white clouds across the sky. "
        "Der hinter diesem Portal liegende Raum wurde als Leichenhalle genutzt."
    )
    assert word_error([said], [text]) < 8


def test_no_command_is_lost_among_louder_ones(recognizer, shared):
    commands = {clip: text for clip, text in english_clips().items() if "command" in clip.name}
    audio, placed = mix(list(commands), 35, seed=1)
    transcript = transcribe(recognizer, [audio])
    assert [
        each for each in placed if letters_kept(commands[each.clip], heard_during(each, transcript)) < 0.5
    ] == []


def test_noise_and_coughs_between_sentences_add_no_words(recognizer, speak, shared):
    sentence = speak("The library opens in the morning.")
    sounds = [samples_of(path)[:40_000] for path in sorted((shared / "noise").glob("*.ogg"))]
    audio = [part for sound in (cough(), *sounds) for part in (sentence, silence(0.7), sound, silence(0.7))]
    transcript = transcribe(recognizer, audio)
    assert (len(transcript.words), transcript.unheard) == (5 * 6, ())
