"""What successive dictations leave in a text field. tests/desktop has the real keyboards."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.app import typist
from voicedesk.config.settings import Settings
from voicedesk.desktop import system
from voicedesk.desktop.keys import parse_keys
from voicedesk.desktop.ports import Focus
from voicedesk.text.dictation.continuation import typeable

FIRST, SECOND = "We took the children.", "To the station."


class Field:
    def __init__(self, monkeypatch):
        self.text, self.notices, self.program = "Own text. ", [], "gedit"
        self.is_idle = self.has_idle_timer = True
        self._typist = typist.Typist(self.notices.append)
        monkeypatch.setattr(system, "focus", lambda: Focus(self.program))
        monkeypatch.setattr(typist, "InputWatch", self._watch)

    def _watch(self, duration_s):
        return SimpleNamespace(
            is_supported=self.has_idle_timer,
            was_idle_until=lambda moment: self.is_idle and self.has_idle_timer,
            close=lambda: None,
        )

    def type(self, text):
        self.text += text

    def press(self, keys):
        self.text = {parse_keys("Backspace"): self.text[:-1], parse_keys("Shift+Enter"): f"{self.text}\n"}[
            keys
        ]

    def dictate(self, heard, after_s=0):
        return self._typist.write(self, [heard], Settings(), system.focus(), time.monotonic() + after_s)


@pytest.fixture
def field(monkeypatch):
    return Field(monkeypatch)


def test_a_dictation_that_continues_a_sentence_joins_it(field):
    field.dictate(FIRST)
    assert field.dictate(SECOND) == "We took the children to the station. "
    assert field.text == "Own text. We took the children to the station. "


@pytest.mark.parametrize("change", ["input", "program", "pause", "no idle timer"])
def test_nothing_is_erased_if_the_cursor_may_have_moved(field, change):
    field.has_idle_timer = change != "no idle timer"
    field.dictate(FIRST)
    field.is_idle, field.program = change != "input", "kate" if change == "program" else "gedit"
    field.dictate(SECOND, after_s=(change == "pause") * (typist.MAX_PAUSE_S + 1))
    assert field.text == f"Own text. {FIRST} {SECOND} "


def test_scratching_takes_back_dictated_text_and_never_the_users_own(field):
    field.dictate(FIRST)
    field.dictate("Scratch that.")
    field.dictate("Scratch that.")
    assert field.text == "Own text. "
    assert "nothing to type" in field.notices[-1].text


@pytest.mark.parametrize(("program", "gap"), [("gedit", "\n"), ("xterm", " "), ("", " ")])
def test_a_line_break_is_typed_only_where_it_runs_nothing_and_is_kept_for_copying(field, program, gap):
    field.program = program
    assert field.dictate("Hello comma new line see you soon period") == "Hello,\nSee you soon. "
    assert field.text == f"Own text. Hello,{gap}See you soon. "
    assert len(field.notices) == (gap == " ")


@pytest.mark.parametrize(
    ("text", "typed"),
    [("rm x\r\tnow.", "rm x now. "), ("你好。", "你好。"), ("안녕", "안녕 "), ("Да.", "Да. ")],
)
def test_a_space_parts_dictations_where_the_script_has_spaces(text, typed):
    assert typeable(text) == typed


@given(st.text())
def test_no_text_presses_return_tab_or_escape(text):
    assert not set(typeable(text)) & set("\r\t\x1b\x08\x7f\u2028")
