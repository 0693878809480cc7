"""The commands that deal with other programs."""

import json
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import openai
import psutil
import pytest

from tests.support.api import DROP, Answer, Api, calls, chunk, events, says
from tests.support.keyrings import use_keyring
from voicedesk.audio.pcm import wav_bytes
from voicedesk.paths import QUESTION_CLIP
from voicedesk.tools import mcp_connection
from voicedesk.tools.mcp_config import create_mcp_config

NOTEBOOK = str(Path(__file__).parents[1] / "support" / "notebook.py")


@pytest.fixture(autouse=True)
def keyring(monkeypatch):
    return use_keyring(monkeypatch)


@pytest.fixture
def ask(run, api, no_models):
    """Asks with no model on this machine."""
    with Api() as voice:
        voice.script += [Answer([wav_bytes(np.full(2_400, 0.25, np.float32), 24_000)])] * 20
        yield lambda *words, **options: run(
            "ask", *words, "--llm", f"{api.url}#Big", "--tts", voice.url, "--out", "a.wav", **options
        )
    no_models.requests[:] = [each for each in no_models.requests if "MiniLM" not in each.path]  # for --yes
    assert not no_models.requests


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_connection, "SLOW_START_S", mcp_connection.START_TIMEOUT_S)
    server = {"command": sys.executable, "args": [NOTEBOOK, str(tmp_path / "page")]}
    create_mcp_config().write_text(json.dumps({"mcpServers": {"book": server}}))
    return tmp_path / "page"


def test_a_turn_needs_no_download_and_sends_only_the_question(ask, api):
    api.script.append(says("Because of ", "the air."))
    result = ask("Why is the sky blue?", "--json").json
    assert result["reply"] == "Because of the air."
    assert (result["models"]["llm"], result["backend"]["llm"]) == (f"{api.url}#Big", "remote")
    (request,) = api.requests
    assert (request.json["model"], request.json["messages"][-1]["content"]) == ("Big", "Why is the sky blue?")


DOSE = chunk(content="The dose is 1")


@pytest.mark.parametrize(
    ("answer", "cut", "status"),
    [
        (events(DOSE, chunk("stop")), None, 0),
        (events(DOSE, chunk("length"), b"data: [DONE]\n\n"), "length", 0),
        (events(DOSE, chunk("content_filter")), "content_filter", 0),
        (events(DOSE, chunk("abort")), "error", 1),
        (events(DOSE), "error", 1),
        (events(DOSE, DROP), "error", 1),
        (events(DOSE, b'data: {"error": "out of memory"}\n\n'), "error", 1),
    ],
)
def test_a_reply_that_stops_short_is_kept_and_said_to_be_cut(ask, run, api, answer, cut, status):
    api.script.append(answer)
    result = ask("How much flour?", "--json")
    assert (result.json["reply"], result.json["cut"], result.status) == ("The dose is 1", cut, status)
    assert ("cut short" in result.err) == bool(cut)
    assert "The dose is 1" in run("history", "export").out


