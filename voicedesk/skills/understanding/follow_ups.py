"""Resolving a request against the last action: an answer to its question, another value, or a correction."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from voicedesk.errors import VoicedeskError
from voicedesk.skills.dialogue import PRONOUN, Frame
from voicedesk.skills.execution import Match
from voicedesk.skills.skill import Span, World
from voicedesk.skills.slots.moments import read_moment
from voicedesk.skills.slots.text import swap_in
from voicedesk.skills.understanding.mood import holds_a_remark, is_a_value, opens_a_request
from voicedesk.skills.understanding.references import read_slot
from voicedesk.skills.understanding.words import Words, plain

NOTHING_CHANGED = "All right. I have changed nothing."
_MAX_WORDS, _MAX_UNCLEAR_WORDS = 16, 5
_FILLER = (
    r"(?:oh|ah|ok|okay|um|uh|er|erm|hmm+|well|so|right|great|good|lovely|perfect|thanks|thank you|yes|yeah"
    r"|please|just|like)"
)
_CORRECTING = (
    r"(?:no|nope|nah|wait|sorry|oops|whoops|actually|rather|hang on|hold on|scratch that|on second thoughts?"
    r"|correction|my (?:mistake|bad)|that is (?:wrong|not right)|wrong \w+|i (?:mean|meant|said)(?: to say)?"
    r"|(?:it|that) (?:should|needs to|has to) (?:be|say|have been)|(?:can|could) (?:you|we)(?= make)"
    r"|(?:can|could) we do (?:it|that)"
    r"|(?:you would |we would )?better(?= make)|let us (?:say|do|go with)|let us(?= make)"
    r"|(?:make|change|switch) (?:it|that)(?: one)?(?: to| for)?)"
)
_CORRECTION = re.compile(
    rf"(?:{_FILLER} )*(?:{_CORRECTING} (?:{_FILLER} )*)+(?:(?:it|that) (?:is|was) |say )?"
)
_FILLERS = re.compile(r"(?:(?:oh|ah|ok|okay|um|uh|er|erm|hmm+|well|maybe|like) )+")
_STRONG_CORRECTION = re.compile(r"\b(?:no|nope|sorry|oops|i meant?|i said|scratch that|wrong)\b")
_ANOTHER = re.compile(
    rf"(?:{_FILLER} )*(?:(?:and|also|plus|now|then|but|(?P<asks>what about|how about|what if it is)"
    r"|(?:do )?(?:the )?same(?: thing| again)?|(?:(?:set|add|do|make) )?(?:another|one more)(?: one)?|set one"
    rf"|(?:i|we) (?:also )?need(?= .* (?:too|as well) $)|(?:i|we) also need|do not forget) (?:{_FILLER} )*)+"
)
_ENDING = re.compile(
    r"(?<= )(?:(?P<more>too|as well|also)|(?P<instead>instead|rather|i meant?|sorry|actually)|please|thanks"
    r"|thank you|then|for me|now|i (?:guess|think|suppose)|maybe|(?:would be|is) (?:better|good|fine)|works"
    r"|will do|(?:at the )?same (?:time|day|place)|while you are at it) $"
)
_REJECTED = re.compile(
    r"^not [^,;]{1,40}?(?:[,;.]| but)(?: (?:it'?s|make it))? |,? (?:not|instead of|rather than) .{1,40}$",
    re.I,
)
_LINKS = frozenset(["in", "on", "at", "to", "for", "of", "from", "with", "by", "about", "into", "between"])
_SMALL = frozenset(["the", "a", "an", "my", "one", "until", "over", "again", "reminder"])
_BEFORE_A_VALUE = frozenset(["it", "that", "is", "be", "set", "put", "say"])
_ASKING = frozenset(["any", "better", "worse", "like", "would", "will", "there"])
_ASKING_FIRST = frozenset(["what", "how", "if", "was", "were", "i", "we"])
_YES = re.compile(
    rf"(?:{_FILLER} )*(?:yes|yeah|yep|yup|sure|ok|okay|correct|do it|go ahead|go on|please do|i am"
    r"|that is right|absolutely|definitely|of course)(?: (?:please|thanks|i am|sure|do|it|go ahead|that one"
    r"|all of them"
    r"|(?:delete|clear|forget|remove|cancel|add|wipe) (?:it|them|that|everything)(?: all)?|all|the lot))* $"
)
_NO = re.compile(
    r"(?:(?:no|nope|nah|oh|actually|wait|thanks|thank you|nothing|none|neither|do not|not now"
    r"|leave (?:it|them)|keep (?:it|them)|never mind|forget it|cancel(?: that)?|do that|please"
    r"|do not (?:bother|worry)|it does not matter|i changed my mind|on second thoughts?) )+$"
)
_HESITATION = re.compile(
    rf"(?:{_FILLER} |actually )*(?:(?:hang|hold) on|wait|just|give me|one moment|let me (?:think|see|check)"
    r"|i am not sure|i do not know)(?: a (?:second|sec|moment|minute))? "
)


class Kind(Enum):
    ANOTHER = auto()
    """ "And in London?" """
    CORRECTION = auto()
    """ "No, make that ten." """
    BARE = auto()
    """ "Ten minutes." """


@dataclass(frozen=True)
class Fragment:
    """A request as a follow-up: how it is marked, and the words, `first` to `last`, that hold values."""

    words: Words
    kind: Kind
    first: int
    last: int
    only_asks: bool = False
    """Whether it wonders about the value, as "what about eggs?" does."""

    @classmethod
    def of(cls, request: str) -> "Fragment":
        words = Words(request)
        correction, another = _CORRECTION.match(words.said), _ANOTHER.match(words.said)
        if correction and (after := _ANOTHER.match(words.said, correction.end())):  # "oh wait, and eggs"
            correction, another = None, after
        start, end, endings = (
            max(each.end() if each else 0 for each in (correction, another, _FILLERS.match(words.said))),
            len(words.said),
            set(),
        )
        while ending := _ENDING.search(words.said, max(start + 1, end - 24), end):
            end = ending.start()
            endings.add(ending.lastgroup)
        is_correction = correction or "instead" in endings or words.said.startswith("not ")
        kind = Kind.CORRECTION if is_correction else Kind.ANOTHER if another else Kind.BARE
        kind = Kind.ANOTHER if "more" in endings else kind
        only_asks = bool(another and another["asks"] and kind is Kind.ANOTHER) or (
            kind is Kind.BARE and request.rstrip().endswith("?")
        )
        return cls(words, kind, words.index_at(start), words.index_at(end), only_asks)

    @property
    def written(self) -> str:
        return self.words.between(self.first, self.last)[1] if self.first < self.last else ""

    @property
    def rejects_the_last(self) -> bool:
        """Whether it plainly takes back the last request. "Actually, add eggs" may not."""
        said = self.words.said
        opening, refers_back = (
            said[: self.words.starts[self.first]],
            re.search(rf"\b(?:{PRONOUN}|instead)\b", said),
        )
        return self.kind is Kind.CORRECTION and bool(_STRONG_CORRECTION.search(opening) or refers_back)


def reply_to_question(request: str, frame: Frame) -> Match | None:
    """Returns what a yes, a no or a hesitation at the last question calls for, or None for other words."""
    said = Words(request).said
    if frame.answer.offer and _YES.fullmatch(said):
        return Match(frame.action, frame.values, frame.corrects, outcome=frame.answer.offer)
    if frame.answer.is_question and _NO.fullmatch(said):
        return Match(frame.action, {}, outcome=lambda: NOTHING_CHANGED, is_closed=True)
    if frame.answer.is_question and _HESITATION.fullmatch(said):
        return Match(frame.action, frame.values, frame.corrects, outcome=lambda: frame.answer)
    return None


def follow_up(fragment: Fragment, frame: Frame, world: World, *, typed_only: bool) -> Match | None:
    """Returns the frame's action with the fragment's values, if it holds nothing but values for its slots.

    With `typed_only`, slots that take nearly any words are left out.
    """
    if frame.is_closed or fragment.first >= fragment.last:
        return None
    is_linked = bool(re.match(r"(?i)(?:to|about) ", fragment.written))  # a reminder's message, after its time
    is_a_time = is_linked or bool(
        read_moment(re.sub(r"^it is ", "", plain(fragment.written[:200])), world.now().date())
    )
    asks, slots = frame.answer.asks, frame.action.slots
    is_answer = bool(asks) and (fragment.kind is not Kind.ANOTHER or fragment.only_asks)
    kind = Kind.CORRECTION if is_answer else fragment.kind
    names = [
        name
        for name in sorted(slots, key=lambda name: name != asks)
        if not (slots[name].is_free and typed_only)
        and (fragment.kind is not Kind.BARE or name == asks or _may_stand_bare(frame, name, is_a_time))
    ]
    reader = _Reader(frame, world, kind, typed_only)
    values = reader.read(fragment.words, fragment.first, fragment.last, names)
    if not values and (kept := _REJECTED.sub("", fragment.written)) != fragment.written:
        values = reader.read(words := Words(kept), 0, len(words), names)
    if not values:
        return None
    if kind is Kind.ANOTHER:
        kept_values = {name: value for name, value in frame.values.items() if slots[name].carries_over}
        return Match(frame.action, kept_values | values, needs_yes=fragment.only_asks)
    corrects = frame if frame.effect else frame.corrects
    return Match(frame.action, {**frame.values, **values}, corrects, fragment.only_asks and not is_answer)


def with_carried_values(match: Match, request: str, world: World) -> Match:
    """Gives a fragment that asks the same skill something else, as "and the date?" does, the last place."""
    last, fragment = world.dialogue.last, Fragment.of(request)
    leans_on_the_day = re.match(r"(?:will|should|do i need|is it going)\b", plain(fragment.written[:100]))
    is_fragment = fragment.kind is Kind.ANOTHER or leans_on_the_day or request.lower().startswith("in ")
    if not (last and is_fragment and last.action.skill is match.action.skill and not last.effect):
        return match
    slots = match.action.slots
    shared = {
        name: value
        for name, value in last.values.items()
        if name in slots and slots[name] is last.action.slots[name] and slots[name].carries_over
    }
    is_whole = opens_a_request(plain(fragment.written[:100])) and not leans_on_the_day
    return match if is_whole or match.would_change else replace(match, values={**shared, **match.values})


def unclear_follow_up(request: str, world: World) -> Match | None:
    """Answers a fragment that leans on a skill's facts, and that the chat model could only guess at."""
    last, fragment = world.dialogue.last, Fragment.of(request)
    if not last or not last.action.skill.tells_facts or fragment.kind is not Kind.ANOTHER:
        return None
    said = plain(fragment.written[:100])
    if not said or len(said.split()) > _MAX_UNCLEAR_WORDS or not is_a_value(said):
        return None
    return Match(last.action, last.values, outcome=lambda: "I didn't follow that. Please ask it in full.")


