import shutil
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.support.disks import SmallDisk, full_disk
from tests.support.skills import Asker
from voicedesk.skills import schedule
from voicedesk.skills.schedule import Ringer
from voicedesk.skills.skill import local_time
from voicedesk.skills.store import RINGING


class Bell:
    """A ringer on the test's clock."""

    def __init__(self, ask):
        self._ask, self._rung = ask, []
        self.ringer = Ringer(ask.world, lambda text, is_first: self._rung.append(text), ask.notices.append)

    def after(self, **length):
        """Advances the clock, polls once, and returns what rang."""
        self._ask.wait(**length)
        self._rung.clear()
        self.ringer.poll()
        return " ".join(self._rung)


@pytest.fixture
def bell(ask):
    return Bell(ask)


def test_a_timer_rings_when_due_and_again_until_it_is_noticed(ask, bell):
    ask("Set a tea timer for 3 minutes")
    assert bell.after(seconds=179) == ""
    assert ask("Add a minute to the tea timer").endswith("1 minute and 1 second left.")
    assert bell.after(seconds=60) == ""
    assert bell.after(seconds=1) == "Your tea timer is done."
    assert [bell.after(seconds=10), bell.after(seconds=10)] == ["", "Your tea timer is done."]
    bell.ringer.silence()
    assert bell.after(seconds=20) == ""
    assert ask.kept(*RINGING) == []


def test_what_was_missed_during_a_restart_or_sleep_is_announced_once(ask):
    ask("Remind me at 4 pm to ring my bank")
    ask("Set a timer for 2 days")
    bell = Bell(Asker())
    assert bell.after(days=1) == "You missed your reminder to ring your bank, at 4 PM yesterday."
    assert bell.after(seconds=20) == ""
    assert bell.after(days=1) == "Your 2 day timer is done."


def test_an_alarm_keeps_its_hour_and_a_timer_its_length_when_the_clocks_change(ask, bell):
    ask.wait(days=17)  # they go forward on the Sunday after this Friday
    ask("Wake me at 7 every day")
    ask("Set a timer for 48 hours")
    assert bell.after(hours=16) == "It's 7 AM. This is your alarm."
    assert ask("Turn off the alarm") == "Alarm stopped."
    assert bell.after(hours=23) == "It's 7 AM. This is your alarm."
    assert ask("How long is left on the timer?") == "Your 2 day timer has 9 hours left."


def test_an_alarm_can_be_snoozed_and_a_new_timer_cancelled(ask, bell):
    ask("Set an alarm for 3:01 pm")
    bell.after(minutes=1)
    assert ask("Snooze") == "Snoozed for 10 minutes."
    bell.ringer.silence()
    assert bell.after(minutes=10) == "It's 3:11 PM. This is your alarm."
    ask("Set a timer for an hour")
    assert ask("Cancel that") == "Cancelled your 1 hour timer."
    assert ask.kept(*RINGING) == []


def test_of_several_timers_none_is_cancelled_on_a_guess(ask):
    ask("Set a pasta timer for 9 minutes")
    ask("Set a sauce timer for 20 minutes")
    assert ask("Cancel the timer") == "Which one: the pasta timer or the sauce timer?"
    assert ask("The sauce one") == "Cancelled your sauce timer."
    assert ask.kept("timer") == ["pasta"]


@pytest.mark.parametrize(
    "request_",
    ["a timer for 0 seconds", "a timer for 999 weeks", "an alarm for 2 pm today", "an alarm for 25 o'clock"],
)
def test_an_impossible_time_sets_nothing(ask, request_):
    assert " set for" not in ask(f"Set {request_}")
    assert ask.kept(*RINGING) == []


def test_a_reminder_in_the_hour_that_comes_twice_waits_for_the_second(ask, bell):
    ask.wait(days=228, hours=9, minutes=45)  # a quarter of an hour before the clocks go back
    ask("Remind me in 30 minutes to go to bed")
    assert bell.after(minutes=29) == ""
    assert bell.after(minutes=1) == "This is your reminder to go to bed."


@pytest.mark.parametrize(
    "request_", ["Skip my alarm", "Cancel my alarm tomorrow", "Turn off tomorrow's alarm"]
)
def test_a_repeating_alarm_outlives_one_day_off(ask, bell, request_):
    ask("Wake me at 7 every weekday")
    assert ask(request_) == "Skipped tomorrow. Your alarm next rings at 7 AM on Thursday."
    assert [bell.after(hours=16), bell.after(days=1)] == ["", "It's 7 AM. This is your alarm."]


