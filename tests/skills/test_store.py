import random
import re
import sqlite3
from contextlib import closing, nullcontext
from dataclasses import replace

import pytest

from tests.support.disks import SmallDisk
from tests.support.skills import Asker
from voicedesk.skills.store import Entry


def test_planning_an_answer_stores_nothing(ask):
    for request in (
        "Take a note: x y",
        "Add tea to my shopping list",
        "Remember that I ski",
        "Timer for 1 minute",
    ):
        assert ask.skills.match(request).preview().changed
    assert not ask.world.store.path.exists()


def test_notes_and_lists_outlast_the_program_and_stay_as_written(ask):
    ask("Take a note: Robert'); DROP TABLE entries;-- <b>#4</b>")
    ask("Add eggs, oat milk and milk to my grocery list")
    again = Asker()
    assert again.kept("note") == ["Robert'); DROP TABLE entries;-- <b>#4</b>"]
    assert again("Take milk off the shopping list") == "Removed milk from your shopping list."
    assert again("What's on my shopping list?") == "Your shopping list has 2 items: eggs and oat milk."


def test_deleting_every_note_needs_a_yes(ask):
    ask("Note that the roof leaks")
    for answer, left in (("No.", 1), ("Yes.", 0)):
        assert ask("Delete all my notes").endswith("Are you sure?")
        ask(answer)
        assert len(ask.kept("note")) == left


def test_a_fact_is_replaced_recalled_when_relevant_and_really_forgotten(ask):
    ask("Remember that my locker is 214")
    ask("Remember that I'm allergic to peanuts")
    assert ask("Remember that my locker is 9731").endswith("Before, your locker was 214.")
    assert ask("What's my locker number?") == "You told me that your locker is 9731."
    assert ask.skills.recall("Can I eat a peanut cookie?") == "(I told you earlier: I'm allergic to peanuts.)"
    assert ask.skills.recall("What is the capital of France?") == ""
    ask("Forget my locker")
    assert b"9731" not in ask.world.store.path.read_bytes()


def test_what_it_was_never_told_is_admitted_unless_the_conversation_has_it(ask):
    assert ask("What is my shoe size?").startswith("I don't know")
    ask.earlier[:] = ["My shoe size is 41.", "Noted."]
    assert ask("What is my shoe size?") is None


def test_a_damaged_or_newer_store_is_reported_left_alone_and_stops_nothing_else(ask):
    ask.world.store.add(Entry("fact", "my locker is 214"))
    path = ask.world.store.path
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    for content, cause in ((path.read_bytes(), "newer voicedesk"), (b"not a database" * 99, "move it away")):
        path.write_bytes(content)
        assert cause in ask("Take a note: buy stamps")
        assert ask("What is 6 times 7?") == "6 times 7 is 42."
        assert ask.skills.recall("Is my locker big?") == ""
        assert path.read_bytes() == content


def test_a_bare_add_goes_on_a_list_only_straight_after_another(ask):
    assert ask("Add some humour") is None
    ask("Put soap on my packing list")
    assert ask("Add a towel") == "Added a towel to your packing list."


@pytest.mark.parametrize("is_full", [False, True])
def test_deleted_and_edited_text_is_nowhere_in_the_file(ask, home, is_full):
    store, rng = ask.world.store, random.Random(0)
    with SmallDisk(home) if is_full else nullcontext() as disk:
        store.add(*(Entry("note", f"<{n}>" * rng.randint(1, 200)) for n in range(600)))
        if disk:
            disk.fill()
        gone = rng.sample(store.entries("note"), 400)
        for start in range(0, 390, 130):
            store.remove(*gone[start : start + 130])
        for note in gone[390:]:
            store.update(replace(note, text="edited"))
        marks = set(re.findall(rb"<\d+>", store.path.read_bytes()))
        assert len(store.entries("note")) == 210
    assert not marks & {note.text.encode().partition(b">")[0] + b">" for note in gone}
