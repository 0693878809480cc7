import errno
import json
import os
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.errors import VoicedeskError
from voicedesk.voices.clips import CLIP_RATE_HZ
from voicedesk.voices.saved import SavedVoice, SavedVoices

CLIP = np.random.default_rng(0).uniform(-0.8, 0.8, CLIP_RATE_HZ // 2).astype(np.float32)
THEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


@pytest.fixture
def saved():
    saved = SavedVoices()
    saved.add("Zoë", CLIP, "Good\r\n morning.", THEN)
    return saved


def only_folder(saved):
    (folder,) = saved.root.iterdir()
    return folder


def test_a_voice_comes_back_under_any_spelling_of_its_name(saved):
    assert SavedVoices().all() == [SavedVoice("Zoë", "Good morning.", 0.5, THEN)]
    sample = SavedVoices().sample(" ZOE\u0308")
    assert (sample.rate_hz, sample.transcript) == (CLIP_RATE_HZ, "Good morning.")
    np.testing.assert_allclose(sample.samples, CLIP, atol=2e-5)


def test_a_samples_id_follows_its_sound_and_words_and_nothing_else(saved):
    first = saved.sample("Zoë").id
    saved.add("Twin", CLIP, "Good morning.", THEN)
    saved.add("Other", -CLIP, "Good morning.", THEN)
    assert saved.correct("Zoë", "Good evening.").consented_at == THEN
    assert saved.sample("Twin").id == first
    assert len({first, saved.sample("Other").id, saved.sample("Zoë").id}) == 3


@settings(max_examples=40)
@given(st.sampled_from(["../x", "/etc/x", "CON", "a:b\\c", "<b>x</b>", ".x"]) | st.text(max_size=50))
def test_a_name_is_only_ever_text(home, name):
    saved = SavedVoices()
    try:
        voice = saved.add(name, CLIP[:10], "Hello.", THEN)
    except VoicedeskError as error:
        assert "name" in str(error)  # noqa: PT017
        return
    assert saved.all() == [voice]
    assert sorted(path.name for path in home.parent.rglob("*.*")) == ["recording.wav", "voice.json"]
    assert only_folder(saved).name.isalnum()
    saved.remove(name)
    assert list(saved.root.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "transcript", "reason"),
    [
        ("zoë", "Hi", "already"),
        ("Piper-John", "Hi", "built-in"),
        (" ", "Hi", "no letters"),
        ("a" * 41, "Hi", "over 40"),
        ("a\x1b[2J", "Hi", "not text"),
        ("Zo\udceb", "Hi", "not text"),
        ("Al", "…", "transcript has no letters"),
        ("Al", "word " * 300, "over 1,000"),
    ],
)
def test_bad_names_and_transcripts_are_refused(saved, name, transcript, reason):
    with pytest.raises(VoicedeskError, match=reason):
        saved.add(name, CLIP, transcript, THEN)
    assert only_folder(saved)


def test_a_full_disk_leaves_everything_as_it_was(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    for change in (lambda: saved.add("Al", CLIP, "Hi", THEN), lambda: saved.correct("Zoë", "Hi")):
        with pytest.raises(VoicedeskError, match="No space"):
            change()
    assert only_folder(saved)
    assert saved.get("Zoë").transcript == "Good morning."


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"version": 2}, "another version"), *(({key: [1]}, "damaged") for key in SavedVoice.__annotations__)],
)
def test_a_voice_that_cannot_be_read_is_named_costs_no_other_and_can_be_removed(saved, change, reason):
    file = only_folder(saved) / "voice.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | change))
    other, problems = saved.add("Al", CLIP, "Hi", THEN), []
    assert saved.all(problems.append) == [other]
    (problem,) = problems
    assert reason in problem
    assert str(file.parent) in problem
    saved.remove("Zoë")
    assert not file.parent.exists()


@pytest.mark.parametrize("kept_bytes", [0, 30, 44, 1001])
def test_a_recording_that_was_cut_off_is_not_passed_on(saved, kept_bytes):
    os.truncate(only_folder(saved) / "recording.wav", kept_bytes)
    with pytest.raises(VoicedeskError, match="damaged"):
        saved.sample("Zoë")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_other_users_cannot_read_a_recording(saved):
    assert only_folder(saved).stat().st_mode & 0o077 == 0
