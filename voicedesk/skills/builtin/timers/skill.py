"""The timers skill: setting, reading, changing and cancelling timers, alarms and reminders."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from typing import ClassVar

from voicedesk.skills.builtin.timers.reminders import Reminder, linked
from voicedesk.skills.builtin.timers.slots import (
    AskedAbout,
    Duration,
    Entries,
    Extended,
    Extension,
    Length,
    Moved,
    Name,
    NewTime,
    Request,
    Resuming,
    Task,
    When,
)
from voicedesk.skills.builtin.timers.targets import Target, describes
from voicedesk.skills.descriptions import full_title
from voicedesk.skills.schedule import (
    SNOOZE_S,
    after,
    due,
    left_s,
    occurrence_on,
    ringing,
    snoozable,
    snoozing,
    title,
    without_ring_on,
)
from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Span, action
from voicedesk.skills.slots.dates import say_day
from voicedesk.skills.slots.durations import revise_duration, say_duration
from voicedesk.skills.slots.moments import Moment, in_month_of, read_moment, say_moment
from voicedesk.skills.store import Entry
from voicedesk.skills.wording import counted, in_second_person, keywords, listed, sentence

MAX_TIMER_S = 30 * 86_400
_MAX_READ_OUT = 10
_PARTS_OF_DAY = {
    "morning": r"(?<!good )\b(?:morning|breakfast|wake up alarm|get up|for (?:school|work))\b",
    "evening": r"(?<!good )\b(?:evening|dinner|supper|party|to bed|bedtime)\b",
}
_ANY, _ANY_TIMER, _ANY_TIME, _NO_REMINDER = Target(is_all=True), Target("timer"), Moment(), Reminder()


class Timers(Skill):
    name = "timers"
    stores = True
    subject = (
        r"timer|time|count|alarm|wake|woken|\bup\b|remi|remember|forget|alert|ring|snooze|\bit\b|that|minute"
    )
    rules: ClassVar = {
        "set": "([<wish>] (set|set up|start|create|make [me] (a|an|another)|add|put on|put|begin|run"
        "|schedule|do|get|stick|pop"
        "|kick off|program) [me|up|on]|<give>)",
        "a": "[a|an|another|the|my|a new|a second]",
        "timer": "(timer|countdown|count down|countdown timer)",
        "alarm": "(alarm|alarm clock|wake up call|wake up alarm)",
        "called": (
            "(called|named|titled|labeled|labelled|for|for the|for my|and (call|name) it|(call|name) it)"
        ),
        "cancel": "[<wish>] (<delete>|stop|turn off|switch off|shut off|disable|end|kill|dismiss|silence"
        "|never mind|nevermind|abort|call off|deactivate|unset|scratch)",
        "left": "(left|remaining|to go|is left|is there left|is remaining|remains|do i have left|have i "
        "got left"
        "|are left|do i have|is still left|is there [to go]|have (i|we) got|do we have [left])",
        "long": "(how (long|much [more] time|much longer|much|many (minutes|seconds))|[what is the] time)",
        "on": "(set|running|on|going|active|coming up)",
    }

    @action(
        (
            "[<set>] <a> [{name}] <timer> [on|set|going|running] [for|of|to|in|at] {duration} [from now] "
            "[<called> {name}]"
        ),
        "<timer> {duration} {name}",
        "[<set>] <a> {duration} [{name}] <timer> [on|going|running|started|set] [<called> {name}]",
        "[<set>] <a> <timer> <called> {name} [for|of|to] {duration}",
        "<set> <a> <timer> (for|of) {duration} to {name}",
        "<set> <a> [{name}] <timer> [<called> {name}]",
        "<set> (one|another [one]) [<called> {name}] [for] {duration} [<called> {name}]",
        "<set> {duration} on (a <timer>|the clock) [<called> {name}]",
        "(time [me]|count down|countdown) [for|from] {duration} [<called> {name}]",
        "time <the> {name} [for] {duration}",
        "(let me know|tell me|alert me|ping me|notify me|ring [me]|beep|buzz me) (in|after) {duration}",
        "(let me know|tell me|alert me) (when|once) {duration} (is up|are up|(has|have) (passed|gone by))",
        "(set|start) {duration} [for <the> {name}]",
        "(put|stick|pop) {duration} on for <the> {name}",
        "(give|time) me {duration} [on the (clock|timer)] [<called> {name}]",
        "<set> <a> <alarm> for {duration}",
        "<set> <a> {duration} <alarm>",
    )
    def set_timer(self, duration: Duration, name: Name = "") -> Outcome:
        """Start a countdown timer."""
        is_definite = name and re.search(rf"(?i)\b(?:the|my) {re.escape(name)} timer", self.world.request)
        named = Target("timer", name.lower()).matches(self.world) if is_definite else []
        return self._start(named[0] if len(named) == 1 else Entry("timer", name), duration)

    @action("<set> <a> [{name}] <timer> for {duration} [<called> {name}]")
    def set_timer_in_minutes(self, duration: Length, name: Name = "") -> Outcome:
        return self.set_timer(duration, name)

    @action(
        "[<set>] <a> <alarm> [set] [for|to|to go off|to ring|to wake me [up]] {when} [<called> {name}]",
        "<set> <a> {name} <alarm> [for|to] {when}",
        "[<set>] <a> {when} <alarm> [<called> {name}]",
        "<set> <a> <alarm> <called> {name} [for] {when}",
        "<set> <a> <alarm> [for] {when} to {name}",
        "<set> <a> <alarm>",
        "set (one|another [one]) [for] {when}",
    )
    def set_alarm(self, when: When, name: Name = "") -> Outcome:
        """Set an alarm for a time of day."""
        return self._alarm(when, name, waking=bool(when.day or when.recurrence))

    @action(
        (
            "(wake (me|us) [up]|get (me|us) up|i (need|have|want|must) [to] (wake up|get up|be up|be "
            "awake)) [for] {when}"
        ),
        "(make sure|see) i (am up|am awake|wake up|get up) {when}",
        "(do not let me sleep (past|later than)|let me sleep (until|till)) {when}",
        "wake me [up]",
    )
    def set_waking_alarm(self, when: When) -> Outcome:
        return self._alarm(when, "", waking=True)

    @action(
        "{when} wake me [up] {then}",
        "<set> <a> {when} <alarm> [for|to] {then}",
        "<set> <a> <alarm> [for] {when} for {then}",
    )
    def set_alarm_in_parts(self, when: When, then: When) -> Outcome:
        if not when.complements(then):
            raise Refusal(
                "I didn't follow when that is, so nothing was set. Give one time, such as 7 AM tomorrow."
            )
        return self._alarm(when.joined(then), "", waking=True)

    @action("{reminder}")
    def remind(self, reminder: Request = _NO_REMINDER) -> Outcome:
        if unread := reminder.unread_time:
            raise Refusal(
                f"I can't set one with “{unread}”. Name a real date or time, or a repeat without an end."
            )
        if (when := reminder.when) and (reminder.task or when.times or when.day or when.delay_s or when.part):
            return self._schedule(self._replaced(Entry("reminder", reminder.task)), when)
        question = "When should I remind you?" if reminder.task else "What should I remind you of, and when?"
        return Answer(question, asks="reminder")

    @action()
    def set_reminder(self, when: When, task: Task = "") -> Outcome:
        """Remind the user of something later."""
        return self.remind(Reminder(when, task))

    @action(
        "<show> {target} [list]",
        (
            "(what|which|how many) {target} (do (i|we) have|have (i|we) (got|set)|did i set|are there|are"
            "|is) [<on>]"
        ),
        "(do i have|have i got|have i set|did i set|are there|is there) [a|an] {target} [<on>]",
        "(when is|what time is|how is|how are|check on|what is the status of|is|what about|how about) "
        "{target}"
        " [<on>|set for|set to|doing|at|still running|still going|still there|done|ready|up|due] [yet]",
        "(when|what time) (does|will|is) {target} [going to] (go off|ring|end|finish|be done|be up)",
        (
            "<long> [<left>] (on|in|for|of|until|till|before) {target} [goes off|rings|ends|is done|is up"
            "|finishes|is ready|<left>]"
        ),
        "<long> (does|has|is) {target} (have|got) [left|to go]",
        "what is left on {target}",
        "(what time|when|what|which day|what day) is {target} (set|due) [for|to]",
        "(what|which) day is {target} [on]",
        "when {target} (will|is going to) (go off|ring|end|finish|be done)",
    )
    def list_timers(self, target: AskedAbout = _ANY) -> Outcome:
        """Say which timers, alarms or reminders are set, and how long is left."""
        if not (found := target.matches(self.world) or target.matches(self.world, loosely=True)):
            others = Target(target.kind).matches(self.world)
            return Answer(target.say_none(self.world), mentions=tuple(others))
        asks_when = re.search(r"(?i)\b(?:when|what time)\b", self.world.request)
        lines = [sentence(self._status(entry, with_end=bool(asks_when))) for entry in found[:_MAX_READ_OUT]]
        count = f"You have {counted(len(found), target.kind)}." if found[1:] and target.kind else ""
        return Answer(" ".join([count, *lines]).strip(), mentions=tuple(found))

    @action("<long> <left>", "how much longer")
    def tell_time_left(self, target: Entries = _ANY_TIMER) -> Outcome:
        return self.list_timers(target)

    @action(
        "(add|put|tack|stick) [on] {duration} (to|on|onto) {target}",
        "(extend|increase|lengthen|delay|postpone|push back|bump up) {target} [by|for|with] {duration}",
        "(push|move|put) {target} back [by] {duration}",
        "give {target} {duration}",
        "(give (me|us)|i need|bung|throw) {duration} (on|for) {target}",
        "(make|move|set) {target} {duration} (longer|later)",
    )
    def extend_timer(self, duration: Extension, target: Extended = _ANY_TIMER) -> Outcome:
        """Add time to a timer, or put off an alarm or reminder."""
        return self._shift(self._in_focus(target), duration)

    @action("add [on] {duration}", "(stick|put|tack|throw|add) {duration} on")
    def add_time_to_timer(self, duration: Duration) -> Outcome:
        return self.extend_timer(duration) if self.world.store.entries("timer") else self.set_timer(duration)

    @action(
        "(take|remove|subtract|knock|cut) {duration} (off|from|off of) {target}",
        "(take|knock) {duration} off",
        "(shorten|reduce|decrease|cut) {target} by {duration}",
        "(make|move) {target} {duration} (shorter|earlier)",
        "(bring|move) {target} (forward|earlier) [by] {duration}",
    )
    def shorten(self, duration: Duration, target: Entries = _ANY_TIMER) -> Outcome:
        return self._shift(self._in_focus(target), -duration)

    @action(
        (
            "(change|move|reschedule|switch|push|shift|reset|update|bring|put) {target} "
            "[back|forward|up|earlier|later] (to|for|until) {to}"
        ),
        "make {target} [for|at] {to}",
        "set {target} (to|for) {to} instead",
        "set {target} to {to}",
    )
    def reschedule(self, target: Moved, to: NewTime) -> Outcome:
        """Give a timer a new length, or an alarm or reminder a new time."""
        if not target.which and target.kind and not target.matches(self.world):  # "set the alarm to 7"
            return self._set_new(target, to)
        old, now = self._one(target, partial(self.reschedule, to=to)), self.world.now()
        if old.kind == "timer":
            if not (length_s := revise_duration(Span(to, to, self.world), old.length_s)):
                raise Refusal("A timer runs for a length of time. Say how long, or set an alarm.")
            return self._start(old, length_s)
        if not (new := read_moment(to, now.date()) or read_moment(f"in {to}", now.date())):
            raise Refusal("To what time?", asks="to")
        new = in_month_of(due(old).date(), new, to)
        is_for_one_day = new.day and new.times and old.recurrence and old.recurrence.weekdays[1:]
        day = target.day(self.world) or (new.day if is_for_one_day else None)
        was = (occurrence_on(old, day, now) if day else None) or due(old).astimezone(now.tzinfo)
        rule = None if day else old.recurrence
        when = Moment(day=None if rule else was.date(), recurrence=rule, times=(was.time(),)).revised(new)
        if not (day and old.recurrence):
            return self._schedule(old, when)
        moved, rest = self._scheduled(replace(old, id=0), when), without_ring_on(old, day, now)
        said = (
            f"Your {title(old)} rings at {say_moment(due(moved), now)}, just this once. The other days stay "
            "as they were."
        )
        return Answer(said, self.world.store.adding(moved, rest, replacing=[old]))

    @action(
        "(restart|reset) {target}",
        "start {target} (again|over)",
        "(restart|start) {target} [again] from (the (beginning|start|top)|scratch)",
    )
    def restart(self, target: Entries) -> Outcome:
        if (old := self._one(target, self.restart)).kind != "timer":
            raise Refusal(f"Tell me its new time, as in: move the {old.kind} to 8.")
        if old.paused_at and not re.search(r"(?i)\b(?:reset|over|beginning|scratch)\b", self.world.request):
            return self.resume_timer(target)
        return self._start(old, old.length_s)

    @action(
        "(pause|hold|freeze|suspend) {target} [a (minute|moment|second|sec)]", "put {target} on (hold|pause)"
    )
    def pause_timer(self, target: Entries = _ANY_TIMER) -> Outcome:
        """Pause a timer."""
        now, timers = self.world.now(), self._timers(target, self.pause_timer, paused=False)
        paused = [replace(each, paused_at=now) for each in timers]
        said = [f"Paused your {title(each)}, with {self._left(each)} left." for each in paused]
        return Answer(" ".join(said), self.world.store.adding(*paused, replacing=timers))

    @action(
        "(resume|unpause|un pause|continue|carry on with) {target}",
        "(start|get|set) {target} (going|running|back up) [again]",
        "(start|restart) {target} [again] from where it (was|left off|stopped)",
    )
    def resume_timer(self, target: Entries = _ANY_TIMER) -> Outcome:
        """Resume a paused timer."""
        now, timers = self.world.now(), self._timers(target, self.resume_timer, paused=True)
        resumed = [replace(each, due=after(now, left_s(each, now)), paused_at=None) for each in timers]
        said = [f"Resumed your {title(each)}, with {self._left(each)} left." for each in resumed]
        return Answer(" ".join(said), self.world.store.adding(*resumed, replacing=timers))

    @action("{target}")
    def carry_on(self, target: Resuming) -> Outcome:
        return self.resume_timer(target)

    @action("(rename|name|call|label) {target} [to|as] [the] {name} [timer|alarm]")
    def rename(self, target: Entries, name: Name) -> Outcome:
        old = self._one(target, partial(self.rename, name=name))
        new = replace(old, text=linked(name) if old.kind == "reminder" else name)
        return Answer(f"It is now your {title(new)}.", self.world.store.adding(new, replacing=[old]))

    @action(
        "<cancel> {target}",
        "(turn|switch|shut|take) {target} off",
        (
            "(i do not (need|want)|i no longer need|i am done with|no need for|i will not "
            "(need|be needing)) {target}"
        ),
    )
    def cancel_timer(self, target: Entries) -> Outcome:
        """Cancel a timer, alarm or reminder."""
        world, rung = self.world, ringing(self.world)
        is_rung = rung and target.kind in (None, rung.kind) and not target.is_all
        if rung and is_rung and (target.which in ("it", "that") or describes(world, target.which, rung)):
            return Answer(sentence(f"{title(rung)} stopped"), lambda: setattr(world, "rung", None))
        entries = target.select(world, self.cancel_timer)
        if re.search(r"\b(?:next|this) (?:week|month)\b", target.which) and any(
            each.recurrence for each in entries
        ):
            raise Refusal("I can skip only one day at a time. Name the day.")
        return self._cancel(entries, target.day(world))

    @action("[<wish>] skip {target} [{when}]")
    def skip_once(self, target: Entries, when: When = _ANY_TIME) -> Outcome:
        entry = self._one(target, partial(self.skip_once, when=when))
        return self._cancel(
            [entry],
            when.day or target.day(self.world) or due(entry).astimezone(self.world.now().tzinfo).date(),
        )

    @action("do not wake me [up] {when}", "no <alarm> [for] {when}")
    def sleep_in(self, when: When) -> Outcome:
        return self.cancel_timer(
            Target("alarm", when.day.isoformat().replace("-", " - ") if when.day else "tomorrow")
        )

    @action(
        "snooze [it|that|<the> (alarm|timer|reminder)] [[for] {duration}]", "remind me again in {duration}"
    )
    def snooze(self, duration: Duration = SNOOZE_S) -> Outcome:
        if not (rung := snoozable(self.world)):
            raise Refusal("Nothing has just rung, so there is nothing to snooze.")
        duration = min(duration, MAX_TIMER_S)
        return Answer(f"Snoozed for {say_duration(duration)}.", snoozing(self.world, rung, duration))

    def _one(self, target: Target, then: Callable[[Target], Outcome]) -> Entry:
        return replace(target, is_all=False).select(self.world, then)[0]

    def _in_focus(self, target: Target) -> Entry:
        """Returns the one entry, where "the timer" is the one that was just spoken of."""
        focus = [] if target.which else replace(target, which="that").matches(self.world)
        return focus[0] if len(focus) == 1 else replace(target, is_all=False).select(self.world)[0]

    def _timers(self, target: Target, then: Callable[[Target], Outcome], *, paused: bool) -> list[Entry]:
        """Returns the timers that are meant, of those that are paused, or that are running."""
        target = replace(target, kind=target.kind or "timer")
        if target.kind != "timer":
            raise Refusal(f"Only a timer can be paused. You can skip the {target.kind} once, or cancel it.")
        fitting = [each for each in target.matches(self.world) if bool(each.paused_at) == paused]
        if len(fitting) == 1 or (fitting and target.is_all):
            return fitting
        chosen = target.select(self.world, then)
        if not fitting:
            raise Refusal(
                f"Your {title(chosen[0])} is {'not' if paused else 'already'} paused.", mentions=tuple(chosen)
            )
        return chosen

    def _set_new(self, target: Target, to: str) -> Outcome:
        length_s, when = (
            revise_duration(Span(to, to, self.world), 0),
            read_moment(to, self.world.now().date()),
        )
        if target.kind == "timer" and length_s:
            offer = partial(self.set_timer, length_s)
        elif target.kind == "alarm" and when:
            offer = partial(self.set_alarm, when)
        else:
            raise Refusal(target.say_none(self.world))
        raise Refusal(f"{target.say_none(self.world)} Shall I set one?", offer=offer)

    def _start(self, timer: Entry, length_s: float) -> Outcome:
        if not 1 <= length_s <= MAX_TIMER_S:
            raise Refusal(
                f"A timer can run for 1 second to {say_duration(MAX_TIMER_S)}. Choose another length."
            )
        new = replace(timer, due=after(self.world.now(), length_s), length_s=length_s, paused_at=None)
        said = sentence(f"{timer.text} timer set for {say_duration(length_s)}".strip())
        return Answer(said, self.world.store.adding(new, replacing=[timer] if timer.id else []))

    def _alarm(self, when: Moment, name: str, *, waking: bool) -> Outcome:
        if (
            not when.times
            and when.delay_s is None
            and not (when.recurrence and when.recurrence.is_within_a_day)
        ):
            return Answer("For what time?", asks="when")
        return self._schedule(self._replaced(Entry("alarm", name)), when, waking=waking)

    def _replaced(self, new: Entry) -> Entry:
        """Returns the one entry that a request with "instead" is to replace, or else the new one."""
        if not re.search(r"(?i) instead\W*$", self.world.request):
            return new
        new = replace(new, text=re.sub(r"(?i),? instead$", "", new.text))
        same = [
            each for each in self.world.store.entries(new.kind) if keywords(new.text) <= keywords(each.text)
        ]
        return same[0] if len(same) == 1 else new

    def _with_part_of_day(self, when: Moment) -> Moment:
        """Settles AM or PM by the request's other words, such as "breakfast"."""
        said = self.world.said
        parts = [part for part, words in _PARTS_OF_DAY.items() if re.search(words, said)]
        return replace(when, part=parts[0]) if when.times[1:] and not when.part and len(parts) == 1 else when

    def _scheduled(self, entry: Entry, when: Moment, *, waking: bool = False) -> Entry:
        entry = self._with_part_of_day(when).schedule(entry, now := self.world.now(), waking=waking)
        if left_s(entry, now) <= 0:
            raise Refusal(sentence(f"{say_moment(due(entry), now)} has passed. Choose a later time"))
        return entry

    def _schedule(self, old: Entry, when: Moment, *, waking: bool = False) -> Outcome:
        entry, now = self._scheduled(old, when, waking=waking), self.world.now()
        said = say_moment(due(entry), now, entry.recurrence) + " your time" * bool(when.zone)
        if when.day and entry.recurrence and entry.recurrence.weekdays[1:]:
            said += f", starting {say_day(due(entry).date(), now.date())}" + "," * (entry.kind != "alarm")
        if entry.kind == "alarm":
            text = sentence(f"{title(entry)} set for {said}")
            if now.hour < 4 and said.endswith("tomorrow"):  # whoever is still up may mean this morning
                text += f" That is in {round(left_s(entry, now) / 3600)} hours."
        else:
            at = f"in {say_duration(when.delay_s)}" if when.delay_s else f"at {said}"
            text = sentence(f"I'll remind you {at} {in_second_person(entry.text)}".strip())
        return Answer(text, self.world.store.adding(entry, replacing=[old] if old.id else []))

    def _cancel(self, entries: list[Entry], day: date | None) -> Outcome:
        """Cancels the entries, except that on a named day one that repeats is only skipped."""
        now = self.world.now()
        kept = [without_ring_on(each, day, now) for each in entries if day and each.recurrence]
        gone = [each for each in entries if not (day and each.recurrence)]
        names = (
            listed([f"your {full_title(each, now)}" for each in gone])
            if len(gone) <= 3
            else counted(len(gone), gone[0].kind)
        )
        said = [f"Cancelled {names}."] * bool(gone)
        said += [
            f"Skipped {say_day(day, now.date())}. Your {title(each)} next rings at "
            f"{say_moment(due(each), now)}."
            for each in kept
            if day
        ]
        return Answer(" ".join(said), self.world.store.adding(*kept, replacing=entries))

    def _shift(self, entry: Entry, seconds: float) -> Outcome:
        left = left_s(entry, self.world.now())
        if not 0 < left + seconds <= MAX_TIMER_S + left * (entry.kind != "timer"):
            raise Refusal(
                f"That would leave too {'little' if seconds < 0 else 'much'} time, so nothing was changed."
            )
        moved = replace(entry, due=after(due(entry), seconds).astimezone(due(entry).tzinfo))
        change = f"{'Took off' if seconds < 0 else 'Added'} {say_duration(abs(seconds))}."
        return Answer(
            f"{change} {sentence(self._status(moved))}", self.world.store.adding(moved, replacing=[entry])
        )

    def _status(self, entry: Entry, *, with_end: bool = False) -> str:
        if entry.kind != "timer":
            return (
                f"your {title(entry)} is set for {say_moment(due(entry), self.world.now(), entry.recurrence)}"
            )
        if entry.paused_at:
            return f"your {title(entry)} is paused, with {self._left(entry)} left"
        end = f", and rings at {say_moment(due(entry), self.world.now())}" * with_end
        return f"your {title(entry)} has {self._left(entry)} left{end}"

    def _left(self, timer: Entry) -> str:
        left = max(0, left_s(timer, self.world.now()))
        return say_duration(left if left < 600 else round(left / 60) * 60)
