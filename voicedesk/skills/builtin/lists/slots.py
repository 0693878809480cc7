"""The slots of the lists skill: a list's name, and its items."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import regex

from voicedesk.skills.builtin.referents import REFERENCE, described_in, referents
from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.skill import Slot, Span, World
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.text import swap_in
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import holds_a_remark, is_a_value, opens_with_a_verb
from voicedesk.skills.understanding.words import Words, plain
from voicedesk.skills.wording import keywords

_USUAL_NAMES = {
    "shopping": r"shopping|grocer(?:y|ies)|(?:grocery|food) shopping|(?:things|stuff|items|need) to buy",
    "to-do": (
        r"to ?dos?|2 do|tasks?|(?:things|stuff|tasks|chores)(?: (?:that )?i (?:have|need))? to "
        r"(?:do|complete|accomplish)"
    ),
}
_DETERMINER = r"(?:(?:my|our|the|this|that|an?) )?(?:(?:whole|entire|current|new|same) )?"
_NAME = re.compile(
    rf"{_DETERMINER}(?:(?P<before>.+) list|list(?: (?:of|for|called|named) (?:the |my |(?:call|name) it "
    r")?(?P<after>.+))?)"
)
_NOT_A_NAME = re.compile(
    r"\b(?:my|our|the|a|an|this|that|on|in|from|off|of|is|are|and|what|me|you|i|please|it|with|list"
    r"|reminders?|alarms?|timers?|to(?! do)|for|today|tomorrow|tonight|later|contacts?|play|mailing)\b"
)
_IN_A_REQUEST = re.compile(
    rf"\b(?:(?:my|our|the|this|that|an?) )?(?:(?:list (?:of|for) )?(?:{'|'.join(_USUAL_NAMES.values())})(?: "
    r"list)?"
    r"|(?<=my |ur |he | a |ew )(?:\S+ ){1,2}list|list (?:of|for|called|named) (?:the |my )?\S+(?: \S+)?(?= "
    r"$)|lists?) "
)
_COMPOUNDS = re.compile(
    r"\b(?:mac(?:aroni)? (?:and|&) cheese|fish (?:and|&) chips|salt (?:and|&) vinegar|cheese (?:and|&) onion"
    r"|half (?:and|&) half|sweet (?:and|&) sour|gin (?:and|&) tonic|pork (?:and|&) beans|cookies (?:and|&) "
    r"cream"
    r"|sour cream (?:and|&) (?:onion|chive)|steak (?:and|&) (?:kidney|ale)|fruit (?:and|&) nut"
    r"|head (?:and|&) shoulders"
    r"|ben (?:and|&) jerry|\w+ and (?:a|one|three) (?:half|quarters?|third)|(?:hundred|thousand) and"
    r"|black (?:and|&) white|(?:mum|mom) and dad|\w+ (?:and|&) \w+ (?:soup|pie|pizza|sandwich(?:es)?"
    r"|flavou?r(?:ed)?))\b",
    re.IGNORECASE,
)
_NOT_ITEMS = re.compile(
    r"^(?:what|how|why|which|who|everything|all|anything|to|on|off|from|up|down|if|i|we|you|me|is|and|there|list|out|know|hear|see|please|remove|delete|cancel|cross)\b"
    r"|^(?:something|(?:an?|the|this|that|some|new|a new|one|another|a few) (?:items?|things?|entry)|items?"
    r"|things?|stuff)$"
    r"|\b(?:to|on|onto|from|off|in) (?:my|the|our) (?:\S+ ){0,3}list\b|\blist$|\b(?:to|on|from|off|and|is"
    r"|are|on it)$|\b(?:everything|anything|what)\b"
    r"|^(?:this |that )?(?:song|track|album|artist|video|episode|podcast)$"
    r"|^(?:it|them|need|for) |\b(?:remind me|if|unless|needs? (?:it|them)|on my|to my)\b"
    r"|\b(?:removed|added|gets|to be)$"
    r"|\band (?:add|put|remove|take|cross|delete|set|remind|what|read)\b"
)
_NO_KIND_OF_ITS_HEAD = re.compile(
    r"(?:nut|almond) butter|(?:ice|sun|face|hand|sour) cream|toilet (?:paper|rolls?)"
)
# Typed or recognised without commas: "milk eggs and bread".
_STAPLE = (
    r"(?:milk|eggs|bread|butter|cheese|flour|sugar|coffee|bacon|ham|apples|bananas|oranges|grapes|carrots"
    r"|onions|potatoes|tomatoes|lemons|peppers|beans)"
)
_UNMARKED_BREAK = re.compile(rf"(?i)\b({_STAPLE})(?<!coffee)(?<!butter) (?={_STAPLE}\b)")
_MODIFIER = re.compile(
    r"red|white|green|brown|large|small|big|organic|frozen|fresh|whole(?:meal| wheat)?|(?:semi )?skimmed"
    r"|decaf"
    r"|free range|unsalted|diet|gluten free|(?P<measure>\S+ (?:loa(?:f|ves)|(?:pint|bottle|pack|bag|tin|can"
    r"|kilo)s?))"
)
_AN_ORDER = re.compile(r"\w+ (?:the|my|it|them|on|off|up|down|an?|me)\b")
_AROUND_AN_ITEM = (
    r"(?i)^(?:some of (?:those|that|the)|some more|some|more|the|that|a task to|chore of|add) "
    r"|,? (?:too|as well|please"
    r"|for me|instead|listed)$"
)
_QUANTITY = r"(?i)^(?:a dozen|an?|\d+|one|two|three|four|five|six|seven|eight|nine|ten|twelve) "
_ADDS = (
    r"add|adding|put|putting|stick|write(?: down)?|include|throw|pop|jot(?: down)?|note(?: down)?|place"
    r"|chuck|bung|insert"
)
_REMOVES = (
    r"remove|removing|delete|take(?: off| out)?|(?:cross|tick|check|scratch|strike)(?: off| out)?|erase"
    r"|cancel|drop|nix|scrap|mark|rid of"
)
_LACKS = r"make sure|should have|out of|low on|need(?: to (?:buy|get))?|want"
_ITEMS_END = (
    r"(?= (?:(?:back |down )?(?:to|on|onto|in|into|from|off|of|out of|for) )*<list>"
    r"| (?:off|out|added|removed|put|taken|is|are|on it"
    r"|to be|gets?|and needs?|unless|as done|anymore|any more|please|for me|as well|too|so|because|can you"
    r"|could you|if)\b| <stop>|$)"
)


def split_items(text: str) -> list[str]:
    """Divides a text at commas and at "and", but not within "mac and cheese" or "call Ann and Bob"."""
    text = re.sub(r"(?i)\b(?:um+|uh|erm?)\b,? |(?:\S+ )?\S+ I mean,? ", "", text)
    text = _UNMARKED_BREAK.sub(r"\1, ", text) if " and " in text else text
    protected = [range(*found.span()) for found in _COMPOUNDS.finditer(text)]
    parts, start = [], 0
    for join in re.finditer(r",\s+(?:and\s+)?|\s+(?:and|plus)\s+(?:also\s+)?", text, re.IGNORECASE):
        part, rest = text[start : join.start()], text[join.end() :]
        goes_on = opens_with_a_verb(part) and not opens_with_a_verb(rest) and "," not in join[0]
        if not goes_on and not any(join.start() + 1 in each for each in protected):
            parts.append(part)
            start = join.end()
    return [
        re.sub(_AROUND_AN_ITEM, "", part.strip())
        for part in [*parts, text[start:]]
        if part.strip() and plain(part) not in ("please", "thanks", "um", "uh", "er", "like", "oh")
    ]


def items_named(world: World, wanted: str, candidates: list[Entry]) -> list[Entry]:
    """Returns the items that hold every word given. "Milk" is "oat milk" only if there is no plain milk."""
    said = plain(wanted)
    referred = referents(world, candidates, said)
    if referred is not None:
        return referred
    about = keywords(described_in(said) or said) or {said}
    own = {item: keywords(item.text) or {plain(item.text)} for item in candidates}
    return [item for item in candidates if about == own[item]] or [
        item for item in candidates if about < own[item]
    ]


def is_another_thing(wanted: str, item: str) -> bool:
    """Whether an item that holds the words may be something else, as "egg noodles" are beside "eggs"."""
    said, about = plain(item), keywords(wanted)
    if is_reference(plain(wanted)) or about == keywords(said) or opens_with_a_verb(said):
        return False
    head = re.split(r" (?:for|from|with|in|at|to|on) ", said)[0].split()[-1:]
    return not keywords("".join(head)) <= about or bool(_NO_KIND_OF_ITS_HEAD.search(said))


def qualified(item: str, words: str) -> str | None:
    """Returns an item with a new number, measure or kind, such as "red", or None for other words."""
    said = plain(words)
    if in_digits(said).isdigit():
        return f"{words} {re.sub(_QUANTITY, '', item)}"
    modifier = _MODIFIER.fullmatch(said)
    return modifier and f"{words}{' of' * bool(modifier['measure'])} {item}"


def is_reference(said: str) -> bool:
    return bool(re.fullmatch(REFERENCE, said) or position_in(said) is not None or described_in(said))


def typed_name(text: str) -> str:
    """Returns the name under which the skill finds a list that the user has called "My To Do List"."""
    name = re.sub(f"^{_DETERMINER}| list$", "", " ".join(text.lower().split()))
    return next((key for key, ways in _USUAL_NAMES.items() if re.fullmatch(ways, plain(name))), name)


def _name_in(said: str, world: World, *, may_be_new: bool) -> str | None:
    """Returns a list's name, "" for "the list", or None if the words name none of the user's."""
    found = _NAME.fullmatch(said)
    name = (found["before"] or found["after"] or "") if found else re.sub(f"^{_DETERMINER}", "", said)
    if usual := next((key for key, ways in _USUAL_NAMES.items() if re.fullmatch(ways, name)), None):
        return usual
    name = "" if name in ("my", "our", "the", "a", "this", "that", "new", "whole") and found else name
    if _NOT_A_NAME.search(name) or len(name.split()) > 3:
        return None
    known = (item.list for item in world.store.entries("item"))
    if existing := next((each for each in known if name and keywords(each) == keywords(name) != set()), None):
        return existing
    # "The endangered species list" is not the user's.
    is_own = may_be_new or not name or said.startswith(("my ", "our ")) or world.dialogue.topic == "lists"
    return name if found and is_own else None


def _read_own_name(span: Span) -> str | None:
    if span.said in ("it", "there", "that"):
        return "" if span.world.dialogue.topic == "lists" else None
    return _name_in(span.said, span.world, may_be_new=False)


def _read_any_name(span: Span) -> str | None:
    return _name_in(span.said, span.world, may_be_new=True)


def _find_name(span: Span) -> str | None:
    for found in sorted(_IN_A_REQUEST.finditer(f"{span.said} "), key=lambda each: "list" not in each[0]):
        phrase = found[0].split()
        names = (
            _name_in(" ".join(phrase[start:]), span.world, may_be_new=True) for start in range(len(phrase))
        )
        if name := next(filter(None, names), None):
            return name
    return None


def _read_items(span: Span) -> list[str] | None:
    if is_reference(span.said):
        is_named = re.fullmatch(PRONOUN, span.said) and referents(
            span.world, span.world.store.entries("item"), span.said
        )
        return [span.said] if is_named or span.world.dialogue.topic == "lists" else None
    return None if _NOT_ITEMS.search(span.said) or holds_a_remark(span.written) else split_items(span.written)


def _read_new_items(span: Span) -> list[str] | None:
    """Reads items to add, where "it" is what was last spoken of, on a list or not."""
    if not is_reference(span.said):
        return _read_items(span)
    world = span.world
    is_asked_about = (last := world.dialogue.last) and last.action.name == "check_list" and not last.mentions
    stored = None if is_asked_about else referents(world, world.store.entries("item"), span.said)
    spoken_of = (frame.values.get("items") for frame in world.dialogue.recent[:2])
    earlier = next((each for each in spoken_of if each and not is_reference(plain(each[0]))), None)
    return (
        [each.text for each in stored] if stored else earlier if re.fullmatch(REFERENCE, span.said) else None
    )


def _read_listed(span: Span) -> list[str] | None:
    """Reads items that are on a list already, in any tense: "paid the rent" is "pay the rent"."""
    items, stored = _read_items(span), span.world.store.entries("item")
    found = [bool(items_named(span.world, each, stored)) for each in items or ()]
    is_meant = (
        (any(found) or (is_a_value(span.said) and re.search(r"(?i)\b(?:remove|delete) ", span.world.request)))
        if span.world.dialogue.topic == "lists"
        else all(found)
    )
    return items if items and is_meant else None


def _is_no_further_item(span: Span) -> bool:
    """Whether words after an item are an order, as in "and lock the door", or describe that item."""
    last = span.world.dialogue.last
    added = [each for each in last.mentions if isinstance(each, Entry)] if last and last.effect else []
    is_for_tasks = any(each.list == "to-do" or opens_with_a_verb(each.text) for each in added)
    is_an_order = opens_with_a_verb(span.said) and _AN_ORDER.match(span.said) and not is_for_tasks
    said = span.world.said
    is_led = re.search(rf"\b(?:and|also) {re.escape(span.said)}", said)
    return bool(added and ((is_led and is_an_order) or re.search(r"\band the \w+ one$", said)))


def _read_more(span: Span) -> list[str] | None:
    """Reads items only while a list is the topic, since "add some humour" is for the chat model."""
    is_topic = any(frame.action.skill.name == "lists" for frame in span.world.dialogue.recent[:3])
    return (
        _read_new_items(span)
        if is_topic
        and not _is_no_further_item(span)
        and not re.search(r"^\d+(?! \w)|\b(?:timer|alarm|reminder|note|minutes?)\b", in_digits(span.said))
        else None
    )


def _revise(span: Span, earlier: list[str] | None) -> list[str] | None:
    """Reads other items. Of several earlier ones, a correction replaces the one that is most alike."""
    if earlier and (swap := swap_in(span.written)):
        kept = [each for each in earlier if not keywords(swap[0]) <= keywords(each)]
        return [*kept, *split_items(swap[1])] if kept != earlier else None
    if earlier and re.search(
        rf"(?i)\b(?:no|not|without)(?: the)? {re.escape(span.written)}", span.world.request
    ):
        kept = [each for each in earlier if keywords(each) != keywords(span.said)]  # "actually, no jam"
        if kept and kept != earlier:
            return kept
    last = span.world.dialogue.last
    if not (
        is_a_value(span.said)
        or (opens_with_a_verb(span.said) and not re.match(r"\w+ (?:me|us|an?)\b", span.said))
    ):
        return None
    if _read_own_name(span) is not None or not (new := _read_items(span)):
        return None
    if _is_no_further_item(span):
        return None
    is_correction = not re.match(r"(?i)(?:oh,? )?and\b", span.world.request)
    if earlier and is_correction and (amended := qualified(earlier[-1], span.written)):
        return [*earlier[:-1], amended]
    if not earlier or new[1:] or (last and last.is_refusal):
        return new
    alike = [each for each in earlier if keywords(each) & keywords(new[0])] or earlier[-1:]
    return [new[0] if each == alike[0] else each for each in earlier]


def _finder(verbs: str) -> Callable[[Span], list[str] | None]:
    """Returns the function that finds the items after one of the verbs, and before the list's name."""

    def find(span: Span) -> list[str] | None:
        words = Words(span.written)
        marked = words.said.split()
        for found in _IN_A_REQUEST.finditer(words.said):
            if "list" in found[0] or re.match("my|our", found[0]):
                first, last = words.index_at(found.start()), words.index_at(found.end())
                marked[first:last] = ["<list>"] * (last - first)
        for index in words.clause_starts:
            if (marked[index] != "<list>" and not is_a_value(" ".join(marked[index : index + 2]))) or marked[
                index
            ] in ("add", "put", "take", "cross", "remove"):
                marked[index] = f"<stop>{marked[index]}"
        text = " ".join(marked)
        for pattern in (
            rf"\b(?:{verbs}) (?:(?:to|on|from|off) )?(?:<list> )*(?P<items>[^<]+?){_ITEMS_END}",
            r"^(?P<items>[^<]+?)(?= (?:needs?|should|can|has to|goes)\b)",
        ):
            for run in regex.finditer(pattern, text, overlapped=True):
                first = text.count(" ", 0, run.start("items"))
                part = Span(*words.between(first, first + len(run["items"].split())), span.world)
                if not re.fullmatch(REFERENCE, part.said) and (items := _read_items(part)):
                    return items
        return None

    return find


