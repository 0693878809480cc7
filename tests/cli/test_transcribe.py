import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.engines import words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import read_audio
from voicedesk.config.settings import SettingsStore
from voicedesk.engines.common.subtitles import subtitles
from voicedesk.engines.protocols import Word
from voicedesk.paths import QUESTION_CLIP

QUESTION = "What is the capital of France?"
FORMS = [
    ("phone.wav", "pcm_mulaw", 8_000, "mono"),
    ("studio.WAV", "pcm_s24le", 96_000, "5.1"),
    ("a.flac", "flac", 22_050, "stereo"),
    ("a.mp3", "libmp3lame", 44_100, "stereo"),
    ("a.m4a", "aac", 44_100, "mono"),
    ("a.webm", "libopus", 48_000, "stereo"),
    ("a.aiff", "pcm_s16be", 11_025, "mono"),
]
TIMES = re.compile(r"(\d\d):(\d\d):(\d\d)[,.](\d{3})")


def write(path, samples, codec="pcm_s16le", rate_hz=SPEECH_RATE_HZ, layout="mono"):
    frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SPEECH_RATE_HZ, 0
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate_hz, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def seconds(text):
    return [int(h) * 3600 + int(m) * 60 + int(s) + int(ms) / 1000 for h, m, s, ms in TIMES.findall(text)]


@pytest.fixture(scope="module")
def question():
    return np.concatenate([*read_audio(QUESTION_CLIP)])


def test_one_file_prints_just_its_text(run, loaded):
    result = run("transcribe", QUESTION_CLIP)
    assert (result.status, result.out, result.err) == (0, f"{QUESTION}\n", "")


def test_the_same_speech_gives_the_same_words_in_any_form(run, loaded, question):
    files = [write(name, question, *form) for name, *form in FORMS]
    result = run("transcribe", "--json", *files)
    assert result.status == 0
    assert [(line["file"], words(line["text"])) for line in result.lines] == [
        (file, words(QUESTION)) for file in files
    ]


def test_a_file_without_speech_gives_empty_text(run, loaded):
    hiss = np.random.default_rng(0).normal(0, 0.01, 3 * SPEECH_RATE_HZ).astype(np.float32)
    files = write("zeros.wav", np.zeros_like(hiss)), write("hiss.wav", hiss)
    result = run("transcribe", "--json", *files)
    assert (result.status, result.lines) == (0, [{"file": file, "text": ""} for file in files])
    assert run("transcribe", "zeros.wav", "--format", "vtt").out.strip() == "WEBVTT"


def test_bad_files_are_named_and_the_others_are_still_done(run, loaded):
    Path("empty.wav").touch()
    Path("notes.mp3").write_text("These are not sounds.\n" * 50)
    Path("folder").mkdir()
    good = shutil.copy(QUESTION_CLIP, "Тест é 语音.flac")
    bad = ["missing.wav", "empty.wav", "notes.mp3", "folder"]
    result = run("transcribe", "--json", *bad[:2], good, *bad[2:])
    lines = result.lines
    assert result.status == 1
    assert lines.pop(2) == {"file": good, "text": QUESTION}
    for file, line, warning in zip(bad, lines, result.err.splitlines(), strict=True):
        assert line == {"file": file, "error": warning.removeprefix("voicedesk: ")}
        assert file in line["error"]
    plain = run("transcribe", "missing.wav", good)
    assert (plain.status, plain.out) == (1, f"{good}: {QUESTION}\n")


def test_a_mistyped_name_asks_for_no_model(run, no_models):
    assert "missing.wav" in run("transcribe", "missing.wav").cause


def test_files_made_by_other_programs_are_read(run, loaded, shared):
    files = sorted(path for path in (shared / "formats").iterdir() if path.suffix != ".tsv")
    lines = {Path(line["file"]).name: line for line in run("transcribe", "--json", *files).lines}
    assert list(lines) == [file.name for file in files]
    refused = {name for name, line in lines.items() if "error" in line}
    assert refused <= {"scipy-44100Hz-2ch-32bit-float-be.wav", "scipy-44100Hz-be-1ch-4bytes.wav"}
    assert all(name in lines[name]["error"] for name in refused)
    assert lines["lhotse-common_voice_en_651325.mp3"]["text"]
    silent = [name for name in lines.keys() - refused if name.startswith(("scipy", "soundfile"))]
    assert {lines[name]["text"] for name in [*silent, "pydub-test1_empty.wav"]} == {""}


def test_a_plucked_string_is_not_speech(run, loaded, shared):
    assert run("transcribe", shared / "formats" / "cpython-pluck-pcm16.aiff").out == "\n"