def test_after_midnight_it_tells_how_far_off_tomorrow_is(ask):
    ask.wait(hours=10)
    assert ask("Wake me at 7 tomorrow") == "Alarm set for 7 AM tomorrow. That is in 30 hours."


@pytest.mark.parametrize("fault", ["full", "over its limit", "read-only", "locked", "being written"])
def test_each_rings_once_whatever_state_the_disk_is_in(ask, home, fault, monkeypatch):
    monkeypatch.setattr(schedule, "_LOCK_TIMEOUT_S", 0)
    with ExitStack() as stack:
        disk = stack.enter_context(SmallDisk(home)) if fault in ("full", "read-only") else None
        ask("Wake me at 7 every day")
        ask("Remind me in 5 minutes to stretch")
        if disk:
            (disk.fill if fault == "full" else disk.make_read_only)()
        elif fault == "over its limit":
            stack.enter_context(full_disk())
        else:
            other_program = stack.enter_context(closing(sqlite3.connect(ask.world.store.path)))
            other_program.execute("BEGIN EXCLUSIVE" if fault == "locked" else "BEGIN IMMEDIATE")
        bell = Bell(ask)
        assert [bell.after(minutes=5), bell.after(seconds=1)] == ["This is your reminder to stretch.", ""]
        for wait in ({"hours": 15, "minutes": 55}, {"days": 1}):
            assert [bell.after(**wait), bell.after(seconds=1)] == ["It's 7 AM. This is your alarm.", ""]
        assert len(ask.notices) == (0 if fault == "full" else 1)


def test_what_rang_unsaved_is_saved_once_the_disk_allows_it(ask, bell):
    ask("Wake me at 7 every day")
    ask("Set a timer for 16 hours")
    with full_disk():
        assert "is done" in bell.after(hours=16)
    assert bell.after(seconds=1) == ""
    assert Bell(ask).after(seconds=1) == ""
    assert [(each.kind, each.due.day) for each in ask.world.store.entries(*RINGING)] == [("alarm", 12)]


def test_a_timer_rings_though_its_file_was_damaged_meanwhile(ask, bell):
    ask("Set a timer for 5 minutes")
    bell.after(seconds=1)
    ask.world.store.path.write_bytes(b"not a database" * 99)
    assert [bell.after(minutes=5), bell.after(seconds=1)] == ["Your 5 minute timer is done.", ""]


def travel(ask, zone):
    ask.now = ask.now.astimezone(ZoneInfo(zone))


@pytest.mark.parametrize("is_older_file", [False, True])
def test_in_another_zone_an_alarm_keeps_its_hour_and_a_delay_its_length(ask, bell, home, is_older_file):
    if is_older_file:  # the same requests, as they were stored while an alarm kept its first zone
        home.mkdir()
        shutil.copyfile(Path(__file__).with_name("version-1.db"), ask.world.store.path)
        assert ask.kept("note") == ["buy stamps"]
    else:
        for request in ("Wake me at 7 every day", "Remind me in 2 hours to stretch", "Timer for 3 hours"):
            ask(request)
    travel(ask, "America/New_York")
    assert ask("When is my alarm?") == "Your alarm is set for 7 AM every day."
    assert bell.after(hours=2, seconds=1) == "This is your reminder to stretch."
    assert bell.after(hours=1) == "Your 3 hour timer is done."
    assert bell.after(hours=13) == ""  # 7 AM in London
    assert bell.after(hours=4) == "It's 7 AM. This is your alarm."
    travel(ask, "America/Los_Angeles")
    assert bell.after(hours=3) == ""  # 7 AM again, on the day that it rang
    assert bell.after(hours=24) == "It's 7 AM. This is your alarm."


def test_a_time_that_travelling_east_skips_is_announced_as_missed(ask, bell):
    ask("Remind me at 5 pm to call Ann")
    travel(ask, "Asia/Dubai")
    assert bell.after(seconds=1) == "You missed your reminder to call Ann, at 5 PM today."


def test_a_daily_alarm_missed_in_the_hour_that_comes_twice_is_announced_once(ask, bell):
    ask.wait(days=228)
    ask("Set an alarm for 1:30 am every day")
    assert bell.after(hours=10, minutes=10).startswith("You missed")
    assert [bell.after(seconds=1), bell.after(minutes=20)] == ["", ""]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps its zone in the registry")
def test_the_clock_follows_the_machine_s_zone_while_it_runs(monkeypatch):
    with monkeypatch.context() as patch:
        for zone, hours in (("Asia/Tokyo", 9), ("America/Phoenix", -7), ("<+03>-3", 3)):
            patch.setenv("TZ", zone)
            assert local_time().utcoffset() == timedelta(hours=hours)
    time.tzset()
