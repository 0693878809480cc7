"""Timers, reminders and lists in the window, with the real assistant and no models."""

import shutil
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.devices import FakeSoundSystem
from tests.support.skills import TUESDAY
from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import SettingsStore
from voicedesk.gui.skills.timers import clock_text
from voicedesk.install.profiles import Choice
from voicedesk.skills.store import Entry, Store

RELEASED_STORE = Path(__file__).parents[1] / "skills" / "version-1.db"


class Clock:
    now = TUESDAY

    def wait(self, **length):
        self.now += timedelta(**length)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def start(open_window, clock, monkeypatch):
    def start():
        running.close()
        user = open_window(lambda emit: Assistant(SettingsStore(), Choice(), emit))
        running.enter_context(closing(user.assistant))
        user.assistant.skills.world.now = lambda: clock.now
        user.assistant.start_services()
        return user

    monkeypatch.setattr("voicedesk.skills.schedule._POLL_INTERVAL_S", 0.02)
    with FakeSoundSystem([]), ExitStack() as running:
        yield start


def ask(user, request):
    user.find("Message").setFocus()
    user.type(request)
    user.tap("Return")


def kept(*kinds):
    return [entry.text for entry in Store().entries(*kinds)]


def test_a_sum_is_answered_and_a_question_for_the_chat_model_stays_in_the_box(start):
    user = start()
    ask(user, "What is 12 times 12?")
    assert "144" in user.find("Reply").toPlainText()
    ask(user, "Why is the sky blue?")
    user.wait_until(lambda: user.sees("not ready yet"))
    assert user.find("Message").toPlainText() == "Why is the sky blue?"


def test_two_timers_count_down_and_one_is_paused_while_the_other_rings(start, clock):
    user = start()
    ask(user, "Set a pasta timer for 12 minutes and an egg timer for 7 minutes")
    user.find("pasta timer: 12:00 left")
    clock.wait(seconds=65)
    user.find("egg timer: 5:55 left")
    user.click("Pause pasta timer")
    user.find("Resume pasta timer")
    pause = user.find("Pause egg timer")
    user.click("Resume pasta timer")
    user.click("Pause egg timer")
    assert user.find("Resume egg timer") is pause
    user.click("Resume egg timer")
    user.click("Pause pasta timer")
    user.find("Resume pasta timer")
    clock.wait(minutes=6)
    user.click("Done: Egg timer")
    user.click("Resume pasta timer")
    user.find("Pause pasta timer")
    assert user.sees("10:55")
    user.click("Cancel pasta timer")
    user.wait_until(lambda: not user.sees("10:55") and not user.sees("Egg") and not kept("timer"))


def test_a_note_is_read_back_with_the_marks_that_were_typed(start):
    user = start()
    ask(user, "Make a note that the file is __init__.py")
    user.wait_until(lambda: "__init__.py" in user.find("Confirmation").toPlainText())


def test_a_due_reminder_outlasts_a_request_and_a_restart_until_it_is_answered(start, clock):
    name = "Reminder to stretch"
    user = start()
    ask(user, "Remind me in 5 minutes to stretch")
    user.find("Confirmation")
    clock.wait(minutes=5)
    user.find(f"Done: {name}")
    user.tap("Esc")
    ask(user, "What is 2 plus 2?")
    user.find("Reply")
    assert user.sees(name)

    user = start()
    user.click(f"Snooze: {name}")
    user.wait_until(lambda: kept("reminder") and not kept("due") and not user.sees(name))
    assert Store().entries("reminder")[0].due == clock.now + timedelta(minutes=10)
    clock.wait(minutes=10)
    user.click(f"Done: {name}")
    user.wait_until(lambda: not kept("reminder", "due") and not user.sees(name))


def test_a_reminder_in_a_released_file_becomes_due_and_the_rest_is_kept(start, clock, home):
    home.mkdir()
    shutil.copyfile(RELEASED_STORE, Store().path)
    clock.wait(hours=2, seconds=1)
    start().find("Done: Reminder to stretch")
    assert (kept("due"), kept("note"), len(kept("alarm", "timer"))) == (["to stretch"], ["buy stamps"], 2)


def test_a_list_is_started_added_to_and_ticked_by_keyboard_and_the_skill_sees_it(start):
    user = start()
    user.click("Lists")
    user.find("Name a new list").setFocus()
    for text in ("My To Do List", "post the <b>letter</b>", "wash the car"):
        user.type(text)
        user.tap("Return")
    user.find("wash the car").setFocus()
    for left in (["post the <b>letter</b>"], ["post the <b>letter</b>", "wash the car"]) * 2:
        user.tap("Space")
        user.wait_until(lambda left=left: kept("item") == left)
    user.click("post the <b>letter</b>")
    user.wait_until(lambda: kept("item") == ["wash the car"])
    user.click("Conversation")
    ask(user, "What's on my to do list?")
    assert user.find("Reply").toPlainText().endswith("1 item: wash the car.")


def test_an_item_that_cannot_be_stored_stays_in_its_field(start, monkeypatch):
    monkeypatch.setattr("voicedesk.skills.store.MAX_ENTRIES_PER_KIND", 1)
    Store().add(Entry("item", "eggs", "shopping"))
    user = start()
    user.click("Lists")
    (field := user.find("Add to the shopping list")).setFocus()
    user.type("milk")
    user.tap("Return")
    user.wait_until(lambda: user.sees("at most 1"))
    assert (field.text(), kept("item")) == ("milk", ["eggs"])


@given(st.floats(0, 30 * 86_400))
def test_the_clock_reads_back_as_the_time_left_rounded_up(seconds):
    parts = [int(part) for part in reversed(clock_text(seconds).split(":"))]
    assert seconds <= sum(part * 60**place for place, part in enumerate(parts)) < seconds + 1 + 1e-9
    assert max(parts[:2]) < 60
