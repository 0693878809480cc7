import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.config.settings import Settings
from voicedesk.desktop.keys import Combination, Modifier, UnusableKeyError, parse_global_key, parse_keys


@pytest.mark.parametrize("text", ["Meta+Alt+A", "alt + win + a", "Option-Cmd-A", "Ｓｕｐｅｒ＋Ａｌｔ＋Ａ"])
def test_any_systems_spelling_is_read(text):
    assert parse_global_key(text) == Combination(frozenset({Modifier.META, Modifier.ALT}), "a")


@pytest.mark.parametrize(
    "text", ["F9", "Pause", "Shift+F13", "Ctrl+Space", "Ctrl+Alt++", "Ctrl+Alt+-", "Ctrl+Alt+Ж", "Media Play"]
)
def test_a_usable_key_keeps_its_name(text):
    assert str(parse_global_key(text)) == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Ctrl+Win", "only modifiers"),
        ("Shift", "only modifiers"),
        ("A", "needed for typing"),
        ("Shift+Space", "needed for typing"),
        ("Alt+Tab", "nearly every program"),
        ("CapsLock", "not a key"),
        ("Hyper+F9", "not a key"),
        ("Ctrl+", "not a key"),
    ],
)
def test_a_key_that_cannot_work_is_refused_with_the_reason(text, reason):
    with pytest.raises(UnusableKeyError, match=reason):
        parse_global_key(text)


@given(
    st.lists(st.sampled_from(["Ctrl", "win", "+", "-", "F1", "ß", "İ", " "]) | st.characters()).map("".join)
)
def test_any_text_is_refused_or_gives_a_name_that_reads_back(text):
    try:
        combination = parse_keys(text)
    except UnusableKeyError:
        return
    assert parse_keys(str(combination)) == combination


def test_the_defaults_are_usable_and_differ():
    assert parse_global_key(Settings().global_talk_key) != parse_global_key(Settings().dictation_key)