def _may_stand_bare(frame: Frame, name: str, is_a_time: bool) -> bool:
    """Whether a value alone, with no "and" or "no", is meant for the last action."""
    slot = frame.action.slots[name]
    if slot.is_free:
        return bool(slot.revise and slot.carries_over and (frame.is_refusal or is_a_time))
    return not frame.effect or bool(slot.revise)


class _Reader:
    """Divides a fragment's words among a frame's slots, passing over the small words between them."""

    def __init__(self, frame: Frame, world: World, kind: Kind, typed_only: bool) -> None:
        self._frame, self._world, self._kind = frame, world, kind
        self._skippable = _SMALL | set(frame.action.name.split("_"))
        if typed_only or kind is not Kind.ANOTHER:
            self._skippable |= (
                _BEFORE_A_VALUE if frame.effect or frame.answer.asks else {"it", "is", "be", "that"}
            )
        if typed_only and not frame.effect:  # "Any better on Sunday?"
            self._skippable |= _ASKING | (_ASKING_FIRST if kind is not Kind.BARE else set())

    def read(self, words: Words, first: int, last: int, names: list[str]) -> dict[str, object]:
        if last - first > _MAX_WORDS:  # only the text that was asked for can be so long
            name = self._frame.answer.asks
            value = self._value(name, words, first, last, last) if name in names else None
            return {} if value is None else {name: value}
        readings = (each for each in self._readings(words, first, last, names, 0) if each[1])
        return min(readings, key=lambda each: each[0], default=(0, {}))[1]

    def _readings(
        self, words: Words, first: int, last: int, names: list[str], skipped: int
    ) -> Iterator[tuple[float, dict[str, object]]]:
        """Yields each way to read the words, with its cost. Typed values are free, and links cheap."""
        if first == last:
            yield 0, {}
            return
        for name in names:
            cost = float(self._frame.action.slots[name].is_free)
            for end in range(last, first, -1):
                if (value := self._value(name, words, first, end, last)) is not None:
                    others = [each for each in names if each != name]
                    for rest_cost, rest in self._readings(words, end, last, others, skipped):
                        yield cost * (end - first) + rest_cost + 0.1, {name: value, **rest}
        word = words[first]
        if skipped < 5 and (word in _LINKS or (word in self._skippable and word.isalpha())):
            for rest_cost, rest in self._readings(words, first + 1, last, names, skipped + 1):
                yield rest_cost + (0.5 if word in _LINKS else 1.5), rest

    def _value(self, name: str, words: Words, first: int, end: int, last: int) -> object:
        frame, slot = self._frame, self._frame.action.slots[name]
        said, written = words.between(first, end)
        if slot.is_verbatim and end == last:
            written = words.verbatim(first, last)
        if slot.most_words and end - first > slot.most_words:
            return None
        if slot.is_free and name != frame.answer.asks and not slot.revise and not is_a_value(said):
            return None
        if slot.is_free and name != frame.answer.asks and holds_a_remark(written) and not swap_in(written):
            return None
        span = Span(said, written, self._world)
        if not slot.revise:
            return read_slot(frame.action, name, span)
        is_fresh = self._kind is Kind.ANOTHER and not slot.carries_over
        try:
            return slot.revise(span, None if is_fresh else frame.values.get(name))
        except VoicedeskError:
            return None