def test_words_that_were_held_back_for_checking_are_kept_too(ask, api):
    api.script.append(events(chunk(content="Wait until I"), DROP))
    assert ask("Tell me a secret.").out == "Wait until I\n"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (says(), "gave no answer"),
        (says(" \n"), "gave no answer"),
        (says("<think>Hm.</think>"), "gave no answer"),
        (events(chunk("length", reasoning_content="Hm")), "length limit"),
        (events(chunk("content_filter")), "content filter"),
    ],
)
def test_an_empty_reply_is_an_error(ask, api, tmp_path, answer, cause):
    api.script.append(answer)
    assert cause in ask("Why is the sky blue?", "--json").cause
    assert not (tmp_path / "a.wav").exists()


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A server that is silent until the returned file exists."""
    monkeypatch.setattr(mcp_connection, "SLOW_START_S", 0)
    script = (
        "import os, runpy, time\n"
        "while not os.path.exists('gate'): time.sleep(0.02)\n"
        f"runpy.run_path({NOTEBOOK!r})"
    )
    server = {"command": sys.executable, "args": ["-c", script, "page"], "cwd": str(tmp_path)}
    create_mcp_config().write_text(json.dumps({"mcpServers": {"book": server}}))
    return tmp_path / "gate"


def test_a_request_for_a_skill_starts_no_server(ask, gate, monkeypatch):
    monkeypatch.setattr(mcp_connection.Connection, "open", lambda self: pytest.fail("it was started"))
    assert "4" in ask("What's 2 plus 2?").out


def test_a_question_is_answered_while_a_server_is_silent_and_its_process_is_ended(ask, api, gate):
    api.script.append(says("The air."))
    before = set(psutil.Process().children())
    result = ask("Why is the sky blue?")
    assert (result.status, result.out) == (0, "The air.\n")
    assert result.err.splitlines() == [
        "voicedesk: The MCP server book is slow to start. Only a use of it will wait."
    ]
    assert set(psutil.Process().children()) <= before


def test_the_model_can_wait_for_a_slow_servers_tools(ask, api, gate, tmp_path):
    (tmp_path / "page").write_text("Buy figs.")
    opening = threading.Event()
    opening.wait = lambda timeout: gate.touch()  # once the model has been asked
    api.script += [events(opening, *calls("book_load_tools").parts), calls("book_read_page"), says("Figs.")]
    assert ask("What is on the page of my book?").out == "Figs.\n"
    first, second, _ = ({tool["function"]["name"] for tool in post.json["tools"]} for post in api.posts)
    assert first - second == {"book_load_tools"}
    assert api.posts[2].json["messages"][-1]["content"] == "Buy figs."


def test_the_model_reaches_a_skill_through_a_call(ask, api):
    api.script.append(calls("calculate", expression="6 times 7"))
    result = ask("Half a dozen weeks hold how many sunrises?", "--json").json
    assert "42" in result["reply"]
    assert result["skill"]


def test_only_a_yes_typed_at_a_terminal_lets_a_tool_change_anything(ask, api, page):
    api.script += [calls("book_write_page", text="Hi")] * 2 + [says("It is written.")]
    # The skills alone would decline this.
    piped = ask("Send a message to Ann.", "--yes", stdin=b"y\n")
    assert "Nothing was done" in piped.err
    assert not page.exists()
    typed = ask("Send a message to Ann.", stdin=b"y\n", terminal=True)
    assert 'text: "Hi"' in typed.err
    assert (typed.out, page.read_text()) == ("It is written.\n", "Hi")


def test_the_servers_tools_are_listed(run, page):
    assert {"server": "book", "name": "book_write_page", "asks": "always"} in run("tools", "--json").json


def test_a_faulty_list_fails_and_no_list_does_not(run):
    assert "mcp.json" in run("tools").out
    create_mcp_config().write_text("{")
    assert "not valid JSON" in run("tools").cause


def test_a_key_is_stored_for_its_server_and_removed(run, keyring):
    assert run("key", "https://Example.com/v1#m", stdin=b"\xef\xbb\xbfsk-1\r\n").status == 0
    assert keyring.secrets == {"https://example.com": "sk-1"}
    assert "unencrypted" in run("key", "http://example.com", stdin=b"sk-1").cause
    assert "easy to guess" in run("key", "serve", stdin=b"1234").cause
    assert "one line" in run("key", "https://example.com", stdin=b"a\nb").cause
    assert run("key", "https://example.com", "--remove").status == 0
    assert not keyring.secrets


def test_serving_is_refused_before_anything_is_loaded(run, no_models, monkeypatch):
    assert run("serve", "--port", "70000").status == run("serve", "--tts", "http://localhost:1").status == 2
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in run("serve", "--port", taken.getsockname()[1]).cause
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    assert "needs a key" in run("serve", "--host", "0.0.0.0").cause


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_program_serves_on_loopback_until_it_is_interrupted(real_model, voice, monkeypatch):
    real_model("whisper-tiny")
    monkeypatch.setenv("VOICEDESK_SERVE_KEY", key := "a-key-that-is-long-enough")
    command = [sys.executable, "-m", "voicedesk", "serve", "--port", "0", "--json", "--backend", "cpu"]
    command += ["--asr", "whisper-tiny", "--tts", "piper-ljspeech"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            with openai.OpenAI(base_url=url, api_key=key) as client:
                heard = client.audio.transcriptions.create(model="whisper-1", file=QUESTION_CLIP)
                assert heard.text.endswith("?")
                with pytest.raises(openai.BadRequestError, match="No installed voice"):
                    client.audio.speech.create(model="tts-1", voice="alloy", input="今日はいい天気ですね。")
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate()[1]
            assert server.returncode == 130
        finally:
            server.kill()
