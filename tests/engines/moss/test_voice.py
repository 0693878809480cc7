from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.support.moss import FRAME_SAMPLES, OPTIONS, RATE_HZ, SMALL, install, write_published
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import moss
from voicedesk.engines.common.tts_watchdog import SEED_VARIABLE, VoiceError
from voicedesk.engines.moss.published import encode
from voicedesk.engines.moss.rebuilt import Codec
from voicedesk.engines.protocols import VoiceOptions, VoiceSample
from voicedesk.errors import VoicedeskError

TEXT = "The weather is fine today."
NOISE = np.random.default_rng(0).normal(0, 0.1, 30 * 16_000).astype(np.float32)


@pytest.fixture(scope="module")
def voice(installed):
    return moss.load(installed, OPTIONS)


def chunks(voice, text=TEXT, **voice_options):
    return list(voice.open(VoiceOptions(**voice_options), CancelToken()).speak(text))


def said(voice, text=TEXT, **voice_options):
    return np.concatenate([chunk.samples for chunk in chunks(voice, text, **voice_options)])


def recording(samples):
    return VoiceSample(str(hash(samples.tobytes())), samples, 16_000, "")


def voice_with(folder, sizes):
    return moss.load(install(write_published(folder / "source", sizes), folder / "installed"), OPTIONS)


def test_with_a_seed_the_same_words_sound_the_same_and_ava_is_the_default(voice):
    assert len(said(voice)) > 5 * FRAME_SAMPLES
    assert np.array_equal(said(voice), said(voice, speaker="ava", language="en-GB"))
    assert not np.array_equal(said(voice), said(voice, speaker="Bella"))


def test_a_published_speaker_that_is_not_allowed_is_refused_by_name(voice, as_published):
    with pytest.raises(VoicedeskError, match=r"no speaker 'Hidden'\. Choose from Ava, Bella\."):
        said(voice, speaker="Hidden")
    with pytest.raises(VoicedeskError, match="no speaker 'Bella'"):  # withdrawn since the install
        said(moss.load(as_published, OPTIONS | {"speakers": ["Ava"]}), speaker="Bella")


def test_another_language_and_mere_symbols_are_refused_by_name(voice):
    with pytest.raises(VoicedeskError, match="does not speak 'nl'"):
        said(voice, language="nl")
    with pytest.raises(VoicedeskError, match=r"nothing to pronounce in '\*\*\* ###'"):
        said(voice, "*** ###")
    assert chunks(voice, " \n") == []


def test_a_long_text_is_spoken_in_passages_with_pauses(voice):
    text = "This sentence is too long to share a passage with its like. " * 4
    spoken = chunks(voice, text)
    assert [word for chunk in spoken for word in chunk.words] == list(range(len(text.split())))
    assert (np.concatenate([chunk.samples for chunk in spoken]) == 0).sum() == 3 * round(0.24 * RATE_HZ)


def test_a_silent_attempt_is_retried_with_other_random_numbers(voice, monkeypatch):
    first, speak, calls = said(voice), voice.moss.speak, count()
    monkeypatch.setattr(voice.moss, "speak", lambda *given: speak(*given) if next(calls) else iter(()))
    assert not np.array_equal(said(voice), first)


def test_a_retry_by_the_user_differs(voice, monkeypatch):
    monkeypatch.delenv(SEED_VARIABLE)
    draws, sample = [], voice.moss.frames.sample
    monkeypatch.setattr(voice.moss.frames, "sample", lambda *a: draws.append(a[2].tobytes()) or sample(*a))
    for _ in range(2):
        with suppress(VoiceError):
            said(voice)
    assert len(set(draws)) == len(draws) > 1


