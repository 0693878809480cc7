import wave

import jiwer
import numpy as np
import pytest

from tests.support.devices import FakeDevice
from tests.support.engines import words
from voicedesk.audio.files import read_audio
from voicedesk.cli.console import MAX_TEXT_CHARACTERS

SENTENCE = "Good morning, my sister lives in the city."


def seconds(path):
    with wave.open(str(path)) as file:
        return file.getnframes() / file.getframerate()


def test_a_dry_run_prints_the_spoken_form_and_needs_no_model(run, no_models):
    result = run("say", "--dry-run", "**Café** 🎉 costs $5.")
    assert (result.status, result.out, result.err) == (0, "Café costs five dollars.\n", "")
    assert run("say", "--dry-run", "--json", "2 cats").json == {"spoken": "two cats"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_standard_input_is_read_as_editors_save_it(run, encoding):
    text = "Café costs $5.\r\nGood day.\r\n".encode(encoding)
    assert run("say", "--dry-run", "-", stdin=text).out == "Café costs five dollars. Good day.\n"


@pytest.mark.parametrize(
    "data", ["Hi".encode("utf-16-be"), "Hi".encode("utf-16")[:-1], b"\x89PNG\r\n\x1a\n\0\0\0\r"]
)
def test_input_that_is_not_text_is_refused(run, data):
    assert "Save it as UTF-8" in run("say", "--dry-run", "-", stdin=data).cause


@pytest.mark.parametrize("character", ["a", "語", "🎉"])
def test_text_past_the_limit_is_refused_as_too_long(run, character):
    text = character * 2 * MAX_TEXT_CHARACTERS
    assert "200,000 characters" in run("say", "--dry-run", "-", stdin=b"a" + text.encode()).cause


def test_colour_codes_and_old_line_ends_are_not_read_out(run):
    assert run("say", "--dry-run", "-", stdin=b"News\r\r\x1b[1;32mAll well\x1b[0m").out == "News. All well\n"


def test_text_with_nothing_to_say_is_no_failure(run, loaded):
    result = run("say", "👍", "--out", "a.wav")
    assert (result.status, result.out, seconds("a.wav")) == (0, "", 0)
    assert "nothing to say" in result.err


def test_a_run_of_120_words_is_all_written_to_the_file(run, loaded, hear):
    text = " ".join(["my sister lives in the city and my brother works in the country and they"] * 8)
    assert len(text.split()) == 120
    result = run("say", text, "--out", "a.wav")
    assert (result.status, result.out, result.err) == (0, "", "")
    heard = hear(np.concatenate([*read_audio("a.wav")]))
    assert jiwer.wer(text, " ".join(words(heard))) < 0.1


def test_the_speech_is_played_to_its_end(run, loaded, sound, hear):
    speaker = sound.plug(FakeDevice("Speaker", outputs=2))
    assert run("say", SENTENCE).status == 0
    played = speaker.played
    assert words(hear(played[played != 0], speaker.rate_hz))[-1] == words(SENTENCE)[-1]


def test_without_a_speaker_it_points_to_a_file_before_any_download(run, no_models):
    cause = run("say", "Hello").cause
    assert "No speaker was found" in cause
    assert "--out" in cause


@pytest.mark.parametrize("path", ["missing/a.wav", "."])
def test_a_file_that_cannot_be_written_is_named_before_any_download(run, no_models, path):
    assert "Cannot write" in run("say", "Hello", "--out", path).cause


def test_settings_edited_on_windows_apply_and_bad_values_are_named(run, loaded, home):
    run("say", SENTENCE, "--out", "usual.wav")
    text = 'speaking_rate = 0.5\r\nmicrophone_channel = "left"\r\ntts = "pipr"\r\n'
    (home / "settings.toml").write_bytes(text.encode("utf-16"))
    result = run("say", SENTENCE, "--out", "slow.wav")
    channel, voice = result.err.splitlines()
    assert "settings.toml: microphone_channel" in channel
    assert "settings.toml: tts" in voice
    assert seconds("slow.wav") > 1.3 * seconds("usual.wav")


def test_a_dry_run_reads_numbers_in_the_text_s_language_or_the_one_named(run):
    assert run("say", "--dry-run", "Das sind 21 €.").out == "Das sind einundzwanzig Euro.\n"
    assert run("say", "--dry-run", "--language", "FR", "21").out == "vingt-et-un\n"


def test_text_that_the_voice_cannot_say_gets_a_note(run, loaded):
    result = run("say", "こんにちは", "--tts", "piper-ljspeech", "--out", "a.wav", "--json")
    assert (result.status, result.json) == (0, {"spoken": ""})
    assert "no installed voice speaks Japanese" in result.err
