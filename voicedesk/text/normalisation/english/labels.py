"""A letter after a number that is a compass point or part of a name, and so is no unit."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.names import COMPASS, STREET_AFTER_COMPASS
from voicedesk.text.normalisation.english.spelling import DECIMAL
from voicedesk.text.normalisation.scanner import Match, Rule, any_of, starting_with

_ROADS = "Route Rte Rt Highway Hwy Interstate Freeway Motorway Road I US SR"
_LABELLED = (
    "Apartment Apt Flat Unit Suite Ste Room Seat Row Gate Platform Track Terminal Floor Level Building "
    "Block Wing Ward Bay Lot Lane Runway Dock Pier Hall Cabin Berth Locker Box Exit Junction Bus Line "
    "Flight Zone Sector District Figure Fig Table Section Chapter Page Question Exercise Step Item Appendix "
    "Schedule Form Class Grade Year Group Stage Phase Type Size Model Version No iPhone"
)
_LETTER_END = r"(?![\w/²³]|['’]\pL)"
_POINT = r"(?P<point>[NS][EW]?|[EW])"


def _after(words: str, *, any_case: bool) -> str:
    forms = {
        form
        for word in words.split()
        for form in (word, word.lower() if any_case and len(word) > 2 else word)
    }
    return rf"(?<=\W{any_of(sorted(forms))}\.?[- ]#?)"


def _heading(match: Match) -> str:
    return f"{spelling.amount(match['number'])} {COMPASS[match['point']]}"


def _label(match: Match) -> str:
    return f"{spelling.integer(match['number'])} {match['letter'].upper()}"


def _plural(match: Match) -> str:
    return f"{spelling.cardinal(match[0][:-1]).removeprefix('one ' if match[0].endswith('0s') else '')}s"


RULES = starting_with(
    r"\d",
    Rule(rf"{_after(_ROADS, any_case=True)}(?P<number>\d{{1,4}})[- ]?{_POINT}{_LETTER_END}", _heading),
    Rule(rf"(?P<number>\d{{1,2}}) {_POINT}\.?(?={STREET_AFTER_COMPASS})", _heading),
    # A latitude and a longitude.
    Rule(rf"(?P<number>{DECIMAL}) ?(?P<point>[NS])(?=,? [\d.]{{1,12}} ?[EW]{_LETTER_END})", _heading),
    Rule(rf"(?<=\d ?[NS],? )(?P<number>{DECIMAL}) ?(?P<point>[EW]){_LETTER_END}", _heading),
    Rule(
        rf"{_after(_LABELLED, any_case=True)}(?P<number>\d{{1,4}})[- ]?(?P<letter>[A-Z]){_LETTER_END}", _label
    ),
    # The "s" is a plural, and does not mean seconds.
    Rule(r"10{1,3}s(?= of )|(?<=[a-z,] \p{Lu}\p{Ll}{2,12} )[1-9]\d[1-9]s(?!\w)", _plural),
    # "A room 5 m wide" has a unit, so a lower-case letter needs a capitalised label before it.
    Rule(
        rf"{_after(_LABELLED, any_case=False)}(?P<number>\d{{1,4}}) ?(?P<letter>[ghls]){_LETTER_END}", _label
    ),
)
