import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.skills import outcome
from voicedesk.errors import VoicedeskError
from voicedesk.skills.store import RINGING

PLUGIN = '''
from typing import Annotated
from voicedesk.skills import Skill, action, free_text

class Greeter(Skill):
    name = "greeter"

    @action("(greet|salute) {who}")
    def greet(self, who: Annotated[str, free_text("A name")]):
        """Greet someone."""
        return f"Hello, {who}."

class Broken(Skill):
    name = "broken"

    @action("frobnicate {what}")
    def frobnicate(self):
        return "Done."
'''
PIECES = (
    "set a timer alarm remind me to for at in 5 0 99999999999 half an hour minutes what is plus / ^ % - ( )"
)
PIECES += (
    " tomorrow every monday pm convert miles c add my list note open days until 31st february point \ud800 '"
)


def test_no_jumble_of_words_makes_a_skill_fail(furnished):
    @settings(max_examples=200)
    @given(
        st.sampled_from(["", "what is", "set an alarm for", "remind me", "convert"]),
        st.lists(st.sampled_from(PIECES.split()), max_size=7),
    )
    def check(start, words):
        skill, answer = outcome(furnished, " ".join([start, *words]))
        assert answer or skill in (None, "conversation")

    check()


@pytest.mark.parametrize("request_", ["Don't set a timer for 5 minutes.", "In French, what time is it?"])
def test_what_comes_before_a_request_can_stop_it_matching(ask, request_):
    assert ask(request_) is None


def test_a_long_note_is_kept_whole(ask):
    text = "milk and honey at 5 to 6 " * 700 + "End"
    ask(f"Take a note: {text}")
    assert ask.kept("note") == [text]


def test_two_requests_in_one_sentence_are_both_done(ask):
    answer = ask("Set a timer for 5 minutes and add milk to my shopping list")
    assert answer == "Timer set for 5 minutes. Added milk to your shopping list."
    assert ask.kept("item", "timer") == ["", "milk"]


def test_a_missing_value_is_asked_for_but_the_user_may_move_on(ask):
    assert ask("Set a timer") == "For how long?"
    assert ask("Ten minutes.") == "Timer set for 10 minutes."
    assert ask("Remind me to sweep") == "When should I remind you?"
    assert ask("Tell me a joke") is None
    assert ask("At five") is None


def test_another_package_adds_a_skill_and_a_broken_one_is_left_out(ask, tmp_path, monkeypatch):
    (tmp_path / "greeting.py").write_text(PLUGIN)
    (info := tmp_path / "greeting-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: greeting\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[voicedesk.skills]\na = greeting:Broken\nb = greeting:Greeter\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert ask("Could you salute Zoë, please?") == "Hello, Zoë."
    assert ask("And Ann") == "Hello, Ann."
    assert "greet" in [tool.name for tool in ask.skills.tools()]
    (notice,) = ask.notices
    assert "greeting:Broken" in notice
    assert "no parameter called what" in notice


def test_tools_read_their_arguments_as_the_grammar_does(ask):
    tools = {tool.name: tool for tool in ask.skills.tools()}
    assert tools["set_timer"].parameters["required"] == ["duration"]
    assert "get_weather" not in tools
    assert not any(tool.skill in ("clipboard", "conversation") for tool in tools.values())
    assert all(tool.changes_outside == (tool.skill in ("open", "media")) for tool in tools.values())
    for bad in ({}, {"duration": "soon"}, {"duration": None}, {"duration": {"a": 1}}):
        with pytest.raises(VoicedeskError, match="Nothing was done"):
            tools["set_timer"].call(bad)
    assert ask.kept(*RINGING) == []
    assert (
        tools["set_timer"]
        .call({"duration": "90 seconds", "name": "tea"})
        .text.startswith("Tea timer set for 1 m")
    )
    assert (
        tools["set_alarm"].call({"when": "2026-03-12T07:30:00"}).text == "Alarm set for 7:30 AM on Thursday."
    )
    assert (
        tools["add_to_list"]
        .call({"items": ["a", "b"], "name": "Shopping list"})
        .text.startswith("Added a and b")
    )
    assert ask.kept("timer", "item") == ["tea", "a", "b"]
