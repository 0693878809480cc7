import sqlite3
from contextlib import closing

import pytest

from tests.support.devices import wait_until
from tests.support.engines import Events
from voicedesk.app.history_service import HistoryListed, HistoryService, Reopened
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import ConversationReset, TurnEnded
from voicedesk.conversation.memory import Exchange
from voicedesk.history import History


@pytest.fixture
def events():
    return Events()


@pytest.fixture
def service(events):
    with closing(HistoryService(events.append, lambda: events.append("afresh"), events.append)) as service:
        service.apply(Settings())
        yield service


def stored(service):
    service.close()
    return [(turn.conversation, turn.heard, turn.reply, turn.interrupted) for turn in History().turns()]


def test_turns_are_saved_as_they_were_heard(service):
    for event in (
        TurnEnded(1, "", "", False),
        TurnEnded(2, "A", "Half", True),
        ConversationReset(),
        TurnEnded(3, "B", "All", False),
    ):
        service.handle_event(event)
    assert stored(service) == [(1, "A", "Half", True), (2, "B", "All", False)]


def test_all_that_was_shown_is_kept_and_the_model_is_told_only_what_was_played(service, events):
    service.handle_event(TurnEnded(1, "Capital?", "It is", True, unspoken=" Canberra."))
    service.reopen(1)
    wait_until(lambda: [Exchange("Capital?", "It is")] in events)
    assert stored(service) == [(1, "Capital?", "It is Canberra.", True)]


def test_the_turn_that_reopening_cuts_short_stays_in_its_own_conversation(service, events):
    old = History().add(None, "Old", "Yes", interrupted=False)
    service.reopen(old)
    wait_until(lambda: [Exchange("Old", "Yes")] in events)
    for event in (
        TurnEnded(1, "Cut", "", True),
        ConversationReset(resumed=True),
        TurnEnded(2, "More", "No", False),
    ):
        service.handle_event(event)
    assert [turn[:2] for turn in stored(service)] == [(old, "Old"), (old + 1, "Cut"), (old, "More")]
    assert len(events.of(Reopened)) == 1


def test_the_turn_that_a_deletion_cuts_short_is_not_saved(service, events):
    service.handle_event(TurnEnded(1, "Secret", "Yes", False))
    service.delete(1)
    wait_until(lambda: "afresh" in events)
    for event in (
        TurnEnded(2, "More secrets", "", True),
        ConversationReset(),
        TurnEnded(3, "New", "Yes", False),
    ):
        service.handle_event(event)
    assert [turn[1] for turn in stored(service)] == ["New"]


def test_old_turns_go_as_soon_as_an_expiry_is_set(service):
    History().add(None, "Old", "Yes", interrupted=False)
    with closing(sqlite3.connect(History().path)) as database, database:
        database.execute("UPDATE turns SET at = 0")
    service.apply(Settings(history_days=30))
    assert stored(service) == []


def test_a_file_that_cannot_be_written_is_reported_once(service, events):
    History().path.mkdir(parents=True)
    for number in range(3):
        service.handle_event(TurnEnded(number, "Hello", "Hi", False))
    service.close()
    (error,) = events.errors
    assert "not being saved" in error


def test_a_locked_file_holds_up_no_caller(service, events):
    History().add(None, "Old", "Yes", interrupted=False)
    with closing(sqlite3.connect(History().path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        service.watch("")
        service.rename(1, "Renamed")
        service.handle_event(TurnEnded(1, "New", "Hi", False))
        assert not events
    wait_until(
        lambda: (
            [entry.title for each in events.of(HistoryListed)[-1:] for entry in each.entries]
            == ["New", "Renamed"]
        )
    )
