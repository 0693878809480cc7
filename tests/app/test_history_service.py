import sqlite3
from contextlib import closing

import pytest

from tests.support.devices import wait_until
from tests.support.engines import Events
from voicedesk.app.history_service import HistoryListed, HistoryService, Reopened
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import ConversationReset, TurnEnded
from voicedesk.history import History


@pytest.fixture
def events():
    return Events()


@pytest.fixture
def journal(events):
    with closing(HistoryService(events.append, lambda: events.append("afresh"), events.append)) as journal:
        journal.apply(Settings())
        yield journal


def stored(journal):
    journal.close()
    return [(turn.conversation, turn.heard, turn.reply, turn.interrupted) for turn in History().turns()]


def test_turns_are_saved_as_they_were_heard(journal):
    for event in (
        TurnEnded(1, "", "", False),
        TurnEnded(2, "A", "Half", True),
        ConversationReset(),
        TurnEnded(3, "B", "All", False),
    ):
        journal.follow(event)
    assert stored(journal) == [(1, "A", "Half", True), (2, "B", "All", False)]


def test_all_that_was_shown_is_kept_and_the_model_is_told_only_what_was_played(journal, events):
    journal.follow(TurnEnded(1, "Capital?", "It is", True, unspoken=" Canberra."))
    journal.reopen(1)
    wait_until(lambda: [("Capital?", "It is")] in events)
    assert stored(journal) == [(1, "Capital?", "It is Canberra.", True)]


def test_the_turn_that_reopening_cuts_short_stays_in_its_own_conversation(journal, events):
    old = History().add(None, "Old", "Yes", interrupted=False)
    journal.reopen(old)
    wait_until(lambda: [("Old", "Yes")] in events)
    for event in (
        TurnEnded(1, "Cut", "", True),
        ConversationReset(resumed=True),
        TurnEnded(2, "More", "No", False),
    ):
        journal.follow(event)
    assert [turn[:2] for turn in stored(journal)] == [(old, "Old"), (old + 1, "Cut"), (old, "More")]
    assert len(events.of(Reopened)) == 1


def test_the_turn_that_a_deletion_cuts_short_is_not_saved(journal, events):
    journal.follow(TurnEnded(1, "Secret", "Yes", False))
    journal.delete(1)
    wait_until(lambda: "afresh" in events)
    for event in (
        TurnEnded(2, "More secrets", "", True),
        ConversationReset(),
        TurnEnded(3, "New", "Yes", False),
    ):
        journal.follow(event)
    assert [turn[1] for turn in stored(journal)] == ["New"]


def test_old_turns_go_as_soon_as_an_expiry_is_set(journal):
    History().add(None, "Old", "Yes", interrupted=False)
    with closing(sqlite3.connect(History().path)) as database, database:
        database.execute("UPDATE turns SET at = 0")
    journal.apply(Settings(history_days=30))
    assert stored(journal) == []


def test_a_file_that_cannot_be_written_is_reported_once(journal, events):
    History().path.mkdir(parents=True)
    for number in range(3):
        journal.follow(TurnEnded(number, "Hello", "Hi", False))
    journal.close()
    (error,) = events.errors
    assert "not being saved" in error


def test_a_locked_file_holds_up_no_caller(journal, events):
    History().add(None, "Old", "Yes", interrupted=False)
    with closing(sqlite3.connect(History().path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        journal.watch("")
        journal.rename(1, "Renamed")
        journal.follow(TurnEnded(1, "New", "Hi", False))
        assert not events
    wait_until(
        lambda: (
            [entry.title for each in events.of(HistoryListed)[-1:] for entry in each.entries]
            == ["New", "Renamed"]
        )
    )
