import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mimic import MIMIC
from voicedesk.errors import VoicedeskError
from voicedesk.voices.script import ScriptLine, cast_script, read_script

VOICES = ["Wren", "Finch", "my gran"]


def read(text, insist=False):
    return [(each.speaker, each.text) for each in read_script(text, VOICES, insist=insist)]


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("Speaker 1: Hi", [("Speaker 1", "Hi")]),
        (
            "Speaker 1: a\nspeaker2: b\nSPEAKER 01: c",
            [("Speaker 1", "a"), ("speaker2", "b"), ("Speaker 1", "c")],
        ),
        ("\n Alice: Is it 10:30?\n\nDr. Bob : Yes.", [("Alice", "Is it 10:30?"), ("Dr. Bob", "Yes.")]),
        ("Al: hi\nBo: hey\nAl: bye", [("Al", "hi"), ("Bo", "hey"), ("Al", "bye")]),
        ("**Al:** Hello.\n**Bo**: “Hi!”", [("Al", "Hello."), ("Bo", "“Hi!”")]),
        ("AL:\nOne.\nNote: two.\nBO:\nThree.", [("AL", "One.\nNote: two."), ("BO", "Three.")]),
        ("Wren: hi\nBo: hey", [("Wren", "hi"), ("Bo", "hey")]),
        ("My Gran: tea?", [("My Gran", "tea?")]),
        ("小明：你好。\n小红：再见。", [("小明", "你好。"), ("小红", "再见。")]),
    ],
)
def test_scripts_as_people_write_them(text, script):
    assert read(text) == script


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Note: bring a coat.",
        "Paris: A city of light.",
        "There is one rule: be kind.\nThere is another: be brief.",
        "Warning: It is hot.\nTip: Wait a little.",
        "From: Al\nTo: Bo\nSubject: Lunch",
        "Name: Al\nColour: red\nName: Bo\nColour: blue",
        "Apples: 3\nPears: 4\nApples: 5",
        "Wren: 555 0100\nBo: 555 0199",
        "Flour: two cups\nSugar: one cup",
        "Step 1: Mix it.\nStep 2: Bake it.",
        "Monday: Swim.\nTuesday: Rest.",
        "host: here\nport: there\nhost: yonder",
        "10:30 is fine.\n11:45 is not.",
        "Https://example.org is one.\nFtp://example.org is another.",
        "She wrote this.\nAlice: Hello.\nBob: Hi.",
    ],
)
def test_other_texts_with_colons_are_no_scripts(text):
    assert read(text) == []


def test_on_insisting_any_label_is_a_speaker_and_a_text_without_one_is_refused():
    assert read("note: a\nguard 2: b", insist=True) == [("note", "a"), ("guard 2", "b")]
    with pytest.raises(VoicedeskError, match="first line"):
        read("Hello.\nAl: Hi.", insist=True)


@given(st.lists(st.sampled_from(["Al", "Speaker 2", ":", ": ", "：", " ", "\n", "word", "."])).map("".join))
def test_a_script_loses_nothing_but_its_labels(text):
    if script := read(text):
        assert sum(each.count("word") for speech in script for each in speech) == text.count("word")


def cast(speakers, given=(), usual=""):
    return cast_script([ScriptLine(name, "Hi.") for name in speakers], MIMIC, VOICES, given, usual)


def test_casting():
    assert cast(["Al", "Bo", "Cy", "Al"]) == {"Al": "Wren", "Bo": "Finch", "Cy": ""}
    assert cast(["Al", "wren"]) == {"Al": "Finch", "wren": "Wren"}
    assert cast(["Al", "Bo"], usual="Finch") == {"Al": "Finch", "Bo": "Wren"}
    assert cast(["Speaker 2", "Speaker 1"], ["my gran", "Wren"]) == {
        "Speaker 1": "my gran",
        "Speaker 2": "Wren",
    }
    assert cast(["My Gran", "Al"], ["my gran", "Finch"]) == {"My Gran": "my gran", "Al": "Finch"}


def test_a_speaker_or_a_voice_too_many_is_named():
    with pytest.raises(VoicedeskError, match="up to 3 speakers, and this script has 4: “Di”"):
        cast(["Al", "Bo", "Cy", "Di"])
    with pytest.raises(VoicedeskError, match="no part left for “Finch”"):
        cast(["Al"], ["Wren", "Finch"])
