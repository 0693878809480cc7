"""The timers, alarms or reminders that a request is about, and finding them by every detail given."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from voicedesk.skills.builtin.referents import REFERENCE, SEVERAL, described_in, referents
from voicedesk.skills.descriptions import full_title
from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.schedule import due, occurrence_on, ringing
from voicedesk.skills.skill import Outcome, Refusal, Slot, Span, World
from voicedesk.skills.slots.durations import read_duration
from voicedesk.skills.slots.moments import Moment, find_moments, joined_moments
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.spans import covered, find_spans
from voicedesk.skills.store import RINGING, Entry, Kind
from voicedesk.skills.understanding.mood import is_a_value
from voicedesk.skills.understanding.words import Words
from voicedesk.skills.wording import keywords, listed, resembles

_KIND = re.compile(
    r"\b(?:(?P<timer>count ?down timer|timer|count ?down)|(?P<alarm>alarm clock|(?:wake up )?alarm"
    r"|wake up call)"
    r"|(?P<reminder>reminder))(?P<plural>s)?\b"
)
_NO_DESCRIPTION = re.compile(
    r"^(?:an?|me|you|i|it|to|for|on|of|up|off|in)\b|\b(?:what|how|why|who|which|when|where|is|are|do|does|did|not|we|the"
    r"|set|start|cancel|stop|delete|remove|turn|add|timers?|alarms?|reminders?)\b"
)
_OPENS_DETAILS = re.compile(
    r"(?:for|at|on|in|from|called|named|about|to|set|i|that|which|except|but|apart|going|tomorrow|today|tonight"
    r"|this|every|\w+day|\d+)\b"
)
_EXCEPT = re.compile(r"\b(?:except(?: for)?|but|apart from|other than|besides|not)\b")
_COMMAND_WORDS = keywords(
    """
    cancel delete remove clear stop turn switch off kill end scrap drop rid disable dismiss deactivate erase
    silence take away forget ditch want longer anymore more just already currently right set made created
    started running going active pending existing current every single each both whatever thanks thank hey
    ok okay kindly called named labelled labeled ring go pause hold freeze resume continue unpause restart
    back again move change reschedule shift push make add extend put give extra another left long time
    remaining show read list check status due clock daily wake let got ahead actually oh yes sure moment
    second sec while bit altogether completely entirely nearly almost still
    """
)


@dataclass(frozen=True)
class Target:
    """What a request says of the entries that it is about."""

    kind: Kind | None = None
    which: str = ""
    """The rest of its words: a name, a length, a time or a reference."""
    is_all: bool = False
    """Whether every match is meant."""

    def day(self, world: World) -> date | None:
        """The day that it names, which for an entry that repeats means that one ring."""
        when = joined_moments([each.value for each in find_moments(Words(self.which), world.now().date())])
        return when.day if when and not when.recurrence else None

    def matches(self, world: World, *, loosely: bool = False) -> list[Entry]:
        """Returns the entries that fit every detail. With `loosely`, a name need only sound alike."""
        entries = world.store.entries(*([self.kind] if self.kind else RINGING))
        if (referred := referents(world, entries, self.which)) is not None:
            return referred
        entries = entries if self.kind == "timer" else sorted(entries, key=due)
        if order := re.fullmatch(
            r"(next|earl(?:y|ier|iest)|short(?:er|est))|lat(?:e|er)|long(?:er|est)", self.which
        ):
            return sorted(entries, key=due, reverse=not order[1])[:1]
        wanted, *excepted = _EXCEPT.split(self.which, maxsplit=1)
        found = [each for each in entries if describes(world, wanted, each, loosely)]
        found = [
            each for each in found if keywords(wanted) and keywords(wanted) <= keywords(each.text)
        ] or found
        if not found and " and " in wanted:
            parts = [replace(self, which=part).matches(world) for part in wanted.split(" and ")]
            found = [each for part in parts for each in part] if all(parts) else []
        if excepted:
            kept = replace(self, which=_KIND.sub("", excepted[0]).strip()).matches(world)
            return [each for each in found if each not in kept] if kept else []
        return found

    def select(self, world: World, then: Callable[["Target"], Outcome] | None = None) -> list[Entry]:
        """Returns the entries to change. Raises `Refusal` if there is none, or it is unclear which is meant.

        If only a name that sounds alike fits, it offers `then` for that.
        """
        if not (found := self.matches(world)):
            if then and len(alike := self.matches(world, loosely=True)) == 1:
                exact = Target(alike[0].kind, alike[0].text.lower())
                raise Refusal(
                    f"Do you mean the {full_title(alike[0], world.now())}?", offer=lambda: then(exact)
                )
            raise Refusal(self.say_none(world))
        titles = [f"the {full_title(entry, world.now())}" for entry in found]
        if self.is_all or " and " in self.which:
            return found
        if len(set(titles)) > 1:
            raise Refusal(f"Which one: {listed(titles, 'or')}?", asks="target", mentions=tuple(found))
        return found[:1]

    def say_none(self, world: World) -> str:
        entries, now = Target(self.kind).matches(world), world.now()
        noun = self.kind or "timer, alarm or reminder"
        if not entries:
            return f"You have no {self.kind}s." if self.kind else "You have no timers, alarms or reminders."
        return (
            f"You have no such {noun}, only {listed([f'the {full_title(each, now)}' for each in entries])}."
        )


def describes(world: World, which: str, entry: Entry, loosely: bool = False) -> bool:
    """Whether every detail in the words holds for the entry."""
    words, own = Words(which), keywords(entry.text)
    if keywords(which) and keywords(which) <= own:
        return True
    if entry.kind == "timer":
        spans = find_spans(words, lambda said, _: _length_s(said), 8)
        fits = all(each.value == entry.length_s for each in spans)
        taken = covered(spans)
    else:
        moments = find_moments(words, world.now().date())
        fits = all(_fits(world, each.value, entry) for each in moments)
        taken = covered(moments)
    rest = [words[index] for index in range(len(words)) if index not in taken]
    parts = {"morning", "afternoon", "evening", "night"} & set(rest) if entry.kind != "timer" else set()
    fits = fits and all(keywords(each) <= own or _fits(world, Moment(part=each), entry) for each in parts)
    name = " ".join(word for word in rest if word not in parts and keywords(word) - _COMMAND_WORDS)
    return fits and (keywords(name) <= own or (loosely and resembles(name, entry.text)))


def _length_s(said: str) -> float | None:
    return (
        60.0 * int(number) if (number := in_digits(said)).isdigit() and said != "one" else read_duration(said)
    )


def _fits(world: World, when: Moment, entry: Entry) -> bool:
    now = world.now()
    if when.recurrence:
        rule, own = when.recurrence, entry.recurrence
        if not own or rule.period != own.period or rule.weekdays not in ((), own.weekdays):
            return False
    at = occurrence_on(entry, when.day, now) if when.day else due(entry).astimezone(now.tzinfo)
    return bool(at and when.fits(at))


def _read(span: Span) -> Target | None:
    said, world = span.said, span.world
    if re.search(r"[,;] (?!except|but|apart|and)", span.written):  # what follows is a remark
        return None
    if len(kinds := list(_KIND.finditer(said))) == 1 or (kinds and _EXCEPT.search(said)):
        found = kinds[0]
        before, after = said[: found.start()].strip(), said[found.end() :].strip()
        name = re.sub(
            r"^(?:(?:all|both|any|every|each|of|the|my|our|that|this|those|these|whatever)\b ?)+", "", before
        )
        if (
            len(name.split()) > 5
            or _NO_DESCRIPTION.search(name)
            or (after and not _OPENS_DETAILS.match(after))
        ):
            return None
        if re.search(r"\b(?:and|then) (?:set|add|start|put|remind|cancel|make|tell|what|how)\b", after):
            return None
        which = f"{name} {after}".strip()
        is_all = bool(found["plural"] or re.match(r"(?:all|every|any|both|whatever)\b", before))
        is_just_set = re.fullmatch(r"(?:that )?i just \w+", which) or (
            not which and before in ("that", "this")
        )
        if is_just_set and referents(world, world.store.entries(_kind(found)), "that"):
            which = "that"
        return Target(_kind(found), "last" if "i just" in which else which, is_all)
    return None if kinds else _read_reference(span)


def _read_reference(span: Span) -> Target | None:
    """Reads words that name no kind, such as "it" or "the egg one", if they can only be about these."""
    said, world = span.said, span.world
    if re.fullmatch(REFERENCE, said) or position_in(said) is not None:
        target = Target(None, said, bool(re.fullmatch(f"{SEVERAL}|the (others|rest|other ones)", said)))
        is_meant = (
            world.dialogue.topic == "timers"
            or (re.fullmatch(PRONOUN, said) and target.matches(world))
            or (said in ("it", "that") and ringing(world))
        )
        kinds = {each.kind for each in world.dialogue.focus if isinstance(each, Entry)}
        target = replace(target, kind=kinds.pop()) if len(kinds) == 1 and kinds <= set(RINGING) else target
        return (
            target
            if is_meant and (target.matches(world) or ringing(world) or said not in ("it", "that"))
            else None
        )
    if which := described_in(said):
        target = Target(None, which, said.endswith("ones"))
        return target if world.dialogue.topic == "timers" or target.matches(world) else None
    named = re.fullmatch(r"(?:the|my|that) (\w+(?: \w+)?)", said)  # "the pasta"
    timers = world.store.entries("timer") if named and keywords(said) else []
    return (
        Target("timer", named[1])
        if named and any(keywords(said) <= keywords(each.text) for each in timers)
        else None
    )


def _revise(span: Span, earlier: Target | None) -> Target | None:
    """Reads an answer to "which one?", or another entry of the same kind."""
    kind = earlier.kind if earlier else None
    if target := _read(span):
        same_kind = replace(target, kind=target.kind or kind)
        return same_kind if same_kind.matches(span.world) else target
    target = Target(kind, re.sub(r"^(?:the|my) ", "", span.said))
    is_detail = (
        keywords(target.which) - _COMMAND_WORDS and len(span.said.split()) <= 6 and is_a_value(span.said)
    )
    return target if is_detail and target.matches(span.world) else None


def find_target(span: Span) -> Target | None:
    """Takes every word of a whole request as a detail, but for those of the command itself."""
    if not (found := _KIND.search(span.said)):
        references = re.findall(rf"\b(?:the \w+ one|{REFERENCE})\b", span.said)
        named = (_read_reference(replace(span, said=each)) for each in references)
        target = Target(
            "reminder" if re.search(r"\bremind|\bremember|\bforget", span.said) else None, _details(span.said)
        )
        has_time = any(
            not each.value.is_bare for each in find_moments(Words(span.said), span.world.now().date())
        )
        return (None if has_time else next(filter(None, named), None)) or (
            target if target.kind or keywords(target.which) - _COMMAND_WORDS else None
        )
    is_all = bool(found["plural"] or re.search(r"\b(?:all|every|both|any)\b(?! \w*day)", span.said))
    position = re.search(rf"\b(first|second|third|last|next) {found[0]}", span.said)
    return Target(
        _kind(found),
        position[1] if position else _details(_KIND.sub("", _from_noun_phrase(span, found.start()))),
        is_all,
    )


def find_asked_about(span: Span) -> Target | None:
    """As `find_target`, for a question: a word that is neither a time nor in any entry is ignored."""
    if not (target := find_target(span)) or target.matches(span.world):
        return target
    words, known = (
        Words(target.which),
        keywords(" ".join(each.text for each in span.world.store.entries(*RINGING))),
    )
    times = covered(find_moments(words, span.world.now().date()))
    return replace(
        target,
        which=" ".join(
            words[index] for index in range(len(words)) if index in times or keywords(words[index]) & known
        ),
    )


def _from_noun_phrase(span: Span, position: int) -> str:
    """Returns the words from the determiner of the noun at `position`, and any time that is named before."""
    phrase = re.search(
        r"\b(?:the|my|our|that|this|those|these) (?:(?!the |my )\S+ ){0,4}$", span.said[:position]
    )
    words = Words(span.said[: phrase.start()] if phrase else "")
    times = [words[index] for index in sorted(covered(find_moments(words, span.world.now().date())))]
    return " ".join([*times, span.said[phrase.start() if phrase else 0 :]])


def _details(said: str) -> str:
    return " ".join(
        re.sub(r"\b(?:remind(?:ed|ing)?|remember|do not|no longer|will not|can not)\b", "", said).split()
    )


def _kind(found: re.Match[str]) -> Kind:
    return next(kind for kind in RINGING if found[kind])


TARGET = Slot(
    "Which one, such as: the pasta timer, the 7 am alarm, all reminders",
    _read,
    is_free=True,
    question="Which timer, alarm or reminder?",
    revise=_revise,
    find=find_target,
)
