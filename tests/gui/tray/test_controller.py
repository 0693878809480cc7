import sys
from unittest.mock import Mock

import pytest
from PySide6.QtWidgets import QApplication, QLabel, QSystemTrayIcon

from voicedesk.app.dictation import Dictating, DictationStep, NotTyped
from voicedesk.app.model_events import ModelsLoaded, ModelsUnloaded
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode, Heard, Phase, PhaseChanged, Replied
from voicedesk.desktop import autostart
from voicedesk.desktop.ports import KeyAction
from voicedesk.events import Notice
from voicedesk.gui.tray import controller, overlay


@pytest.fixture
def tray_controller(user, monkeypatch):
    monkeypatch.setattr(QApplication, "quit", Mock())
    user.assistant.models, user.assistant.dictation = Mock(), Mock()
    user.window.tray_controller.start()
    yield user.window.tray_controller
    user.window.tray_controller.close()


def menu(tray_controller):
    return {
        action.text(): action for action in tray_controller.tray.contextMenu().actions() if action.isVisible()
    }


def overlay_text():
    shown = [w for w in QApplication.topLevelWidgets() if w.accessibleName() == "Overlay" and w.isVisible()]
    return [label.text() for panel in shown for label in panel.findChildren(QLabel) if label.isVisible()]


def test_each_state_has_its_own_icon_and_words(user, tray_controller):
    seen = {}
    for event in (*map(PhaseChanged, reversed(Phase)), PhaseChanged(Phase.IDLE), ModelsUnloaded()):
        user.receive(event)
        seen[tray_controller.tray.toolTip()] = bytes(
            tray_controller.tray.icon().pixmap(32).toImage().constBits()
        )
    assert len(set(seen.values())) == len(seen) == len(Phase) + 1


def test_an_open_microphone_is_shown_and_one_click_closes_it(user, tray_controller):
    user.receive(HandsFreeChanged(HandsFreeMode.ASLEEP, True))
    assert "microphone is open" in tray_controller.tray.toolTip()
    menu(tray_controller)["Hands-free"].trigger()
    assert user.assistant.calls[-1] == ("set_hands_free", False)


def test_the_menu_unloads_and_loads_the_models(user, tray_controller):
    menu(tray_controller)["Unload the models"].trigger()
    user.receive(ModelsUnloaded())
    menu(tray_controller)["Load the models"].trigger()
    user.receive(ModelsLoaded({}))
    assert [call[0] for call in user.assistant.models.mock_calls] == ["unload", "reload"]
    assert "Load the models" not in menu(tray_controller)


def test_idle_models_are_unloaded_but_not_in_use_or_hands_free(user, tray_controller, monkeypatch, qtbot):
    monkeypatch.setattr(controller, "_MINUTE_MS", 1)
    user.assistant.change_settings(unload_after_minutes=5)
    for events in (
        [PhaseChanged(Phase.SPEAKING)],
        [Dictating(DictationStep.LISTENING), PhaseChanged(Phase.IDLE)],
        [HandsFreeChanged(HandsFreeMode.AWAKE, True), Dictating(DictationStep.ENDED)],
    ):
        user.receive(*events)
        qtbot.wait(40)
    assert not user.assistant.models.unload.called
    user.receive(HandsFreeChanged(HandsFreeMode.CLOSED, False))
    user.wait_until(lambda: user.assistant.models.unload.called)


def test_closing_quits_unless_there_is_a_tray_to_go_to(user, tray_controller, monkeypatch):
    for has_tray, wanted, quits in [(True, True, False), (False, True, True), (True, False, True)]:
        QApplication.quit.reset_mock()
        monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", Mock(return_value=has_tray))
        user.assistant.change_settings(close_to_tray=wanted)
        QApplication.instance().lastWindowClosed.emit()
        user.receive()
        assert QApplication.quit.called == quits, (has_tray, wanted)


def test_the_key_keeps_in_step_with_a_turn_that_was_stopped_and_a_release_that_cannot_come(
    user, tray_controller
):
    def tap(at_s):
        tray_controller.keys.key_changed.emit(KeyAction.TALK, True, at_s)
        tray_controller.keys.key_changed.emit(KeyAction.TALK, False, at_s + 0.1)
        user.receive(PhaseChanged(Phase.LISTENING))

    tap(1)
    user.receive(PhaseChanged(Phase.IDLE))
    tap(2)
    tap(3)
    assert user.assistant.calls == ["press", "press", "release"]

    tray_controller.keys.key_changed.emit(KeyAction.TALK, True, 4)
    tray_controller.keys.pause()
    assert user.assistant.calls[3:] == ["press", "release"]


def test_the_overlay_shows_the_turn_as_text_only_when_the_window_is_away(
    user, tray_controller, qtbot, monkeypatch
):
    user.receive(PhaseChanged(Phase.LISTENING))
    qtbot.wait(100)
    assert not overlay_text()
    user.window.hide()
    user.wait_until(lambda: not user.window.isActiveWindow())
    user.receive(Heard(1, "<b>why</b>", True), PhaseChanged(Phase.SPEAKING), Replied(1, "**Because** <i>x"))
    user.wait_until(lambda: overlay_text() == ["Speaking", "<b>why</b>", "Because <i>x"])
    with monkeypatch.context() as patch:
        patch.setattr(overlay, "_LINGER_MS", 0)
        patch.setattr(overlay, "_LINGER_PER_CHARACTER_MS", 0)
        user.receive(PhaseChanged(Phase.IDLE))
        user.wait_until(lambda: not overlay_text())
    user.receive(Notice("The microphone was disconnected.", is_error=True))
    user.wait_until(lambda: "The microphone was disconnected." in overlay_text())


def test_words_that_were_not_typed_wait_to_be_copied(user, tray_controller):
    QApplication.clipboard().setText("mine")
    user.window.hide()
    user.receive(NotTyped("One.", "It lacks a permission."), NotTyped("Two.", "It lacks a permission."))
    assert user.sees("It lacks a permission.")
    assert QApplication.clipboard().text() == "mine"
    user.find("Copy the words").click()
    assert QApplication.clipboard().text() == "One. Two."


def test_the_users_words_are_saved(user):
    user.click("Settings")
    user.find("Your own words and names").setPlainText("Siobhán\nkubectl")
    user.click("Conversation")
    assert SettingsStore().current.vocabulary == "Siobhán\nkubectl"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the entry would be the user's own")
def test_the_login_entry_is_made_only_when_asked_for(user, tray_controller, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    user.click("Settings")
    assert not autostart.is_on()
    user.find("Start at login, in the tray").click()
    assert autostart.is_on()