@pytest.mark.parametrize("pause_frames", [15, 40])
@pytest.mark.parametrize(
    ("text", "passages"), [(TEXT, 1), (f"{'A sentence of some length, ' * 2}it is. " * 2, 2)]
)
def test_a_pause_before_the_last_word_is_shortened_and_costs_no_word(
    voice, monkeypatch, text, passages, pause_frames
):
    """A frame's code is its place in the passage and its level, or 0 for silence."""
    paused = 0

    def sample(hidden, seen, draws, cancel):
        nonlocal paused
        if (code := 1 + seen[0, 1:].sum()) == 22 and (paused := paused + 1) <= pause_frames:
            code = 0
        elif code > 25:
            paused = 0
            return None
        return np.full(len(seen), code, np.int32)

    monkeypatch.setattr(voice.moss.frames, "sample", sample)
    monkeypatch.setattr(
        Codec, "decode", lambda _, frames, cancel: np.repeat(frames[:, 0] / 100, FRAME_SAMPLES)
    )
    spoken = chunks(voice, text)
    codes = np.rint(100 * np.concatenate([chunk.samples for chunk in spoken]))
    assert np.array_equal(codes[codes > 0], np.tile(np.arange(1, 26).repeat(FRAME_SAMPLES), passages))
    assert np.diff(np.flatnonzero(codes)).max() < 0.7 * RATE_HZ
    assert [word for chunk in spoken for word in chunk.words] == [*range(len(text.split()))]


def test_a_passage_without_sound_is_not_skipped_silently(voice, monkeypatch):
    speak, calls = voice.moss.speak, count()
    monkeypatch.setattr(voice.moss, "speak", lambda *given: speak(*given) if next(calls) != 1 else iter(()))
    with pytest.raises(VoiceError, match="left out a part"):
        said(voice, "This sentence is too long to share a passage with its like. " * 3)


def test_a_cancelled_utterance_stops_and_the_next_is_whole(voice):
    whole, cancel = said(voice), CancelToken()
    speaking = voice.open(VoiceOptions(speaker="Bella"), cancel).speak(TEXT)
    next(chunk for chunk in speaking if len(chunk.samples))
    cancel.cancel()
    with pytest.raises(Cancelled):
        next(speaking)
    assert np.array_equal(said(voice), whole)


def test_a_recording_takes_the_speakers_place(voice):
    first, second = recording(NOISE[:50_000]), recording(NOISE[::-1])  # a part frame; more than is used
    sounds = [said(voice, sample=sample, speaker="Hidden") for sample in (first, second, first)]
    assert np.array_equal(sounds[0], sounds[2])
    assert not np.array_equal(sounds[0], sounds[1])
    assert not np.array_equal(sounds[0], said(voice))


def test_a_recording_is_encoded_once_at_the_codecs_rate_and_ends_in_a_pause(voice, monkeypatch):
    lengths_s = []

    def spy(folder, layout, samples, cancel):
        lengths_s.append(len(samples) / RATE_HZ)
        return encode(folder, layout, samples, cancel)

    monkeypatch.setattr("voicedesk.engines.moss.voice.encode", spy)
    paused = NOISE.copy()
    paused[round(7.0 * 16_000) : round(7.3 * 16_000)] = 0
    for samples in (NOISE[:64_000], NOISE[:64_000], paused):
        voice.open(VoiceOptions(sample=recording(samples)), CancelToken())
    assert lengths_s == [4.0, pytest.approx(7.2, abs=0.1)]


@pytest.mark.parametrize(
    ("samples", "reason"), [(NOISE[:8000], "too short"), (NOISE * 0, "silent"), (NOISE * np.nan, "damaged")]
)
def test_a_useless_recording_is_refused_with_the_reason(voice, samples, reason):
    with pytest.raises(VoicedeskError, match=reason):
        said(voice, sample=recording(samples))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"continue_logit": -20.0}, "fell silent"),
        ({"continue_logit": 20.0, "most_frames": 10}, "ran on"),
        ({"continue_logit": 20.0, "most_frames": 1000}, "ran on"),
    ],
)
def test_a_voice_that_ends_at_once_or_never_is_stopped(tmp_path, changes, fault):
    voice, played = voice_with(tmp_path, replace(SMALL, **changes)), []
    with pytest.raises(VoiceError, match=fault):
        played.extend(voice.open(VoiceOptions(), CancelToken()).speak(TEXT))
    assert sum(chunk.duration_s for chunk in played) < 7


def test_invalid_numbers_stop_one_utterance_and_not_the_next(voice):
    whole = said(voice)
    with voice.moss.stream() as stream:  # spoils the cached voice, as an overflow would
        layout = voice.moss.layout
        shape = 1, SMALL.heads, layout.max_rows, SMALL.width // SMALL.heads
        stream.backbone.session.state.write("state1", np.full(shape, np.nan, np.float32))
    with pytest.raises(VoiceError, match="invalid numbers"):
        said(voice)
    assert np.array_equal(said(voice), whole)
