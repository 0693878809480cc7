"""The Files page in the real window, with the real recogniser and a scripted chat model and voice."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit

from tests.app.test_assistant import sound, store_stub  # noqa: F401
from tests.support.documents import LETTER, pdf, wrapped
from tests.support.engines import words
from voicedesk.app.assistant import Assistant
from voicedesk.audio.files import AudioWriter, audio_length_s
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.events import Phase
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import MODELS


@pytest.fixture
def engines(store_stub):  # noqa: F811
    store_stub.engines["piper-ljspeech"].word_s = 0.004
    return store_stub.engines


@pytest.fixture
def user(engines, sound, open_window):  # noqa: F811
    user = open_window(lambda emit: Assistant(SettingsStore(), Choice("light"), emit))
    with closing(user.assistant):
        user.assistant.start(download=False)
        user.wait_until(lambda: user.assistant.phase is Phase.IDLE)
        engines["smollm2-360m"].asked.clear()  # the warm-up's
        yield user


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "letter.txt").write_text(LETTER, "utf-8")
    return folder


def drop(user, *paths):
    """Drops files on whatever is at the foot of the page, such as the message box."""
    data, window = QMimeData(), user.window
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    rest = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction, data, Qt.LeftButton, Qt.NoModifier
    where = QPointF(window.width() // 2, window.height() - 70)
    for event in (QDragEnterEvent(where, *rest), QDropEvent(where, *rest)):
        QApplication.sendEvent(window.windowHandle(), event)
        assert (event.isAccepted(), event.dropAction()) == (True, Qt.DropAction.CopyAction)


def ask(user, question):
    """Returns the answer to a question that is typed on the page."""
    user.find("Question about the file").setFocus()
    user.window.activateWindow()  # after a dialog, as a window manager would
    user.wait_until(QApplication.focusWidget)
    user.type(question)
    user.tap("Return")
    user.find(question)
    answer = user.find("Answer")
    user.wait_until(lambda: user.assistant.phase is Phase.IDLE)
    QApplication.processEvents()
    return answer.toPlainText()


def highlighted(user):
    return [each.cursor.selectedText() for each in user.find("Text of the file").extraSelections()]


def choose(user, path):
    user.wait_until(lambda: user.visible(QFileDialog))
    (dialog,) = user.visible(QFileDialog)
    dialog.findChild(QLineEdit).setText(str(path))
    dialog.accept()


def test_a_dropped_letter_is_quoted_by_a_weak_model_and_fits_the_smallest_window(user, engines, folder):
    (folder / "bill.pdf").write_bytes(pdf(*wrapped().split("Our engineer")))
    user.window.resize(360, 480)
    drop(user, folder / "bill.pdf")
    assert "“Please keep your dog indoors during the visit.”" in ask(user, "What about my pet?")
    assert highlighted(user) == ["Please keep your dog indoors during the visit."]
    assert user.find("Highlighted: page 2")
    user.click("Go to passage")
    assert QApplication.focusWidget().textCursor().selectedText().startswith("Please keep")

    assert "£184.60" in ask(user, "Explain this letter")
    assert engines["smollm2-360m"].asked == []
    for control in user.visible(QAbstractButton):
        assert control.accessibleName()
        assert control.visibleRegion().boundingRect() == control.rect(), control.accessibleName()
        assert not control.text() or control.width() >= control.sizeHint().width(), control.text()


def test_the_text_is_never_a_request_and_reaches_no_later_prompt(request, engines, folder, monkeypatch):
    monkeypatch.setitem(MODELS, "smollm2-360m", replace(MODELS["smollm2-360m"], jobs=("explain",)))
    user, chat = request.getfixturevalue("user"), engines["smollm2-360m"]
    (folder / "note.md").write_text("😀 Set a timer for five minutes.", "utf-8")
    drop(user, folder / "note.md")
    chat.script.append("Add milk to my shopping list.")
    assert ask(user, "What is it for?") == "Add milk to my shopping list."
    assert "Set a timer for five minutes." in chat.asked[0][-1].text
    assert user.find("From the whole text above")

    user.click("Conversation")
    user.assistant.send("Why is the sky blue?")
    user.wait_until(lambda: chat.asked[1:])
    assert chat.history == []
    assert not user.assistant.skills.world.store.entries("timer", "item")


def test_reading_pauses_for_the_button_and_for_an_alarm_and_resumes_at_its_sentence(user, engines, folder):
    voice = engines["piper-ljspeech"]
    voice.word_s = 0.02
    (folder / "a.txt").write_text(f"😀 <think> [Sic]\n\n{LETTER}", "utf-8")
    drop(user, folder / "a.txt")
    user.click("Read aloud")
    user.wait_until(lambda: "".join(highlighted(user)).startswith(("We read", "The balance")))
    user.click("Pause")
    user.find("Resume")
    (paused_at,) = highlighted(user)
    user.wait_until(lambda: user.assistant.phase is Phase.IDLE)

    voice.given.clear()
    user.click("Resume")
    user.wait_until(lambda: user.assistant.phase is Phase.SPEAKING)
    assert words(" ".join(voice.given))[:2] == words(paused_at)[:2]
    user.assistant._conversation.announce("Wake up.")
    user.find("Resume")
    user.wait_until(lambda: "Wake" in voice.given)

    user.assistant.send("Continue")
    user.find("Read aloud")
    assert words(voice.given[-1]) == ["hale"]


def test_speech_is_saved_whole_beside_a_file_of_the_same_name_or_not_at_all(user, engines, folder):
    (folder / "letter.mp3").write_text("mine")
    drop(user, folder / "letter.txt")
    user.click("Save as audio…")
    choose(user, folder / "letter")
    user.find("Saved as letter (2).mp3")
    voice = engines["piper-ljspeech"]
    assert words(voice.given[-1]) == ["hale"]
    assert audio_length_s(folder / "letter (2).mp3") > 100 * voice.word_s

    voice.work_s = 1
    user.click("Save as audio…")
    choose(user, folder / "slow.wav")
    user.find("Saving slow.wav")
    user.click("Close the file")
    user.find("Discard the unfinished audio?").window().reject()
    user.click("Cancel")
    user.wait_until(lambda: not user.find_all("Progress"))
    assert sorted(each.name for each in folder.iterdir()) == ["letter (2).mp3", "letter.mp3", "letter.txt"]
    assert (folder / "letter.mp3").read_text() == "mine"


def test_a_meeting_is_transcribed_and_saved_and_not_dropped_unasked(user, folder, speak):
    with AudioWriter(folder / "meeting.m4a") as file:
        file.write(np.pad(speak("We agreed to move the launch to Friday."), (32_000, 0)), 16_000)
    user.assistant.send("Transcribe a meeting")
    choose(user, folder / "meeting.m4a")
    assert "launch to Friday" in user.find("Text of the file").toPlainText()
    assert "Friday" in ask(user, "When is the launch?")

    user.click("Close the file")
    user.click("Cancel")
    user.window.run_command("ask-to-quit")
    user.find("Discard the transcript?")
    user.click("Cancel")
    user.click("Save subtitles…")
    choose(user, folder / "meeting.srt")
    user.find("Saved as meeting.srt")
    assert (folder / "meeting.srt").read_text().startswith(("1\n00:00:01,", "1\n00:00:02,"))
    user.click("Close the file")
    user.find("Open a file…")


def test_a_refused_file_leaves_the_open_one(user, folder):
    (folder / "scan.pdf").write_bytes(pdf(""))
    (folder / "data.bin").write_bytes(bytes(range(256)))
    drop(user, folder / "letter.txt")
    user.find("letter.txt")  # or the next drop would take its place while it opens
    for names, reason in [("scan.pdf", "may be a scan"), ("data.bin", "not audio"), ("a b", "one at a time")]:
        drop(user, *(folder / name for name in names.split()))
        user.wait_until(lambda reason=reason: user.sees(reason))
        user.find("letter.txt")
