"""Timers, alarms and reminders."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar

from voicedesk.skills.builtin.timer_lookup import find_entries, find_entry, full_title, matching_entries
from voicedesk.skills.builtin.timer_slots import (
    QUESTION_WORDS,
    AnyKind,
    Day,
    Duration,
    JustSet,
    Minutes,
    Name,
    Task,
    Which,
    read_running_timer,
)
from voicedesk.skills.schedule import after, due, left_s, next_after, ringing, snoozable, title
from voicedesk.skills.skill import Answer, Outcome, Skill, Slot, action, free_text
from voicedesk.skills.slots.durations import say_duration
from voicedesk.skills.slots.moments import MARKED_MOMENT, MOMENT, Moment, read_moment, say_moment
from voicedesk.skills.store import RINGING, Entry, Kind
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import counted, in_second_person, sentence

MAX_TIMER_S = 30 * 86_400
_SNOOZE_S = 600
_PLURALS = {f"{kind}s": kind for kind in RINGING}


class Timers(Skill):
    name = "timers"
    rules: ClassVar = {
        "set": "([<wish>] (set|set up|start|create|make|add|put on|put|begin|run|schedule|do|get|stick|pop"
        "|kick off|program) [me|up|on]|<give>)",
        "a": "[a|an|another|the|my|a new]",
        "timer": "(timer|countdown|count down|countdown timer)",
        "alarm": "(alarm|alarm clock|wake up call|wake up alarm)",
        "called": "(called|named|titled|labeled|labelled|for|for the|for my|and (call|name) it|(call|name)"
        " it)",
        "it": "([<the>] [{which}] {kind} [(for|called|named|at|about|to) [<the>] {which}])",
        "cancel": "[<wish>] (<delete>|stop|turn off|switch off|shut off|disable|end|kill|dismiss|silence"
        "|never mind|nevermind|abort|call off|deactivate|unset|scratch)",
        "remind": "((remind|nudge|ping|alert|prompt) (me|us)|do not let me forget|make sure i"
        " (remember|do not forget)|[<set>|send me|leave me] <a> reminder [for me]|i (need|want"
        "|would like) to be"
        " reminded)",
        "left": "(left|remaining|to go|is left|is there left|is remaining|remains|do i have left|have i got"
        " left"
        "|are left|do i have|is still left|is there|have (i|we) got|do we have [left])",
        "long": "(how (long|much [more] time|much longer|much|many (minutes|seconds))|[what is the] time)",
    }

    @action(
        "[<set>] <a> [{name}] <timer> [on|set|going|running] [for|of|to|in|at] {duration} [from now]"
        " [<called> {name}]",
        "[<set>] <a> {duration} [{name}] <timer> [on|going|running|started|set] [<called> {name}]",
        "[<set>] <a> <timer> <called> {name} [for|of|to] {duration}",
        "<set> <a> <timer> (for|of) {duration} to {name}",
        "<set> {duration} on (a <timer>|the clock) [<called> {name}]",
        "(time [me]|count down|countdown) [for|from] {duration} [<called> {name}]",
        "time <the> {name} [for] {duration}",
        "(let me know|tell me|alert me|ping me|notify me|ring [me]|beep|buzz me|give (me"
        "|us) a (shout|nudge|buzz))"
        " (in|after) {duration}",
        "(let me know|tell me|alert me) when {duration} (is up|are up|(has|have) (passed|gone by))",
        "<set> <a> [{name}] <timer> (that|which|to) (goes off|go off|rings|ring|ends|lasts|last|runs|run"
        "|going) [in|for|after] {duration}",
        "[<set>] <a> <timer> <called> {name} [and] (set|make) it [for|to] {duration}",
        "{duration} on the clock",
        "[<set>] {duration} <called> {name} on the <timer>",
        "(set|start) {duration} [for <the> {name}]",
        "(put|stick|pop) {duration} on for <the> {name}",
        "(call|tell|warn) me [back] (in|after) {duration}",
        "(let me know|tell me|alert me) (when|once) it (is|has) been {duration}",
        "(start|begin) (counting down|timing) [from] {duration}",
        "for <the> {name} <set> <a> <timer> [for] {duration}",
        "for <the> {name} <set> <a> {duration} <timer>",
        "(count|keep track of) {duration}",
        "(give|time) me {duration}",
        "[<wish>] time (something|this|it|that|us) for {duration}",
        "(<give>|<set>) {duration} on the <timer> <called> {name}",
        "(shout|yell|holler|chime|go off|sound an alarm|make a noise) [at me] (in|after) {duration}",
        "(ping|buzz|beep|nudge|notify|warn) me (when|once) {duration} (is up|are up|(has|have) (passed"
        "|gone by))",
        "(let me know|tell me|alert me) once {duration} (is up|are up|(has|have) (passed|gone by))",
        "<set> <a> <timer> and (set|make) it [for|to] {duration}",
        "[<the>] {name} (needs|need|takes|take) {duration} <so> (<set> <a> <timer>|time (it|them|that))",
        "{duration} [<called> {name}] <so> <set> <a> <timer>",
        "i (want|need) to be told in {duration}",
    )
    def set_timer(self, duration: Duration, name: Name = "") -> Outcome:
        """Start a countdown timer."""
        if not 1 <= duration <= MAX_TIMER_S:
            return f"A timer can run for 1 second to {say_duration(MAX_TIMER_S)}. Choose another length."
        entry = Entry("timer", name, due=after(self.world.now(), duration), length_s=duration)
        said = sentence(f"{name} timer set for {say_duration(duration)}".strip())
        return Answer(said, partial(self.world.store.add, entry))

    @action("<set> <a> <timer> for {minutes}")
    def set_minutes(self, minutes: Minutes) -> Outcome:
        return self.set_timer(minutes)

    @action("<set> <a> [{name}] <timer> [<called> {name}]", "[a|new] timer", fallback=True)
    def ask_length(self, name: Name = "") -> Outcome:
        return Answer("For how long?", leads_to=f"set a {name} timer for")

    @action("make <the> {kind} {when}")
    def make_it(self, kind: AnyKind, when: Annotated[Moment, MOMENT]) -> Outcome:
        return self.reschedule(kind, when)

    @action("do not wake me [up] {day}", "(no|i do not (need|want) (an|the|my)) <alarm> [for] {day}")
    def lie_in(self, day: Day) -> Outcome:
        return self.cancel_timer("alarm", day)

    @action(
        "[<set>] <a> [{name}] <alarm> [set] [for|to|to go off|to ring|to wake me [up]] {when}"
        " [<called> {name}]",
        "[<set>] <a> {when} <alarm> [<called> {name}]",
        "<set> <a> <alarm> <called> {name} [for] {when}",
        "<set> <a> <alarm> [for] {when} to {name}",
        "[for] {when} <set> <a> <alarm>",
        "<set> <a> <alarm> (that|which) (goes off|rings) {when}",
        "(make sure|have) <the> <alarm> (goes off|go off|rings|ring|is set) [for] {when}",
    )
    def set_alarm(self, when: Annotated[Moment, MOMENT], name: Name = "") -> Outcome:
        """Set an alarm for a time of day."""
        return self._alarm(when, name, waking=bool(when.day or when.weekdays))

    @action(
        "(wake me [up]|get me up|i (need|have|want) to (wake up|get up|be up|be awake)) [for] {when}",
        "{when} wake me [up] [{then}]",
        "(make sure|see) i (am up|am awake|wake up|get up) {when}",
        "i (need|want|would like) to be woken [up] {when}",
        "[for] {when} <set> <a> <alarm> [for] {then}",
        "<set> <a> <alarm> [for] {when} for {then}",
        "<set> <a> {when} <alarm> [for|to] {then}",
        "i (need|want) waking [up] {when}",
        "(get me out of bed|rouse me|wake us [up]|get us up) {when}",
        "i (must|should|got to) (wake up|get up|be up|be awake) {when}",
        "(do not let me sleep (past|later than)|let me sleep (until|till)) {when}",
    )
    def wake(self, when: Annotated[Moment, MOMENT], then: Annotated[Moment | None, MOMENT] = None) -> Outcome:
        return self._alarm(when.joined(then or when), "", waking=True)

    @action("<set> <a> <alarm> for {duration}", "<set> <a> {duration} <alarm>")
    def set_alarm_after(self, duration: Duration) -> Outcome:
        return self.set_timer(duration)

    @action("<set> <a> <alarm>", "wake me [up]")
    def ask_time(self) -> Outcome:
        return Answer("For what time?", leads_to="set an alarm for")

    @action(
        "<remind> [for] {when} [for] {task}",
        "<remind> [for] {task} [for] {when}",
        "{when} <remind> {task}",
        "<remind> [for] {when}",
    )
    def set_reminder(self, when: Annotated[Moment, MARKED_MOMENT], task: Task = "") -> Outcome:
        """Remind the user of something later."""
        return self._schedule(Entry("reminder", task), when, waking=False)

    @action("<remind> [for] {day} {task} {time}", "{day} <remind> {task} {time}")
    def remind_around(
        self, day: Annotated[Moment, MARKED_MOMENT], task: Task, time: Annotated[Moment, MARKED_MOMENT]
    ) -> Outcome:
        return self.set_reminder(day.joined(time), task)

    @action("<remind> to {deed} {when}", "(remember|do not forget) to {deed} [{when}]", "<remind> to {deed}")
    def remind_to(
        self,
        deed: Annotated[str, free_text("What to do")],
        when: Annotated[Moment | None, MARKED_MOMENT] = None,
    ) -> Outcome:
        if when:
            return self.set_reminder(when, f"to {deed}")
        return Answer("When should I remind you?", leads_to=f"remind me to {deed}")

    @action(
        "(i|we) (have|have got|need|must) [to] {deed} {when} <so> remind me [of it|about it|then]",
        "(tell|nag) me to {deed} {when}",
        "{when} (tell|nag) me to {deed}",
        "(tell|nag) me {when} to {deed}",
    )
    def tell_to(
        self,
        deed: Annotated[str, free_text("What to do", unless=r"^to\b")],
        when: Annotated[Moment, MARKED_MOMENT],
    ) -> Outcome:
        return self.set_reminder(when, f"{'about' if re.match('(an?|my|the) ', deed) else 'to'} {deed}")

    @action("<set> <a> reminder", "remind me [later]", "remind me (about|that) {matter}", fallback=True)
    def ask_reminder(
        self, matter: Annotated[str, free_text("About what", 8, unless=QUESTION_WORDS)] = ""
    ) -> Outcome:
        if matter:
            return Answer("When should I remind you?", leads_to=f"remind me about {matter}")
        return Answer("What should I remind you of, and when?", leads_to="remind me")

    @action(
        "<show> [all] [of] [<the>] [active|current|running|upcoming] {kind} [for today|for tomorrow|list]",
        "(what|which|how many) {kind} (do i have|have i got|have i set|did i set|are there|are|is)"
        " [set|running|on|going|active|coming up] [for] [today|tomorrow] [morning]",
        "(do i have|have i got|have i set|did i set|are there|is there) (any|a|an) [active] {kind}"
        " [set|running|on|going|active|coming up] [for] [today|tomorrow]",
        "[any|my] {kind} [status|running|set]",
        "(<show>|when is|what time is|how is|check on|what is the status of|is) <the> [next] [{which}] {kind}"
        " [(for|about|to) {which}] [set|set for|set to|doing|at|on|still running|still going|running|done|up"
        "|due] [yet]",
        "(when|what time) (does|will|is) <it> [going to] (go off|ring|end|finish|be done|be up)",
        "<long> [<left>] (on|in|for|of|until|till|before) <it> [goes off|rings|ends|is done|is up|finishes]",
        "<long> (does|has) <it> (have|got) [left|to go]",
        "what is left on <it>",
        "what (are|is) <the> {kind} set (for|to)",
        "what (did i|have i) (ask|asked) you to {kind}",
        "<long> [<left>] (on|in) <it> <left>",
        "(how is|what is happening with) <it> [coming] [along]",
        "is <it> (almost|nearly) (done|up|finished|over)",
        "[what is the] (status|update) (of|on) <it>",
        "where is <it> at",
        "<long> (will|does) <it> (run|need|take)",
        "<it> <long> <left>",
        "(what|which) {kind} (are|is) (scheduled|pending|due) [for] [today|tomorrow]",
        "<show> (what|which) {kind} (i have|are) [set|running]",
        "(have i|did i) set <it>",
        "{kind} (time left|remaining|check)",
        "<long> <left> <it>",
        "how is <it> (looking|getting on|going)",
        "has <it> (gone off|finished|rung|ended|run out)",
        "(when|what time) (have i|did i) set <it> [for|to]",
        "what is <it> (set (for|to)|on|down to|saying)",
        "what does <it> say",
        "where are we (on|with|at with) <it>",
        "what {kind} (have|do) we (got|have) [set|running|going|on]",
        "when (is|was) <it> (supposed|meant|set|due) to (go off|ring|end)",
        "(what time|when) <it> (is set for|goes off|rings)",
        "<long> <it> (has|has got|have) [left|to go]",
    )
    def list_timers(self, kind: AnyKind, which: Which = "") -> Outcome:
        """Say which timers, alarms or reminders are set, and how long is left."""
        found = find_entries(self.world, kind, which)
        lines = [sentence(self._status(entry)) for entry in found[:10]]
        return " ".join([f"You have {counted(len(found), kind)}."] * (len(found) > 1) + lines)

    @action(
        "(when|what time) (am i (being woken|getting|waking) up|are you (waking|going to wake) me [up])"
        " [tomorrow]"
    )
    def list_alarms(self) -> Outcome:
        return self.list_timers("alarm")

    @action(
        "what (do i need to be reminded|(are you|were you) (reminding|(going|supposed) to remind) me)"
        " (of|about) [today|later]"
    )
    def list_reminders(self) -> Outcome:
        return self.list_timers("reminder")

    @action(
        "<long> <left>",
        "how much longer",
        "<long> [<left>] (on|for|until|till|before) <the> {running} [is|are] [done|ready|up]",
        "(is|are) <the> {running} (done|ready)",
        "when (is|are|will) <the> {running} [be] (done|ready)",
        "<long> (does|do) <the> {running} (have|need) [left]",
        "<long> (has|have) <the> {running} [got] [left|to go]",
    )
    def time_left(self, running: Annotated[str, Slot("A timer", read_running_timer)] = "") -> Outcome:
        return self.list_timers("timer", running)

    @action(
        "(add|put) {duration} (to|on|onto) <it>",
        "(extend|increase|lengthen|prolong|delay|postpone|push back) <it> (by|for|with) {duration}",
        "(push|move) <it> back [by] {duration}",
        "give <it> {duration}",
        "{duration} (on|to) <it>",
        "(add|extend it by) {duration} [to it]",
        "make <it> {duration} (longer|later)",
        "give <the> {which} {duration}",
        "(tack|stick|throw) [on] {duration} (on|onto|to) <it>",
        "(i need|give me|add on) {duration} (on|for|to) <it>",
        "(bump|top) up <it> by {duration}",
        "(extend|bump) <it> [up] [by] {duration}",
        "(move|set|make) <it> {duration} later",
        "(stick|put|tack|throw|add) {duration} on [it]",
    )
    def extend_timer(self, duration: Duration, kind: AnyKind = "timer", which: Which = "") -> Outcome:
        """Add time to a timer, or put off an alarm or reminder."""
        if kind == "timer" and not which and not self.world.store.entries(kind):
            return self.set_timer(duration)
        return self._move(find_entry(self.world, kind, which), duration)

    @action("(add|put) {minutes} [more] (to|on|onto) <it>", "(extend|bump|increase) <it> [up] by {minutes}")
    def add_minutes(self, minutes: Minutes, kind: AnyKind, which: Which = "") -> Outcome:
        return self.extend_timer(minutes, kind, which)

    @action(
        "(take|remove|subtract|knock|cut) {duration} (off|from|off of) <it>",
        "(shorten|reduce|decrease|cut) <it> by {duration}",
        "make <it> {duration} (shorter|earlier)",
        "move <it> {duration} earlier",
    )
    def shorten(self, duration: Duration, kind: AnyKind, which: Which = "") -> Outcome:
        return self._move(find_entry(self.world, kind, which), -duration)

    @action("(restart|reset) <it>", "(change|reset|make) <it> [to] {duration}")
    def restart(self, kind: AnyKind, which: Which = "", duration: Duration = 0) -> Outcome:
        old = find_entry(self.world, kind, which)
        if kind != "timer":
            return f"Tell me its new time, as in: move the {kind} to 8."
        return self._replacing(old, self.set_timer(duration or old.length_s, old.text))

    @action(
        "(change|move|reschedule|switch) <it> (to|for) {when}",
        "(push|shift|reset|update|make) <it> [back|forward] (to|for) {when}",
        "make <it> {when} instead",
        "(bring|move|put) <it> (forward|back|up|earlier|later) to {when}",
        "(change|move|switch) <the> {kind} from {which} to {when}",
    )
    def reschedule(self, kind: AnyKind, when: Annotated[Moment, MOMENT], which: Which = "") -> Outcome:
        old = find_entry(self.world, kind, which)
        was = due(old).astimezone(self.world.now().tzinfo)
        times = when.times[was.hour >= 12 :][:1] if len(when.times) > 1 and not when.part else when.times
        day = when.day or (None if old.weekdays or when.weekdays else was.date())
        kept = replace(when, times=times or (was.time(),), day=day, weekdays=when.weekdays or old.weekdays)
        new = Entry("alarm" if kind == "timer" else kind, old.text)
        return self._replacing(old, self._schedule(new, kept, waking=False))

    @action("(rename|name|call|label) <it> [to|as] {name}")
    def rename(self, kind: AnyKind, name: Name, which: Which = "") -> Outcome:
        return self.name_it(find_entry(self.world, kind, which), name)

    @action(
        "<cancel> (all [of] [<the>]|every|whatever|any|both [of] [<the>]) {kind} [[are|is] (running"
        "|set|going)]",
        "<cancel> [<the>] {kinds}",
        "<cancel> <the> {kind} for (all|both) [of them]",
    )
    def cancel_all(
        self,
        kind: AnyKind = "timer",
        kinds: Annotated[Kind | None, Slot("Several", lambda span: _PLURALS.get(span.said))] = None,
    ) -> Outcome:
        found = find_entries(self.world, kinds or kind, "")
        said = f"Cancelled {counted(len(found), kinds or kind)}."
        return Answer(said, partial(self.world.store.remove, *found))

    @action(
        "<cancel> <it>",
        "(turn|switch|shut) <it> off",
        "i do not need <it> [anymore|any more]",
        "(i no longer need|i am done with|no need for|i do not want) <it>",
        "<cancel> <the> {kind} (i set|i made|at|on) [for] {which}",
        "<cancel> <the> {kind} i [just] (set|made|started)",
        "i do not need <it> [anymore|any more] <so> <cancel> it",
        "(take|knock) <it> off",
        "i will not (need|be needing) <it>",
        "<it> (off|can go)",
    )
    def cancel_timer(self, kind: AnyKind, which: Which = "") -> Outcome:
        """Cancel a timer, alarm or reminder."""
        if (
            (rung := ringing(self.world))
            and rung.kind == kind
            and (not which or matching_entries(self.world, [rung], plain(which)))
        ):
            return Answer(sentence(f"{title(rung)} stopped"), lambda: setattr(self.world, "rung", None))
        entry = find_entry(self.world, kind, which, f"cancel the {kind} for")
        when = read_moment(plain(which), self.world.now().date())
        return self._skip(entry) if when and when.day else self.take_back(entry)

    @action("<cancel> <the> {kind} {day}", "(turn|switch) <the> {kind} off [for] {day}")
    def cancel_on(self, kind: AnyKind, day: Day) -> Outcome:
        return self.cancel_timer(kind, day)

    @action("[<wish>] skip <it>", "[<wish>] skip <the> {kind} {which}")
    def skip(self, kind: AnyKind, which: Which = "") -> Outcome:
        return self._skip(find_entry(self.world, kind, which, f"skip the {kind} for"))

    @action("(cancel|delete|remove|undo|scrap|scratch) {entry} [one]")
    def take_back(self, entry: JustSet) -> Outcome:
        return Answer(
            f"Cancelled your {full_title(self.world, entry)}.", partial(self.world.store.remove, entry)
        )

    @action("(call|name|label) {entry} {name}")
    def name_it(self, entry: JustSet, name: Name) -> Outcome:
        entry = replace(entry, text=f"about {name}" if entry.kind == "reminder" else name)
        return Answer(f"It is now your {title(entry)}.", partial(self.world.store.update, entry))

    @action(
        "snooze [it|that|<the> (alarm|timer|reminder)] [[for] {duration}]", "remind me again in {duration}"
    )
    def snooze(self, duration: Duration = _SNOOZE_S) -> Outcome:
        if not (rung := snoozable(self.world)):
            return "Nothing has just rung, so there is nothing to snooze."
        duration = min(duration, MAX_TIMER_S)
        entry = replace(rung, due=after(self.world.now(), duration), weekdays=())
        return Answer(f"Snoozed for {say_duration(duration)}.", partial(self.world.store.add, entry))

    def _alarm(self, when: Moment, name: str, *, waking: bool) -> Outcome:
        if not when.times and when.delay_s is None:
            day = when.day.isoformat() if when.day else "every day" * bool(when.weekdays)
            return Answer("For what time?", leads_to=f"set a {name} alarm for {day} {when.part}")
        return self._schedule(Entry("alarm", name), when, waking=waking)

    def _schedule(self, entry: Entry, when: Moment, *, waking: bool) -> Outcome:
        now = self.world.now()
        entry = replace(entry, due=when.resolve(now, waking=waking), weekdays=when.weekdays)
        said = say_moment(due(entry), now, when.weekdays)
        if left_s(entry, now) <= 0:
            return sentence(f"{said} has passed. Choose a later time")
        if entry.kind == "alarm":
            text = sentence(f"{title(entry)} set for {said}")
            if now.hour < 4 and said.endswith("tomorrow"):  # whoever is still up may mean this morning
                text += f" That is in {round(left_s(entry, now) / 3600)} hours."
        else:
            at = f"in {say_duration(when.delay_s)}" if when.delay_s else f"at {said}"
            text = sentence(f"I'll remind you {at} {in_second_person(entry.text)}".strip())
        return Answer(text, partial(self.world.store.add, entry))

    def _skip(self, entry: Entry) -> Outcome:
        """Skips the next occurrence of an entry that repeats, and cancels any other."""
        if not entry.weekdays:
            return self.take_back(entry)
        now = self.world.now()
        later = next_after(entry, due(entry).astimezone(now.tzinfo))
        said = f"Skipped once. Your {title(entry)} next rings at {say_moment(due(later), now)}."
        return Answer(said, partial(self.world.store.update, later))

    def _replacing(self, old: Entry, outcome: Outcome) -> Outcome:
        if isinstance(outcome, Answer) and isinstance(adding := outcome.act, partial):
            return replace(outcome, act=partial(adding, replacing=[old]))
        return outcome

    def _move(self, entry: Entry, seconds: float) -> Outcome:
        now = self.world.now()
        if not 0 < left_s(entry, now) + seconds <= MAX_TIMER_S + left_s(entry, now) * (entry.kind != "timer"):
            return f"That would leave too {'little' if seconds < 0 else 'much'} time, so nothing was changed."
        moved = replace(entry, due=after(due(entry), seconds).astimezone(due(entry).tzinfo))
        change = f"{'Took off' if seconds < 0 else 'Added'} {say_duration(abs(seconds))}."
        return Answer(f"{change} {sentence(self._status(moved))}", partial(self.world.store.update, moved))

    def _status(self, entry: Entry) -> str:
        now = self.world.now()
        if entry.kind != "timer":
            return f"your {title(entry)} is set for {say_moment(due(entry), now, entry.weekdays)}"
        left = max(0, left_s(entry, now))
        return f"your {title(entry)} has {say_duration(left if left < 600 else round(left / 60) * 60)} left"
