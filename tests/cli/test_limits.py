"""What is past a limit is refused before any model is asked for, so the refusal is quick."""

import wave

import pytest

from tests.support.keyrings import use_keyring

ENDLESS = b"word " * 2_000_000


def silence(path, minutes):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(b"\x80" * 8000 * 60 * minutes)
    return path


@pytest.mark.parametrize(
    ("words", "stdin", "limit"),
    [
        (["ask", "x" * 20_001], b"", "20,000"),
        (["ask", "-"], ENDLESS, "characters"),
        (["say", "-"], ENDLESS, "200,000"),
        (["ask", "--audio", "long.wav"], b"", "5 minutes"),
        (["voices", "add", "Gran", "--from", "long.wav", "--speaker-consents"], b"", "30 seconds"),
        (["voices", "add", "G" * 41, "--from", "long.wav", "--speaker-consents"], b"", "40"),
        (["history", "search", "x" * 501], b"", "500"),
        (["key", "http://localhost:1/v1"], ENDLESS, "1,200"),
        (["ask", "Hello", "--llm", "http://localhost:1/v1#timeout=601"], b"", "600"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_refuses_it_on_a_machine_without_models(run, no_models, monkeypatch, words, stdin, limit):
    use_keyring(monkeypatch)
    silence("long.wav", 6)
    result = run(*words, stdin=stdin)
    assert (result.status in (1, 2), result.out) == (True, "")
    (line,) = result.err.splitlines()
    assert limit in line
    assert len(line) < 300


def test_huge_files_of_settings_and_servers_are_refused_unparsed(run, home):
    home.mkdir()
    for name in ("settings.toml", "mcp.json"):
        (home / name).write_bytes(ENDLESS)
    assert "over 200,000 bytes" in run("say", "--dry-run", "Hello").err + run("voices", "list").err
    assert "over 200,000 bytes" in run("tools").err
