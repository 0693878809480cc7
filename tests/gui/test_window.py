from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QColor
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QRadioButton,
    QSlider,
)

from tests.support.screens import DIALOGS, OFFERS, RUNNING, SCREENS, clipped
from voicedesk.app.model_events import (
    CHOSEN,
    BetterModelsFound,
    Installing,
    ModelsListed,
    ModelsLoaded,
    QueueChanged,
    SetupNeeded,
)
from voicedesk.app.task_queue import Task
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.events import Notice
from voicedesk.gui import theme
from voicedesk.gui.conversation.talk_key import REPEAT_GAP_MS
from voicedesk.install.overview import overview
from voicedesk.models.catalogue import MODELS
from voicedesk.models.progress import Progress


def tab_stops(user):
    """Returns the controls that Tab goes through, until it is back at the first."""
    stops = []
    while user.tap("Tab") or QApplication.focusWidget() not in stops:
        stops.append(QApplication.focusWidget())
    return stops


@pytest.mark.parametrize("screen", SCREENS)
def test_a_screen_works_by_keyboard_keeps_text_plain_and_fits_the_smallest_window(user, screen):
    SCREENS[screen](user)
    user.receive()
    controls = {
        widget
        for widget in user.visible()
        if widget.isEnabled()
        and (
            isinstance(widget, QAbstractButton | QComboBox | QSlider | QLineEdit)
            or widget.inherits("QTextEdit")
        )
        and not (isinstance(widget, QRadioButton) and not widget.isChecked())  # the arrows reach those
    }
    reached = set(tab_stops(user))
    assert len(controls) > 3
    assert controls <= reached
    for widget in reached:
        assert widget.accessibleName()
        assert QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
    assert {label.textFormat() for label in user.window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    user.window.resize(360, 480)
    user.wait_until(lambda: user.window.size().toTuple() == (360, 480))
    user.settle()
    assert clipped(user) == []


@pytest.mark.parametrize("name", DIALOGS)
def test_a_dialog_fits_the_smallest_window(user, name):
    user.window.resize(360, 480)
    (dialog := DIALOGS[name](user.window)).open()
    user.settle()
    assert dialog.size().boundedTo(user.window.size()) == dialog.size()
    assert clipped(user) == []


def test_no_voice_is_said_to_suit_a_computer_that_has_not_been_timed(user, tmp_path):
    user.click("Voices")
    user.receive(ModelsListed(overview(user.assistant.store), tmp_path, 0))
    assert not user.sees("suit this computer")


def test_a_label_or_button_that_lacks_room_counts_as_clipped(user):
    user.find("Settings").setFixedWidth(20)
    user.find("State: Ready").setFixedHeight(4)
    assert clipped(user) == ["Ready", "Settings"]


def test_tab_goes_in_reading_order_on_a_page_that_was_built_later(user):
    SCREENS["lists"](user)
    user.find("New conversation").setFocus()
    names = [each.accessibleName() for each in tab_stops(user)]
    assert names[:4] == ["oat milk", "Edit oat milk", "Delete oat milk", "eggs"]


def test_voices_opens_on_the_one_in_use_and_keeps_back_those_that_do_not_suit(user):
    def previews():
        buttons = [each for each in user.visible() if each.accessibleName().startswith("Preview")]
        return [
            each.accessibleName()
            for each in sorted(buttons, key=lambda each: each.mapTo(user.window, QPoint()).y())
        ]

    user.assistant.settings.update(spoken_languages="en")
    SCREENS["voices"](user)
    user.settle()
    assert previews()[:2] == ["Preview Piper LJ Speech (American)", "Preview Kokoro"]
    assert not user.sees("41.5 GB")
    user.click("More voices")
    assert user.sees("41.5 GB")
    assert user.sees("Too big for this computer")


@pytest.mark.parametrize("screen", ["conversation", "first run", "settings"])
def test_the_state_is_in_view_on_every_page(user, screen):
    SCREENS[screen](user)
    for phase, name in zip(
        Phase, ["Loading", "Ready", "Listening", "Thinking", "Speaking", "Not working"], strict=True
    ):
        user.receive(PhaseChanged(phase))
        assert user.find(f"State: {name}").text() == name


def test_it_follows_the_systems_theme_while_open(user, system_scheme):
    for scheme, colours in [(Qt.ColorScheme.Dark, theme.DARK), (Qt.ColorScheme.Light, theme.LIGHT)]:
        system_scheme(scheme)
        QApplication.processEvents()
        picture = user.window.grab().toImage()
        assert picture.pixelColor(3, 3) == QColor(colours.card)
        assert picture.pixelColor(3, picture.height() // 2) == QColor(colours.canvas)
        assert theme.colours() is colours


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(colours):
    def luminance(name):
        channels = QColor(getattr(colours, name)).getRgbF()[:3]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    pairs = [
        (foreground, background)
        for foreground in ("text", "muted", "danger")
        for background in ("canvas", "card")
    ]
    for pair in [*pairs, ("on_accent", "accent"), ("accent_text", "accent_soft"), ("text", "danger_soft")]:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair


def test_notices_are_queued_and_deduplicated(user):
    user.receive(*(Notice(f"Problem {number}", is_error=True) for number in (1, 1, 2, 3, 4)))
    assert len(user.find_all("Dismiss")) == 3
    assert not user.sees("Problem 4")
    user.click("Dismiss")
    assert user.sees("Problem 4")
    assert not user.sees("Problem 1")


def test_a_notice_outlasts_the_loading_and_goes_with_the_next_question(user, qtbot):
    user.receive(Notice("Stepping down."), PhaseChanged(Phase.LOADING))
    user.tap("Ctrl+Space")
    user.receive(PhaseChanged(Phase.IDLE))
    assert user.sees("Stepping down.")
    qtbot.wait(2 * REPEAT_GAP_MS)
    user.tap("Ctrl+Space")
    assert not user.sees("Stepping down.")


def test_first_run_shows_sizes_and_licences_and_starts_on_the_recommendation(user):
    user.receive(SetupNeeded(OFFERS, []))
    for fact in (
        "3.2 GB",
        "10.6 GB",
        "CC-BY-4.0",
        "Apache-2.0",
        "Recommended",
        "experimental: we have never run it",
    ):
        assert user.sees(fact)
    user.tap("Return")
    assert user.assistant.calls == [("choose_profile", "light")]


def test_first_run_starts_on_the_preselected_profile_wherever_it_is_listed(user):
    user.receive(SetupNeeded([OFFERS[1], replace(OFFERS[0], recommended=False, preselected=True)], []))
    user.tap("Return")
    assert user.assistant.calls == [("choose_profile", "light")]


def test_another_profile_can_be_chosen_by_keyboard(user):
    user.receive(SetupNeeded(OFFERS, []))
    user.tap("Shift+Tab")
    user.tap("Space")
    user.tap("Tab")
    user.tap("Space")
    assert user.assistant.calls == [("choose_profile", "standard")]


def test_a_timing_that_other_programs_disturbed_can_be_made_again(user):
    user.receive(SetupNeeded([replace(offer, disturbed=True) for offer in OFFERS], []))
    user.click("Measure again")
    assert user.assistant.calls == [("start", False)]


def test_first_run_words_what_a_chat_model_was_measured_to_do(user):
    chat = replace(MODELS["smollm2-1.7b"], jobs=("summarise", "translate", "de", "fr"))
    unmeasured = replace(OFFERS[1], models=(replace(MODELS["qwen3-4b"], jobs=None),))
    user.receive(SetupNeeded([replace(OFFERS[0], models=(chat, MODELS["piper-ljspeech"])), unmeasured], []))
    assert user.sees("Good at summarising, translating and other languages (German, French).")
    assert user.sees("Bad at explaining a letter, drafting a message, word problems and sounding natural.")
    assert user.sees("How well Qwen3 4B answers has not been measured.")


def test_better_models_count_as_offered_once_seen_and_can_be_declined(user):
    user.window.hide()
    user.receive(BetterModelsFound(OFFERS[1]))
    assert not user.assistant.settings.current.better_models_offered
    user.window.show()
    assert user.sees("better models")
    user.click("No thanks")
    assert not user.sees("better models")
    assert user.assistant.settings.current == Settings(better_models_offered=True)
    assert not [call for call in user.assistant.calls if call[0] == "choose_profile"]


def test_better_models_are_downloaded_only_after_their_size_and_licence_are_confirmed(user):
    user.receive(BetterModelsFound(OFFERS[1]))
    user.click("See the better models")
    assert user.sees("Apache-2.0")
    assert ("choose_profile", "standard") not in user.assistant.calls
    user.click("Download 10.6 GB")
    assert ("choose_profile", "standard") in user.assistant.calls


def test_models_that_were_named_are_confirmed_before_the_download(user):
    user.receive(SetupNeeded([], [MODELS["piper-john"]]))
    assert user.sees("64 MB · Public domain")
    user.click("Download and start")
    assert user.assistant.calls == [("start", True)]


def test_a_download_of_gigabytes_shows_progress_and_can_be_cancelled(user):
    user.receive(
        SetupNeeded(OFFERS, []), RUNNING, Installing(Progress("qwen3-4b", "download", 6 * 10**9, 8 * 10**9))
    )
    bar = user.find("Downloading Qwen3 4B")
    assert bar.value() / bar.maximum() == 0.75
    assert user.sees("6.0 GB of 8.0 GB")
    user.click("Cancel the download")
    assert user.assistant.calls == ["cancel_download"]
    user.receive(QueueChanged(()), SetupNeeded(OFFERS, []))
    assert user.sees("Welcome")
    assert not bar.isVisible()


def test_the_models_still_to_come_are_named_and_a_test_shows_its_time_left(user):
    models = (MODELS["whisper-tiny"], MODELS["smollm2-135m"])
    user.receive(
        QueueChanged((Task(CHOSEN, "install", models, "running"),)),
        Installing(Progress("whisper-tiny", "check", 400, 1000, per_s=50)),
    )
    assert user.sees("40% · 12 s left")
    assert user.sees("Also in the queue: SmolLM2 135M")


def test_once_the_models_are_loaded_typing_goes_to_the_box(user):
    user.receive(SetupNeeded(OFFERS, []), RUNNING, Installing(Progress("parakeet", "build", 0, 0)))
    user.receive(QueueChanged(()), ModelsLoaded({}), PhaseChanged(Phase.IDLE))
    user.type("hello")
    assert user.find("Message").toPlainText() == "hello"
    assert not user.sees("Preparing")
