"""`chat`, and printing a reply as it is written, with a chat model and a voice on a local server."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.api import DROP, Answer, Api, chunk, events, says
from voicedesk.audio.pcm import wav_bytes
from voicedesk.history import History


@pytest.fixture
def models(api):
    with Api() as voice:
        voice.script += [Answer([wav_bytes(np.full(2_400, 0.25, np.float32), 24_000)])] * 20
        yield "--llm", f"{api.url}#Big", "--tts", voice.url


@pytest.fixture
def converse(run, models):
    return lambda lines, *options, **how: run("chat", *models, "--out", "a.wav", *options, stdin=lines, **how)


def test_each_line_is_a_request_of_one_conversation(converse, api, tmp_path):
    api.script.extend([says("Hello, ", "Ada."), says("Ada.")])
    result = converse(b"I am Ada.\n\n  \nWhat is 2 plus 2?\nWho was that?")
    assert (result.status, result.err) == (0, "")
    first, second, third = result.out.splitlines()
    assert (first, "4" in second, third) == ("Hello, Ada.", True, "Ada.")
    asked = [message["content"] for message in api.requests[-1].json["messages"][1:]]
    assert asked == ["I am Ada.", "Hello, Ada.", "Who was that?"]
    assert [(turn.conversation, turn.reply) for turn in History().turns()] == [
        (1, first),
        (1, second),
        (1, third),
    ]
    assert (tmp_path / "a.wav").stat().st_size > 1000


def test_json_is_asks_object_a_line_for_each_request(converse, run, models):
    lines = converse(b"Set a timer\nFive minutes\n", "--json").lines
    assert [(line["heard"], line["skill"]) for line in lines] == [
        ("Set a timer", "timers"),
        ("Five minutes", "timers"),
    ]
    assert lines[0].keys() == run("ask", "What time is it?", *models, "--out", "b.wav", "--json").json.keys()


def test_changed_is_true_only_when_a_skill_changed_something(converse, api):
    api.script.append(says("I've added a timer for you."))
    requests = b"Add tea to my shopping list\nIs tea on my list?\nUndo\nDelete my alarm\nSort my life out\n"
    lines = converse(requests, "--json").lines
    assert [line["changed"] for line in lines] == [True, False, True, False, False]
    assert "added a timer" not in lines[-1]["reply"]


def test_a_dry_run_reports_on_each_line_and_changes_nothing(converse, api, home):
    requests = b"Set a timer for 5 minutes\nWho wrote Emma?\nWhat timers do I have?\n"
    lines = converse(requests, "--json", "--dry-run").lines
    assert [(line["skill"], line["reply"], line["changed"]) for line in lines] == [
        ("timers", "Timer set for 5 minutes.", False),
        (None, None, False),
        ("timers", "You have no timers.", False),
    ]
    assert (api.requests, list(home.glob("*.db"))) == ([], [])


def test_a_reply_that_loops_is_stopped(converse, api):
    api.script.append(says(*["it is a half of a half, "] * 200))
    (line,) = converse(b"Tell me about halves\n", "--json").lines
    assert line["cut"] == "repetition"
    assert line["reply"].count("it is") < 6


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_requests_may_be_saved_in_any_usual_way(converse, encoding):
    lines = converse(
        "Add café to my shopping list\r\nWhat is on my list?\r\n".encode(encoding), "--json"
    ).lines
    assert "café" in lines[1]["reply"]


def test_a_failed_request_is_reported_and_the_rest_are_answered(converse, api):
    api.script.extend([says(), events(chunk(content="Half"), DROP), says("Fine.")])
    result = converse(b"One\n" + b"a" * 20_001 + b"\nTwo\nThree\n", "--json")
    empty, too_long, cut, whole = result.lines
    assert ("no answer" in empty["error"], "limit" in too_long["error"]) == (True, True)
    assert (cut["reply"], cut["cut"], whole["reply"], result.status) == ("Half", "error", "Fine.", 1)


def test_a_new_conversation_is_one_in_the_history_too(converse):
    converse(b"What is 1 plus 1?\nStart a new conversation\nWhat is 2 plus 2?\n")
    assert [turn.conversation for turn in History().turns()] == [1, 1, 2]


def test_no_input_is_no_failure_and_only_a_terminal_is_prompted(converse):
    assert converse(b"").status == 0
    result = converse(b"What is 1 plus 1?\n", terminal=True)
    assert (result.err.count("> "), ">" in result.out) == (2, False)


def test_a_turn_is_finished_and_saved_although_its_reader_has_gone(models, tmp_path):
    command = [
        sys.executable,
        "-m",
        "voicedesk",
        "ask",
        "What is 2 plus 2?",
        *models,
        "--out",
        tmp_path / "a.wav",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ask:
        ask.stdout.close()
    assert ((tmp_path / "a.wav").exists(), len(History().turns())) == (True, 1)


def test_ctrl_c_keeps_the_recording_so_far(converse, monkeypatch, tmp_path):
    def read_lines():
        yield "What is 2 plus 2?"
        raise KeyboardInterrupt

    monkeypatch.setattr("voicedesk.cli.commands.chat.read_lines", read_lines)
    assert (converse(b"").status, (tmp_path / "a.wav").stat().st_size > 1000) == (130, True)


def test_a_program_can_wait_for_each_answer_before_it_asks_the_next(models, tmp_path):
    command = [sys.executable, "-m", "voicedesk", "chat", *models, "--out", tmp_path / "a.wav", "--json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as chat:
        for number in (3, 4):
            print(f"What is {number} squared?", file=chat.stdin)
            assert str(number**2) in json.loads(chat.stdout.readline())["reply"]
        chat.stdin.close()
        assert chat.wait() == 0