_NAME_SLOT = Slot("The list's name, such as: shopping list", _read_own_name, 8, find=_find_name)
_ITEMS = Slot(
    "Items, with commas between", _read_items, None, is_free=True, revise=_revise, carries_over=False
)
Name = Annotated[str, _NAME_SLOT]
NewName = Annotated[str, replace(_NAME_SLOT, read=_read_any_name)]
NewItems = Annotated[
    list[str] | None, replace(_ITEMS, read=_read_new_items, find=_finder(f"{_ADDS}|{_LACKS}|with"))
]
MoreItems = Annotated[list[str], replace(_ITEMS, read=_read_more, most_words=14)]
Items = Annotated[
    list[str],
    replace(
        _ITEMS,
        find=_finder(f"{_REMOVES}|not (?:need|want)|no longer need|got|bought|finished|done with"),
        question="Which item?",
    ),
]
AskedItems = Annotated[
    list[str] | None,
    replace(_ITEMS, find=_finder("if|whether|is|are|have|got|put|added|add|need(?: to (?:buy|get))?|about")),
]
ListedItems = Annotated[list[str], replace(_ITEMS, read=_read_listed, most_words=10)]
OldItem = Annotated[
    list[str],
    replace(_ITEMS, read=_read_listed, most_words=8, question="Which item?", revise=None, carries_over=True),
]
NewItem = Annotated[
    str,
    Slot(
        "The new item",
        lambda span: None if _NOT_ITEMS.search(span.said) or holds_a_remark(span.written) else span.written,
        10,
        is_free=True,
        question="To what?",
    ),
]
