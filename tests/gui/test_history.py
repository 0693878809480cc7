import json
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit

from tests.support.window import RecordingAssistant
from voicedesk.app.history_service import HistoryService
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Heard, Phase, PhaseChanged, Replied, TurnEnded
from voicedesk.history import History
from voicedesk.models.catalogue import find_model
from voicedesk.voices.router import Unspoken


class AssistantWithHistory(RecordingAssistant):
    """A `RecordingAssistant` with a real history service, and a real conversation that has no models."""

    def __init__(self, emit):
        super().__init__(emit)
        self.conversation = Conversation(None, None, self.handle_event)
        self.history = HistoryService(self.conversation.resume, self.conversation.start_afresh, emit)
        self.new_conversation = self.conversation.start_afresh
        self.history.apply(self.settings.current)

    def change_settings(self, **changes):
        self.history.apply(self.settings.update(**changes))

    def handle_event(self, event):
        self.history.handle_event(event)
        self.emit(event)

    def emit_turn(self, number, heard, reply):
        for event in (
            Heard(number, heard, True),
            Replied(number, reply),
            TurnEnded(number, heard, reply, False),
        ):
            self.handle_event(event)

    def close(self):
        self.conversation.close()
        self.history.close()


@pytest.fixture
def user(open_window):
    history = History()
    cats = history.add(None, "Why do <b>cats</b> purr?", "They are content.", interrupted=False)
    history.add(cats, "And lions?", "Lions can roar.", interrupted=True, played_length=9)
    history.add(None, "Is Paris big?", "Fairly.", interrupted=False)
    user = open_window(AssistantWithHistory)
    with closing(user.assistant):
        user.receive(PhaseChanged(Phase.IDLE))
        user.click("History")
        user.wait_until(lambda: titles(user))
        yield user


def titles(user):
    entries = user.find("Conversations")
    return [entries.item(row).text() for row in range(entries.count())]


def questions(user):
    return sorted(bubble.toPlainText() for bubble in user.find_all("You said"))


def click_row(user, qtbot, row):
    entries = user.find("Conversations")
    position = entries.visualItemRect(entries.item(row)).center()
    qtbot.mouseClick(entries.viewport(), Qt.MouseButton.LeftButton, pos=position)


def test_a_conversation_is_reopened_and_continued(user, qtbot):
    assert titles(user) == ["Is Paris big?", "Why do <b>cats</b> purr?"]
    click_row(user, qtbot, 1)
    user.wait_until(lambda: questions(user) == ["And lions?", "Why do <b>cats</b> purr?"])
    assert user.sees("Interrupted")
    replies = {bubble.toPlainText(): bubble.accessibleDescription() for bubble in user.find_all("Reply")}
    assert replies == {"They are content.": "", "Lions can roar.": "Not spoken:  roar."}
    user.assistant.emit_turn(1, "And tigers?", "No.")
    user.wait_until(lambda: titles(user)[0].startswith("Why") and len(questions(user)) == 3)
    assert [turn.heard for turn in History().turns(1)][1:] == ["And lions?", "And tigers?"]
    user.click("New conversation")
    user.wait_until(lambda: not user.find("Conversations").selectedItems())
    user.assistant.emit_turn(2, "Something else", "Yes.")
    user.wait_until(lambda: len(titles(user)) == 3 and questions(user) == ["Something else"])


def test_search_and_rename_by_keyboard(user):
    user.type("lion")
    user.wait_until(lambda: len(titles(user)) == 1)
    user.tap("Down")
    user.tap("F2")
    user.find("Title").setText("Big cats")
    user.click("Save")
    user.wait_until(lambda: titles(user) == ["Big cats"])
    user.find("Search the history").setText("zebra")
    user.wait_until(lambda: user.sees("Nothing was found"))


def test_deleting_the_open_conversation_takes_it_off_the_screen(user, qtbot):
    click_row(user, qtbot, 0)
    user.wait_until(lambda: questions(user))
    user.click("Delete the conversation")
    user.click("Cancel")
    user.click("Delete the conversation")
    user.click("Delete")
    user.wait_until(lambda: len(titles(user)) == 1 and not questions(user))
    assert b"Paris" not in History().path.read_bytes()


def test_a_conversation_is_exported_in_the_format_of_its_name(user, qtbot, tmp_path):
    click_row(user, qtbot, 0)
    user.click("Export the conversation")
    (dialog,) = user.visible(QFileDialog)
    dialog.findChild(QLineEdit).setText(str(tmp_path / "paris.json"))
    dialog.accept()
    user.wait_until(lambda: user.sees("Exported to"))
    (conversation,) = json.loads((tmp_path / "paris.json").read_text())["conversations"]
    assert conversation["title"] == "Is Paris big?"


def test_in_a_narrow_window_it_takes_the_conversation_s_place(user, qtbot):
    user.window.resize(360, 600)
    user.wait_until(lambda: not user.find_all("Messages"))
    assert user.find("Past conversations").width() == user.window.width()
    click_row(user, qtbot, 0)
    user.wait_until(lambda: questions(user) == ["Is Paris big?"])
    assert not user.find_all("Conversations")


def test_turned_off_it_saves_nothing_and_all_can_be_deleted(user, qtbot):
    user.click("Settings")
    qtbot.keyClick(user.find("Save conversations"), Qt.Key.Key_Space)
    user.assistant.emit_turn(1, "A secret", "Safe.")
    user.click("Conversation")
    user.wait_until(lambda: user.sees("turned off"))
    assert len(History().turns()) == 3
    user.click("Settings")
    user.click("Delete all…")
    user.click("Delete")
    user.wait_until(lambda: not History().turns())


def test_a_shorter_expiry_is_asked_about(user, qtbot):
    user.click("Settings")
    for answer, days in (("Cancel", 0), ("Delete", 1)):
        qtbot.keyClick(user.find("Delete messages"), Qt.Key.Key_Down)
        user.click(answer)
        assert user.assistant.settings.current.history_days == days


def test_a_reply_that_no_voice_speaks_has_a_note_and_an_offer(open_window):
    user, voice = open_window(), find_model("piper-thorsten")
    user.receive(Unspoken("de", voice))
    assert user.sees("no installed voice speaks German")
    user.click("Download a voice")
    assert user.sees("CC0")
    assert ("install", voice) not in user.assistant.calls
    user.visible(QDialog)[0].accept()
    QApplication.processEvents()
    assert ("install", voice) in user.assistant.calls
    user.receive(Unspoken())
    assert user.sees("another script")
    user.receive(Heard(2, "Next", final=True))
    assert not user.sees("another script")
