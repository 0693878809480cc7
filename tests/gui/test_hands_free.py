from voicedesk.app.assistant import Level
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode


def test_every_page_says_when_the_microphone_is_open_and_one_click_closes_it(user):
    assert user.sees("Microphone off")
    user.click("Settings")
    user.assistant.settings.update(wake_phrase="<b>Jarvis</b>")
    user.receive(HandsFreeChanged(HandsFreeMode.ASLEEP, is_on=True), Level(0.01))
    assert user.sees("Microphone on. Begin with “<b>Jarvis</b>”.")
    assert user.find("Answer without the talk key").isChecked()
    user.click("Turn the microphone off")
    assert "close_microphone" in user.assistant.calls
    user.wait_until(lambda: user.sees("Microphone off"))


def test_a_wake_phrase_is_saved_unless_it_has_no_word(user):
    user.click("Settings")
    for typed in ("hey computer", "?!"):
        user.find("Wake phrase").setFocus()
        user.tap("Ctrl+A")
        user.type(typed)
        user.tap("Return")
        assert user.assistant.settings.current.wake_phrase == "hey computer"
    assert user.sees("needs a word")
