import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QAbstractButton, QApplication

import voicedesk.gui
from voicedesk.config.settings import SettingsStore
from voicedesk.gui.translations import translate

GUI = Path(voicedesk.gui.__file__).parent
# A capitalised word or several words: not an icon's name, a look, a key or a rule of style.
_PROSE = re.compile(r"^\W*[A-Z][a-z]+\W*$|\b[A-Za-z][a-z]+,? [a-z]{2,}\b")
_NOT_PROSE = re.compile(
    r"^<\w|^(Fusion|Esc|Del|Down|Up|Enter|Return|Space|Tab|Ctrl|Alt|Shift|Meta)\b|[{;] ?[\w-]+: "
)
_TRANSLATING = {"tr", "translate", "QT_TRANSLATE_NOOP"}
# Logs, patterns, answers that the grammar reads, and failures, which are English everywhere.
_EXEMPT = {"debug", "info", "warning", "error", "exception", "compile", "_answer", "VoicedeskError"}


def untranslated_strings(node):
    """Yields the line and text of each string that reads like prose but bypasses translation."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Raise() | ast.Assert() | ast.arg():
            return
        case ast.Call(ast.Attribute(attr=name) | ast.Name(id=name), arguments) if name in _TRANSLATING:
            if any(isinstance(each, ast.JoinedStr) for each in arguments):
                yield node.lineno, ast.unparse(node)
            return
        case ast.Call(ast.Attribute(attr=name) | ast.Name(id=name)) if name in _EXEMPT:
            return
        case ast.Constant(str(text)) if _PROSE.search(text) and not _NOT_PROSE.search(text):
            yield node.lineno, text
    for child in ast.iter_child_nodes(node):
        yield from untranslated_strings(child)


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ('label("Ready")', 1),
        ('x.setText(f"{n} turns left")', 1),
        ('self.tr(f"Hi {n}")', 1),
        ('label(self.tr("Ready"), "note")', 0),
    ],
)
def test_the_search_for_untranslated_strings_finds_them(code, count):
    assert len([*untranslated_strings(ast.parse(code))]) == count


def test_no_string_of_the_window_bypasses_translation():
    found = [
        f"{path.relative_to(GUI)}:{line}: {text}"
        for path in GUI.rglob("*.py")
        for line, text in untranslated_strings(ast.parse(path.read_text("utf-8")))
    ]
    assert not found, "\n".join(found)


@pytest.fixture
def bracketed(home, themed):
    """A translation made by the documented commands, which puts every string in brackets."""
    (folder := home / "translations").mkdir(parents=True)
    source, tools = folder / "voicedesk_pt_BR.ts", Path(sys.executable).parent
    extraction = [tools / "pyside6-lupdate", "-extensions", "py", GUI, "-ts", source]
    warnings = subprocess.run(extraction, check=True, capture_output=True, text=True).stderr
    tree = ElementTree.parse(source)
    for message in tree.iter("message"):
        translation = message.find("translation")
        translation.attrib.clear()
        for form in translation.findall("numerusform") or [translation]:
            form.text = f"[{message.findtext('source')}]"
    tree.write(source, "utf-8")
    subprocess.run([tools / "pyside6-lrelease", source], check=True, capture_output=True)
    language = SettingsStore().update(language="pt_BR").language
    locale, translators = QLocale(), translate(QApplication.instance(), language)
    yield tree, warnings
    QLocale.setDefault(locale)
    for translator in translators:
        QApplication.removeTranslator(translator)


def test_a_translation_reaches_the_window(bracketed, open_window):
    tree, warnings = bracketed
    assert not warnings
    user = open_window()
    user.click("[Settings]")
    assert user.find("[The window’s language]").currentText() == "Português"
    sources = {message.findtext("source") for message in tree.iter("message")}
    names = {button.accessibleName() for button in user.window.findChildren(QAbstractButton)}
    assert not names & sources
    # lupdate files `other.tr(...)` under the variable's name, where Qt never looks.
    assert all(
        name[0] == "_" or name[0].isupper()
        for name in (each.findtext("name") for each in tree.iter("context"))
    )


def test_a_language_without_a_translation_stays_english(themed):
    assert translate(QApplication.instance(), "xx") == []
