"""Following a conversation: other values, corrections, references and undo."""

from dataclasses import replace
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.skills import KEPT, skills_holding
from voicedesk.skills import Answer, Skill, action, builtin, choice
from voicedesk.skills.store import Kind

CHANGES = [
    "Set an egg timer for 7 minutes",
    "No, make that ten",
    "Pause the pasta timer",
    "Cancel the pasta timer",
    "Move my alarm to 8",
    "Cancel all reminders",
    "Add jam to my shopping list",
    "And tea",
    "Change the milk to oat milk",
    "I got the eggs",
    "Clear my shopping list",
    "Take a note: buy stamps",
    "Delete the note about the boiler",
    "Remember that my locker is 9",
    "Forget the spare key",
]


def everything(store):
    return sorted(store.entries(*Kind.__args__), key=lambda entry: entry.id)


def last_answer(ask, conversation):
    return [ask(request) for request in conversation.split(" / ")][-1]


@pytest.mark.parametrize(
    ("conversation", "answer"),
    [
        ("What time is it in Tokyo? / And in London?", "It's 3 PM in London."),
        ("3 minus 10. / Square that", "(minus 7) squared is 49."),
        ("My name is Sam / What's my name?", "You told me that your name is Sam."),
        (
            "Remind me at 3 pm New York time to call the bank",
            "I'll remind you at 7 PM today your time to call the bank.",
        ),
        (
            "Remind me at 6 pm to book a taxi for 8 pm",
            "I'll remind you at 6 PM today to book a taxi for 8 pm.",
        ),
        (
            "Remind me to call a week from Friday at 9 am",
            "I'll remind you at 9 AM on Friday, March 20 to call.",
        ),
        (
            "Remind me to call on Friday next week at 9 am",
            "I'll remind you at 9 AM on Friday, March 20 to call.",
        ),
        ("I must feed the cat, remind me in an hour", "I'll remind you in 1 hour to feed the cat."),
        (
            "Remind me tomorrow to book the dentist for Friday / Actually make that Thursday",
            "I'll remind you at 9 AM on Thursday to book the dentist for Friday.",
        ),
        (
            "Wake me at 7 every weekday / Move tomorrow's alarm to 8 / What alarms do I have?",
            (
                "You have 2 alarms. Your alarm is set for 8 AM tomorrow. Your alarm is set for 7 AM every "
                "weekday."
            ),
        ),
    ],
)
def test_the_last_answer(ask, conversation, answer):
    assert last_answer(ask, conversation) == answer


@pytest.mark.parametrize(
    ("conversation", "kept"),
    [
        ("Add apples to my shopping list. / And bananas / Oh and butter", ["apples", "bananas", "butter"]),
        ("Add apples to my shopping list. / No, pears", ["pears"]),
        (
            "Add milk and eggs to my shopping list / Change the milk to oat milk / I got the eggs",
            ["oat milk"],
        ),
        ("Add mac and cheese to my shopping list", ["mac and cheese"]),
        ("Add one and a half kilos of flour to my shopping list", ["one and a half kilos of flour"]),
        ("Add ice to my shopping list / And divide that by six", ["ice"]),
        ("Have I put eggs on my shopping list?", []),
        ("Set an egg timer for 7 minutes. / Cancel the egg one", []),
        (
            "Set a pasta timer for 9 minutes and an egg timer for 7 / Read my timers / Cancel the second",
            ["pasta"],
        ),
        ("Set an alarm for 7 AM / Remove the alarm set for 7 AM", []),
        ("Set a gym alarm for 7 AM / Turn off the 6 AM alarm", ["gym"]),
        ("Take a note: Dentist on Friday / Delete the note about the vet", ["Dentist on Friday"]),
        ("Remember that my wife's birthday is May 3 / Forget my birthday", ["my wife's birthday is May 3"]),
        ("Take a note: Tell the plumber thank you", ["Tell the plumber thank you"]),
        ("Remember that my wifi password is Tr0ub4dor!", ["my wifi password is Tr0ub4dor!"]),
    ],
)
def test_what_is_stored(ask, conversation, kept):
    last_answer(ask, conversation)
    assert [entry.text for entry in everything(ask.world.store)] == kept


