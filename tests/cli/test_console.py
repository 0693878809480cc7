import io
import sys

import pytest

from voicedesk.cli.console import MAX_TEXT_CHARACTERS, read_lines, show, show_piece, warn
from voicedesk.desktop import executable
from voicedesk.errors import VoicedeskError

ADVICE = "See `voicedesk models list`, or start voicedesk with `voicedesk`."
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="expects a POSIX shell's quoting")


def lines_of(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    return list(read_lines())


def test_pieces_join_into_one_line_without_control_characters(capsys):
    show_piece("Hel\x1b")
    show_piece("lo")
    assert capsys.readouterr().out == "Hello"


def test_lines_lose_their_colour_codes(monkeypatch):
    assert lines_of(monkeypatch, "\x1b[1mcafé\x1b[0m\r\nbye".encode("utf-16")) == ["café", "bye"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"RIFF\0\0", "not plain text"), (b"a" * (MAX_TEXT_CHARACTERS + 1), "Give it in parts")],
    ids=["binary", "too long"],
)
def test_input_that_is_no_request_is_refused(monkeypatch, data, cause):
    with pytest.raises(VoicedeskError, match=cause):
        lines_of(monkeypatch, data)


@posix_only
def test_messages_name_the_run_script_and_results_are_left_alone(monkeypatch, tmp_path, capsys):
    (checkout := tmp_path / "my checkout").mkdir()
    monkeypatch.setenv(executable.RUN_SCRIPT_VARIABLE, str(checkout / "run"))
    warn(ADVICE)
    assert f"See `'{checkout}/run' models list`" in capsys.readouterr().err
    monkeypatch.chdir(checkout)
    warn(ADVICE)
    show(ADVICE)
    assert capsys.readouterr() == (
        f"{ADVICE}\n",
        "voicedesk: See `./run models list`, or start voicedesk with `./run`.\n",
    )


@posix_only
def test_an_installed_program_is_named_by_its_path_unless_the_shell_finds_it(monkeypatch, tmp_path):
    (program := tmp_path / "voicedesk").touch(0o755)
    monkeypatch.setattr(executable, "FROZEN", True)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setenv("PATH", str(tmp_path / "elsewhere"))
    assert f"`{program} models list`" in executable.localise_commands(ADVICE)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert executable.localise_commands(ADVICE) == ADVICE
