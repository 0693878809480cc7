from types import SimpleNamespace

import pytest

from tests.support.desk import VirtualDesk
from tests.support.keys import use_display
from tests.support.notepad import open_notepad
from voicedesk.desktop import system
from voicedesk.desktop.line_breaks import takes_line_breaks, type_lines
from voicedesk.desktop.ports import Focus


@pytest.mark.parametrize(
    ("program", "title", "is_safe"),
    [
        ("Notepad.exe", "", True),
        ("org.gnome.gedit", "", True),
        ("Slack", "general", True),
        ("firefox", "Inbox (2) - ana@example.org - Gmail — Mozilla Firefox", True),
        ("soffice.bin", "Letter - LibreOffice Writer", True),
        ("soffice.bin", "Budget - LibreOffice Calc", False),
        ("firefox", "Gmail - JupyterLab — Mozilla Firefox", False),
        ("XTerm", "Gmail", False),
        ("Code", "notes.txt", False),
        ("", "", False),
    ],
)
def test_a_line_is_broken_only_where_that_is_known_to_send_and_run_nothing(program, title, is_safe):
    assert takes_line_breaks(Focus(program, title)) == is_safe


def test_the_user_can_add_programs_and_sites():
    assert takes_line_breaks(Focus("org.kde.kate"), ["Kate"])
    assert takes_line_breaks(Focus("chrome.exe", "Draft | My Wiki - Google Chrome"), ["my wiki"])
    assert takes_line_breaks(Focus(), ["*"])
    assert not takes_line_breaks(Focus("konsole", "Kate"), ["Kate"])


def test_the_focus_is_checked_before_each_line_break():
    keys = []
    keyboard = SimpleNamespace(type=keys.append, press=lambda combination: keys.append(str(combination)))
    assert not type_lines(keyboard, "a\n\nb\n\nc", iter([True, True, False]).__next__)
    assert keys == ["a", "Shift+Enter", "Shift+Enter", "b", " c"]


@pytest.mark.skipif(bool(VirtualDesk.missing()), reason="needs a virtual desk")
def test_x11_names_the_program_that_has_the_focus(monkeypatch):
    with VirtualDesk() as desk, open_notepad(desk.env):
        use_display(desk, monkeypatch)
        assert system.focus() == Focus("notepad", "notepad")
