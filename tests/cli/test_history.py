import json

import pytest

from tests.support.disks import full_disk
from tests.support.engines import ScriptedChat
from voicedesk.config.settings import SettingsStore
from voicedesk.history import History


@pytest.fixture
def past():
    cats = History().add(None, "Why do cats purr?", "They are \x1b[31mcontent.", interrupted=False)
    History().add(None, "Is Paris big?", "Fairly.", interrupted=False)
    History().add(cats, "And big cats?", "Lions can roar.", interrupted=True, played_length=9)


def heard(result):
    return [turn["heard"] for turn in result.json]


def test_an_empty_history_is_an_empty_list(run):
    assert run("history", "list", "--json").json == []
    assert "no history yet" in run("history", "list").err


def test_turns_are_listed_oldest_first(run, past):
    turns = run("history", "list", "--json").json
    assert [(turn["heard"], turn["interrupted"]) for turn in turns] == [
        ("Why do cats purr?", False),
        ("Is Paris big?", False),
        ("And big cats?", True),
    ]
    assert [(turn["reply"], turn["played"]) for turn in turns[1:]] == [
        ("Fairly.", "Fairly."),
        ("Lions can roar.", "Lions can"),
    ]
    shown = run("history", "list", "--conversation", 1).out
    assert ", interrupted\n  You:   And big cats?" in shown
    assert "\x1b" not in shown
    assert "Paris" not in shown


def test_search_says_when_it_stops_at_its_limit(run, past):
    assert heard(run("history", "search", "BIG", "--json")) == ["Is Paris big?", "And big cats?"]
    cut = run("history", "search", "big", "--limit", 1, "--json")
    assert heard(cut) == ["And big cats?"]
    assert "--limit" in cut.err
    assert "500 characters" in run("history", "search", "x" * 501).cause


def test_export_takes_its_format_from_the_option_or_the_name(run, past, tmp_path):
    assert run("history", "export").out.startswith("# Why do cats purr?\n")
    run("history", "export", "--out", "all.JSON")
    assert json.loads((tmp_path / "all.JSON").read_text()) == run("history", "export", "--json").json
    assert "Cannot write" in run("history", "export", "--out", tmp_path / "missing" / "x.md").cause


def test_a_name_that_would_misstate_the_format_is_refused(run, past, tmp_path):
    for name in ("x.html", "x.csv"):
        assert "End the name in .md or .json" in run("history", "export", "--out", name).cause
    for words in (["x.json", "--format", "markdown"], ["x.md", "--format", "json"], ["x.md", "--json"]):
        assert run("history", "export", "--out", *words).status == 2
    assert not list(tmp_path.glob("x.*"))
    for name in ("x", "x.txt", "x.bak"):
        run("history", "export", "--format", "json", "--out", name)
        assert json.loads((tmp_path / name).read_text("utf-8"))["version"] == 1


def test_an_export_is_private_and_spares_the_old_one_on_a_full_disk(run, past, tmp_path):
    History().add(None, "Long?", "Very. " * 1_000, interrupted=False)
    (old := tmp_path / "all.md").write_text("precious")
    with full_disk(2_000):
        result = run("history", "export", "--out", old)
    assert ("Cannot write" in result.cause, old.read_text()) == (True, "precious")
    run("history", "export", "--out", old)
    assert old.stat().st_mode & 0o077 == 0


def test_clearing_asks_at_a_terminal(run, past):
    assert run("history", "clear", stdin=b"\n", terminal=True).status == 1
    assert "no conversation" in run("history", "clear", "--conversation", 10**30).cause
    run("history", "clear", "--conversation", 1, stdin=b"y\n", terminal=True)
    assert heard(run("history", "list", "--json")) == ["Is Paris big?"]
    run("history", "clear")
    assert run("history", "list", "--json").json == []


def test_a_command_s_turn_is_saved_unless_history_is_off(run, loaded, chat, monkeypatch):
    monkeypatch.setattr(chat, "reply", ScriptedChat("Paris.").reply)
    run("ask", "What is the capital of France?", "--out", "a.wav")
    SettingsStore().update(keep_history=False)
    assert run("ask", "And of Texas?", "--out", "a.wav").status == 0
    (turn,) = run("history", "list", "--json").json
    assert (turn["heard"], turn["reply"]) == ("What is the capital of France?", "Paris.")
