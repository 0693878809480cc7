import pytest

from voicedesk import __version__
from voicedesk.desktop.control import ControlServer


@pytest.mark.parametrize(
    "line",
    [
        "frobnicate",
        "ask",
        "ask Hello --audio a.wav",
        "transcribe",
        "transcribe a.wav --format doc",
        "say",
        "models",
        "models remove",
        "ctl",
        "ctl dance",
        "--json say --dry-run Hello",
    ],
)
def test_wrong_usage_is_status_two(run, line):
    result = run(*line.split())
    assert (result.status, result.out) == (2, "")
    assert "usage: voicedesk" in result.err


def test_help_and_version_are_results(run):
    assert run("--version").out == f"voicedesk {__version__}\n"
    shown = run("--help")
    assert shown.status == 0
    assert all(command in shown.out for command in ("demo", "ask", "transcribe", "say", "models", "ctl"))


@pytest.mark.parametrize("option", ["--profile", "--asr", "--llm", "--tts"])
def test_an_unknown_name_fails_with_the_known_ones(run, no_models, option):
    assert "'nonesuch'. Choose from" in run("ask", "Hello", "--out", "a.wav", option, "nonesuch").cause
    assert "'nonesuch'. Choose from" in run(option, "nonesuch").cause


def test_an_unforeseen_failure_is_one_line_with_its_traceback_in_the_log(run, monkeypatch, home):
    monkeypatch.setattr("voicedesk.cli.commands.say.normalise", lambda *text: 1 / 0)
    result = run("say", "--dry-run", "Hello")
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert "ZeroDivisionError" in result.err
    logged = (home / "logs" / "voicedesk.log").read_text()
    assert "commands/say.py:" in logged
    assert "raised <ZeroDivisionError>" in logged


def test_ctl_passes_on_each_command_and_prints_only_the_status(run):
    given = []
    with ControlServer(lambda command: given.append(command) or {"state": "idle"}):
        results = [run("ctl", command) for command in ("press", "release", "toggle", "stop", "quit")]
        assert given == ["press", "release", "toggle", "stop", "quit"]
        assert {(result.status, result.out, result.err) for result in results} == {(0, "", "")}
        assert run("ctl", "status").out == "idle\n"
        assert run("ctl", "status", "--json").json == {"state": "idle"}
    assert "No voicedesk window is running" in run("ctl", "status", "--json").cause
