import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QShortcut
from PySide6.QtWidgets import QApplication, QWidget

from voicedesk.app.assistant import Level
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.events import Notice
from voicedesk.gui.conversation.talk_key import UnusableKeyError, parse_talk_key
from voicedesk.gui.level import loudness

HOLD = ["press", "release"]


@pytest.mark.parametrize("focused", ["Message", "Talk", "New conversation"])
def test_the_key_works_whatever_has_the_focus_and_does_nothing_else(user, focused):
    user.find(focused).setFocus()
    user.key_down("Ctrl+Space")
    assert user.assistant.calls == ["press"]
    user.key_up("Ctrl+Space")
    assert user.assistant.calls == HOLD  # with no turn of the event loop in between
    assert user.find("Message").toPlainText() == ""


def test_the_key_works_on_the_settings_page(user):
    user.click("Settings")
    user.find("How it should answer").setFocus()
    user.assistant.calls.clear()
    user.tap("Ctrl+Space")
    assert user.assistant.calls == HOLD


def test_a_key_that_repeats_for_three_seconds_is_one_hold(user):
    user.key_down("Ctrl+Space")
    for _ in range(100):
        user.key_up("Ctrl+Space", after_ms=30, repeat=True)
        user.key_down("Ctrl+Space", after_ms=0, repeat=True)
    user.key_up("Ctrl+Space")
    assert user.assistant.calls == HOLD


def test_repeats_that_are_not_marked_are_left_to_the_assistant_to_join(user):
    for _ in range(3):
        user.key_down("Ctrl+Space", after_ms=0)
        user.key_up("Ctrl+Space", after_ms=30)
    assert user.assistant.calls == 3 * HOLD


def test_unmarked_repeats_do_not_dismiss_the_reason_that_a_press_failed(user, monkeypatch):
    monkeypatch.setattr("voicedesk.gui.conversation.page.monotonic", lambda: 0.0)
    user.key_down("Ctrl+Space")
    user.receive(Notice("No microphone was found.", is_error=True))
    user.key_up("Ctrl+Space")
    user.key_down("Ctrl+Space", after_ms=0)
    assert user.sees("No microphone was found.")
    assert not user.sees("Opening the microphone")


@pytest.mark.parametrize("marked", [True, False])
def test_letting_ctrl_go_first_ends_the_hold_and_types_no_spaces(user, marked):
    user.key_down("Ctrl+Space")
    user.key_up("Control")
    assert user.assistant.calls == HOLD
    for _ in range(5):
        user.key_up("Space", after_ms=30, repeat=marked)
        user.key_down("Space", after_ms=0, repeat=marked)
    user.key_up("Space")
    assert user.assistant.calls == HOLD
    assert user.find("Message").toPlainText() == ""
    user.key_down("Space")
    assert user.find("Message").toPlainText() == " "


@pytest.mark.parametrize("holding", ["key", "button"])
def test_losing_the_focus_ends_the_hold_and_the_standby(user, qtbot, holding):
    if holding == "key":
        user.key_down("Ctrl+Space")
    else:
        qtbot.mousePress(user.find("Talk"), Qt.MouseButton.LeftButton)
    other = QWidget()
    qtbot.addWidget(other)
    with qtbot.waitActive(other):
        other.show()
        other.activateWindow()
    assert user.assistant.calls[0] == "press"
    assert sorted(user.assistant.calls[1:], key=str) == [("set_active", False), "release"]
    with qtbot.waitActive(user.window):
        user.window.bring_forward()
    user.tap("Ctrl+Space")
    assert user.assistant.calls[3:] == [("set_active", True), *HOLD]
    qtbot.mouseRelease(user.find("Talk"), Qt.MouseButton.LeftButton)


def test_any_run_of_keys_gives_presses_and_releases_in_turn(user):
    @given(
        st.lists(st.tuples(st.sampled_from(["Ctrl+Space", "Space", "Control", "B"]), *2 * [st.booleans()]))
    )
    def check(strokes):
        user.assistant.calls.clear()
        for keys, is_down, repeat in strokes:
            (user.key_down if is_down else user.key_up)(keys, repeat=repeat)
        user.key_up("Space")
        assert user.assistant.calls == HOLD * user.assistant.calls.count("press")

    check()


def test_the_button_is_held_with_the_mouse_or_with_space(user, qtbot):
    talk = user.find("Talk")
    qtbot.mousePress(talk, Qt.MouseButton.LeftButton)
    assert user.assistant.calls == ["press"]
    qtbot.mouseRelease(talk, Qt.MouseButton.LeftButton)
    talk.setFocus()
    user.key_down("Space")
    user.key_up("Space", repeat=True)
    user.key_down("Space", repeat=True)
    assert user.assistant.calls == [*HOLD, "press"]
    user.key_up("Space")
    assert user.assistant.calls == 2 * HOLD


def test_a_screen_readers_click_toggles_the_button(user):
    actions = QAccessible.queryAccessibleInterface(user.find("Talk")).actionInterface()
    actions.doAction("Press")
    user.wait_until(lambda: user.assistant.calls == ["press"])
    user.receive(PhaseChanged(Phase.LISTENING))
    actions.doAction("Press")
    user.wait_until(lambda: user.assistant.calls == HOLD)


def test_it_claims_to_listen_only_once_sound_flows(user):
    user.key_down("Ctrl+Space")
    assert user.sees("Opening the microphone")
    assert not user.sees("Listening")
    user.receive(PhaseChanged(Phase.LISTENING))
    assert user.sees("Listening")
    assert not user.sees("Opening the microphone")


def test_a_toggle_that_failed_can_be_tried_again(user):
    user.window.run_command("toggle")
    user.receive(Notice("No microphone was found.", is_error=True))
    user.window.run_command("toggle")
    assert user.assistant.calls == ["press", "press"]


def test_escape_and_the_stop_button_stop(user):
    user.receive(PhaseChanged(Phase.SPEAKING))
    user.tap("Esc")
    user.click("Stop")
    assert user.assistant.calls == ["stop", "stop"]
    assert QApplication.focusWidget() is user.find("Message")


def test_the_meter_follows_the_microphone_and_goes_dark_when_it_closes(user):
    meter = user.find("Microphone level")
    user.window.show_event(Level(0.0))
    quiet = meter.value()
    user.window.show_event(Level(0.3))
    assert 0 < quiet < meter.value() == meter.maximum()
    user.wait_until(lambda: meter.value() == 0)


@given(st.floats())
def test_any_level_can_be_drawn(rms):
    assert 0 <= loudness(rms) <= 1


def test_no_shortcut_of_the_window_can_be_the_talk_key(user):
    shortcuts = [each for each in user.window.findChildren(QShortcut) if each.parent() is user.window]
    assert shortcuts
    for shortcut in shortcuts:
        with pytest.raises(UnusableKeyError, match="already has a job"):
            parse_talk_key(shortcut.key().toString())


@pytest.mark.parametrize("name", ["Ctrl+Space", "ctrl+space", "F9", "Alt+T", "Ctrl+Shift+Space", "Meta+K"])
def test_keys_that_can_be_held_are_accepted(qapp, name):
    assert parse_talk_key(name).key() != Qt.Key.Key_unknown


@pytest.mark.parametrize(
    "name", ["", "Banana", "Ctrl", "Ctrl+Meta", "Space", "Shift+A", "CapsLock", "Esc", "Ctrl+V", "F1, F2"]
)
def test_keys_that_cannot_work_are_refused_by_name(qapp, name):
    with pytest.raises(UnusableKeyError) as refusal:
        parse_talk_key(name)
    assert f"“{name}”" in str(refusal.value)