def test_subtitles_and_words_are_timed_from_the_start_of_the_file(run, loaded, question):
    pause = np.zeros(3 * SPEECH_RATE_HZ, np.float32)
    file = write("twice.wav", np.concatenate([pause, question, pause, question]))
    length_s = len(question) / SPEECH_RATE_HZ
    srt, vtt = (run("transcribe", file, "--format", kind).out for kind in ("srt", "vtt"))
    cue = r"00:00:\d\d,\d{3} --> 00:00:\d\d,\d{3}\n" + re.escape(QUESTION) + "\n\n"
    assert re.fullmatch(f"1\n{cue}2\n{cue}", srt)
    assert re.fullmatch(f"WEBVTT\n\n({cue.replace(',', '[.]')}){{2}}", vtt)
    due = [3, 3 + length_s, 6 + length_s, 6 + 2 * length_s]
    assert seconds(srt) == seconds(vtt) == pytest.approx(due, abs=0.7)
    timed = run("transcribe", file, "--json", "--words").json["words"]
    assert [word["text"] for word in timed] == 2 * QUESTION.split()
    assert timed[0]["start"] == seconds(srt)[0] < timed[0]["end"]


def test_subtitle_text_stays_text_and_hours_are_counted():
    timed = [Word("<b>R&D", 3725.5, 3727.0)]
    assert subtitles(timed, "vtt") == "WEBVTT\n\n01:02:05.500 --> 01:02:07.000\n&lt;b&gt;R&amp;D\n"


SPOKEN = st.tuples(st.from_regex(r"[a-z]{1,12}[.,]?", fullmatch=True), st.integers(1, 10), st.integers(0, 15))


@given(st.lists(SPOKEN, max_size=40))
def test_cues_keep_every_word_fit_two_lines_and_never_overlap(spoken):
    timed, frame = [], 0
    for text, length, pause in spoken:
        timed.append(Word(text, frame * 0.08, (frame + length) * 0.08))
        frame += length + pause
    text = subtitles(timed, "srt")
    cues = [block.splitlines()[2:] for block in text.split("\n\n")]
    assert " ".join(line for cue in cues for line in cue).split() == [word.text for word in timed]
    assert all(len(cue) <= 2 and all(len(line) <= 42 for line in cue) for cue in cues)
    times = seconds(text)
    assert times == sorted(times)
    assert all(start < end for start, end in zip(times[::2], times[1::2], strict=True))


@pytest.mark.parametrize(
    ("name", "start"), [("a.txt", QUESTION), ("a.SRT", "1\n00:"), ("a.vtt", "WEBVTT"), ("a.json", '{"file"')]
)
def test_out_takes_the_format_from_the_name(run, loaded, name, start):
    result = run("transcribe", QUESTION_CLIP, "--out", name)
    assert (result.status, result.out) == (0, "")
    assert Path(name).read_text("utf-8").startswith(start)


@pytest.mark.parametrize(
    "options",
    [["a.docx"], ["a.srt", "--format", "vtt"], ["a.srt", "--dictation"], ["talk"], ["missing/a.txt"]],
    ids=" ".join,
)
def test_an_out_that_cannot_work_is_refused_before_any_model_loads(run, no_models, options):
    shutil.copy(QUESTION_CLIP, "talk")
    result = run("transcribe", "talk", "--out", *options)
    assert result.status
    assert str(Path(options[0])) in result.err or options[-1] in result.err
    assert Path("talk").read_bytes() == QUESTION_CLIP.read_bytes()


def test_an_earlier_transcript_outlives_a_recording_that_cannot_be_read(run, no_models):
    Path("a.txt").write_text("earlier")
    assert run("transcribe", "missing.wav", "--out", "a.txt").status == 1
    assert Path("a.txt").read_text() == "earlier"


def test_dictated_pieces_join_without_a_full_stop(run, loaded, shared):
    first, second = (np.concatenate([*read_audio(shared / f"faults/dictation-part-{n}.flac")]) for n in "12")
    write("both.wav", np.concatenate([first, np.zeros(2 * SPEECH_RATE_HZ, np.float32), second]))
    for file in ("both.wav", shared / "faults/dictation-stop-at-join.flac"):
        text = run("transcribe", "--dictation", file).out
        assert re.fullmatch(r"[^.]{40,}\.\n", text)


def test_a_term_does_not_recase_an_ordinary_word(run, loaded, shared):
    SettingsStore().update(vocabulary="Will, Bill")
    assert "I will meet you" in run("transcribe", "--dictation", shared / "faults/vocabulary-will.flac").out
