from concurrent.futures import ThreadPoolExecutor

import pytest
from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QApplication

from voicedesk.errors import VoicedeskError
from voicedesk.skills.schedule import after, left_s
from voicedesk.skills.store import Entry


@pytest.fixture
def world(user):
    return user.assistant.skills.world


def test_a_fact_is_seen_edited_deleted_and_brought_back(user, world):
    world.store.add(Entry("fact", "<b>my locker</b> is 214"))
    user.click("Lists")
    user.click("Edit <b>my locker</b> is 214")
    user.find("Text").setText("my locker is 9")
    user.click("Save")
    user.wait_until(lambda: [fact.text for fact in world.store.entries("fact")] == ["my locker is 9"])
    user.click("Delete my locker is 9")
    user.wait_until(lambda: world.store.entries("fact") == [])
    user.click("Undo")
    user.wait_until(lambda: [fact.text for fact in world.store.entries("fact")] == ["my locker is 9"])


def test_a_timer_appears_and_takes_only_a_time_to_come(user, world):
    user.click("Lists")
    world.store.add(Entry("timer", "tea", due=after(world.now(), 600), length_s=600))
    user.click("Edit Tea timer")
    user.find("New time").setText("whenever")
    user.click("Save")
    assert user.sees("no time to come")
    user.find("New time").setText("two hours")
    user.click("Save")
    user.wait_until(lambda: left_s(world.store.entries("timer")[0], world.now()) > 3600)


def test_the_clipboard_is_read_for_another_thread_but_not_a_password(user, world):
    def read():
        with ThreadPoolExecutor() as pool:
            text = pool.submit(world.read_text, "clipboard")
            user.wait_until(text.done)
        return text.result()

    QApplication.clipboard().setText("Copied.")
    assert read() == "Copied."
    secret = QMimeData()
    secret.setText("hunter2")
    secret.setData("x-kde-passwordManagerHint", b"secret")
    QApplication.clipboard().setMimeData(secret)
    try:
        with pytest.raises(VoicedeskError, match="password"):
            read()
    finally:
        QApplication.clipboard().clear()


def test_the_weather_is_off_until_it_is_turned_on(user):
    user.click("Settings")
    assert not user.assistant.settings.current.weather
    user.find("Answer questions about the weather").click()
    (place := user.find("Your place")).setText(" Leeds ")
    place.editingFinished.emit()
    assert (user.assistant.settings.current.weather, user.assistant.settings.current.weather_place) == (
        True,
        "Leeds",
    )