def test_a_correction_replaces_and_its_undo_brings_the_first_back(ask):
    for request, lengths in (
        ("Set an egg timer for 7 minutes", [420]),
        ("No, make that ten", [600]),
        ("Undo", [420]),
        ("Undo", []),
        ("Redo", [420]),
    ):
        ask(request)
        assert [timer.length_s for timer in ask.world.store.entries("timer")] == lengths


@settings(max_examples=25)
@given(st.lists(st.sampled_from(CHANGES), max_size=6))
def test_undoing_every_change_restores_the_store_and_a_preview_is_what_then_happens(requests):
    with skills_holding(KEPT, None) as skills:
        earlier, states = [], []

        def ask(request):
            before, intent = everything(skills.world.store), skills.match(request, earlier)
            preview = intent and intent.preview()
            assert everything(skills.world.store) == before
            result = intent and intent.run()
            assert preview == result
            earlier.extend([request, result.text if result else "Talk."])
            return before, result

        for request in requests:
            before, result = ask(request)
            assert bool(result and result.can_undo) or everything(skills.world.store) == before
            states += [before] * bool(result and result.can_undo)
        for state in reversed(states):
            if ask("Undo")[1].text.count("Shall I"):
                ask("Yes")
            assert everything(skills.world.store) == state


def test_undo_leaves_alone_what_was_edited_since(ask):
    ask("Take a note: buy stamps")
    (note,) = ask.world.store.entries("note")
    ask.world.store.update(replace(note, text="buy a hundred stamps"))
    assert "has since changed" in ask("Undo")
    assert ask.kept("note") == ["buy a hundred stamps"]


def test_a_paused_timer_keeps_its_time(ask):
    ask("Set a pasta timer for 12 minutes")
    ask.wait(minutes=2)
    ask("Pause the pasta timer")
    ask.wait(hours=1)
    assert ask("Resume it") == "Resumed your pasta timer, with 10 minutes left."


@pytest.mark.parametrize(
    ("when", "rings"),
    [
        ("on the 15th of every month", ["2026-03-15", "2026-04-15", "2026-05-15"]),
        ("on the 31st of every month", ["2026-03-31", "2026-04-30", "2026-05-31"]),
        ("every year on May 3", ["2026-05-03", "2027-05-03", "2028-05-03"]),
    ],
)
def test_monthly_and_yearly_repeats(ask, when, rings):
    ask(f"Remind me to pay {when}")
    (reminder,) = ask.world.store.entries("reminder")
    dues = [reminder.due]
    while len(dues) < len(rings):
        dues.append(reminder.recurrence.first_after(dues[-1], reminder.due))
    assert [f"{due:%Y-%m-%d %H}" for due in dues] == [f"{day} 09" for day in rings]


def test_the_last_reply_is_copied_whole_and_read_on_from_where_it_stopped(ask):
    copied, earlier = [], ["Who wrote Emma?", "Jane Austen,"]
    ask.world.write_text = copied.append
    assert ask.skills.match("Continue reading", earlier, " in 1815.").run().text == "in 1815."
    ask.skills.match("Copy that to my clipboard", earlier, " in 1815.").run()
    assert copied == ["Jane Austen, in 1815."]


def test_another_package_s_skill_is_followed_up_corrected_and_undone(ask, monkeypatch):
    lit = []

    class Lamps(Skill):
        name = "lamps"

        @action("light the {room} lamp", changes_outside=True)
        def light(self, room: Annotated[str, choice("Which", hall="hall", desk="desk", porch="porch")]):
            return Answer(f"The {room} lamp is lit.", lambda: lit.append(room), undo=lambda: lit.remove(room))

    monkeypatch.setattr(builtin, "SKILLS", [*builtin.SKILLS, Lamps])
    for request, rooms in (
        ("Light the hall lamp", ["hall"]),
        ("And the desk", ["hall", "desk"]),
        ("No, the porch", ["hall", "porch"]),
        ("Undo", ["hall", "desk"]),
    ):
        ask(request)
        assert lit == rooms
