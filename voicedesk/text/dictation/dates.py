"""Dates and times of day in digits."""

import re

from voicedesk.text.number_words import BELOW_100, DIGIT, SMALL, TENS, value_of

WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
PLAIN_MONTH = "january|february|april|june|july|september|october|november|december"
"""The months whose names mean nothing else."""
MONTH = f"(?:{PLAIN_MONTH}|march|may|august)"

_FIRST_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"""
_ORDINALS = {word: value for value, word in enumerate(_FIRST_ORDINALS.split(), 1)}
_ORDINALS |= {f"{word[:-1]}ieth": SMALL[word] for word in TENS}
_COMPOUND_ORDINAL = f"(?:{'|'.join(TENS)})[ -](?:{'|'.join(list(_ORDINALS)[:9])})"
ORDINAL = f"(?:{_COMPOUND_ORDINAL}|{'|'.join(_ORDINALS)})"

_TWO_DIGITS = rf"(?:(?:oh|o|zero) {DIGIT}\b|(?!{DIGIT}\b){BELOW_100})"
_COUNTED = (
    r"(?: ?%| (?:hundred|thousand|[mb]illion|percent|dollars?|euros?|pounds?|cents?|seconds?|minutes?|hours?"
    r"|days?|weeks?|months?|years?|miles?|(?:kilo)?(?:met(?:er|re)|gram)s?|degrees?|each|per|a share)\b|-)"
)
_BEFORE_TIME = re.compile(
    rf"(?i)\b(?:at|by|until|till|from|before|after|between|it's|already|{WEEKDAY}|today|tomorrow|tonight)"
    r"(?: around| about)?,? $"
)
AT = re.compile(r"(?i)\bat $")
_MAY_PRECEDE_TIME = re.compile(r"(?i)\b(?:to|around|about|and|or|for|is|say),? $")
_TIME_WORDS = re.compile(
    rf"(?i)\d:\d\d|\b(?:{WEEKDAY}|today|tomorrow|time|meet|call|appointment|book|alarm|start|begin|mov|push|open"
    r"|resched|lunch|dinner|breakfast|train|flight|bus|class|free|arriv|leav|there|home|back|deadline)"
)
_MEASURE_WORDS = re.compile(
    r"(?i)\b(?:oven|bake|degrees|pressure|score|shares|stock|index|price|rate|inflation|version|weighs"
    r"|liv(?:e|es|ing) at)\b"
)
_NEARBY_CHARACTERS = 60
STREET = re.compile(r" (?:[A-Z]\w+ ){1,2}(?i:street|road|avenue|lane|drive|way|boulevard)\b")
_AFTER_TIME = re.compile(
    r"(?i) (?:[ap]m|(?:in the|this) (?:morning|afternoon|evening)|at night|tonight|tomorrow|sharp)\b"
)
_BEFORE_DATE = re.compile(
    r"(?i)(?:\b(?:on|in|by|until|till|from|to|of|for|since|before|after|is|due)|day,?) $"
)
LABEL = (
    r"\b(?:room|page|chapter|flight|gate|number|apartment|flat|suite|unit|extension|version|section|platform"
    r"|route|highway|bus|figure|table|exit|seat|invoice|ticket|size|grade|level|episode|slide|track)"
)
"""A noun that a number can label."""
_NOT_BEFORE_TIME = re.compile(rf"(?i)(?:{LABEL}(?: is)?|\b(?:costs?|paid|pay|price is|priced at|in|since)) $")
_BEFORE_PRICE = re.compile(r"(?i)\b(?:costs?|paid|pay|price is|priced at|(?:sale|it|them) for) $")


def write_dates(text: str) -> str:
    for pattern, write in _RULES:
        text = pattern.sub(write, text)
    return text


def preceded_by(pattern: re.Pattern[str], found: re.Match[str]) -> bool:
    """Whether the pattern, which ends in `$`, matches just before what was found."""
    return bool(pattern.search(found.string, max(0, found.start() - 40), found.start()))


def is_near(pattern: re.Pattern[str], found: re.Match[str]) -> bool:
    """Whether the pattern matches within a few words of what was found."""
    start, end = max(0, found.start() - _NEARBY_CHARACTERS), found.end() + _NEARBY_CHARACTERS
    return bool(pattern.search(found.string, start, end))


def _number(words: str) -> int:
    return int(value_of(words.lower()))


def _ordinal(words: str) -> str:
    value = sum(_ORDINALS.get(word) or SMALL[word] for word in re.split("[ -]", words.lower()))
    return f"{value}{'th' if 10 < value < 20 else {1: 'st', 2: 'nd', 3: 'rd'}.get(value % 10, 'th')}"


def _time(found: re.Match[str]) -> str:
    hour, minutes = _number(found["hour"]), _number(found["minutes"])
    if not (0 < hour < 24 and minutes < 60) or preceded_by(_NOT_BEFORE_TIME, found):
        return found[0]
    is_stated = bool(_AFTER_TIME.match(found.string, found.end()))
    is_measure = is_near(_MEASURE_WORDS, found) or STREET.match(found.string, found.end())
    is_after_at = preceded_by(AT, found)
    if "." in found[0]:  # more often a decimal
        is_stated &= not found.string.startswith((" tomorrow", " tonight"), found.end())
        is_likely = is_after_at and minutes % 15 == 0
    elif hour > 12:  # more often a year
        is_likely = is_after_at and minutes % 5 == 0
    else:
        is_quarter = minutes % 15 == 0 and found[0][0].isalpha()
        is_likely = is_quarter or _follows_time_word(found)
    is_time = is_stated or (is_likely and not is_measure)
    return f"{hour}:{minutes:02}" if is_time else found[0]


def _follows_time_word(found: re.Match[str]) -> bool:
    is_possible = preceded_by(_MAY_PRECEDE_TIME, found) and is_near(_TIME_WORDS, found)
    return is_possible or preceded_by(_BEFORE_TIME, found)


def _month_and_day(found: re.Match[str]) -> str:
    month, is_doubtful = found["month"], found["day"].lower() in ("first", "second")
    is_verb = month in ("may", "march") or (month == "May" and is_doubtful and not found.start())
    if is_verb and not preceded_by(_BEFORE_DATE, found):
        return found[0]
    return f"{month.title()} {found['the'] or ''}{_ordinal(found['day'])}"


def _past_or_to(found: re.Match[str]) -> str:
    hour, part = _number(found["hour"]), found["part"].lower()
    minutes = {"half": 30, "quarter": 15}.get(part) or _number(part)
    if not 0 < hour <= 12:
        return found[0]
    if found["side"].lower() == "past":
        return f"{hour}:{minutes:02}"
    # "Ten to six" may be a range or a score, and the hour before "twelve PM" is not PM.
    is_time = part == "quarter" and _follows_time_word(found) and not (hour == 12 and found["half"])
    return f"{hour - 1 or 12}:45" if is_time else found[0]


def _year(found: re.Match[str]) -> str:
    if preceded_by(_BEFORE_PRICE, found):
        return found[0]
    return f"{_number(found['century'])}{_number(found['rest']):02}"


_RULES = [
    (re.compile(rf"(?<![\w$£€.,:-])(?:{pattern})\b", re.IGNORECASE), write)
    for pattern, write in (
        (rf"(?P<month>{MONTH}) (?P<the>the )?(?P<day>{ORDINAL})(?![ -]hand)", _month_and_day),
        (
            rf"(?P<day>{ORDINAL}) of (?P<month>{MONTH})",
            lambda found: f"{_ordinal(found['day'])} of {found['month'].title()}",
        ),
        (rf"(?!(?<=\ba )\w+ second\b){_COMPOUND_ORDINAL}", lambda found: _ordinal(found[0])),
        (
            rf"(?:(?<=\b(?:on|by) the )|(?<=day the )|(?<=until the )){ORDINAL}(?=[.,?!]|$| at )",
            lambda found: _ordinal(found[0]),
        ),
        (
            r"(?:a (?=quarter))?(?P<part>half|quarter|twenty five|twenty|ten|five) (?P<side>past|to)"
            rf" (?P<hour>(?>{BELOW_100})|\d\d?\b)(?!{_COUNTED}|[.:]\d)(?=(?P<half> [ap]m\b)?)",
            _past_or_to,
        ),
        (
            rf"(?P<hour>(?>{BELOW_100})|\d\d?)(?:[ .]|(?<=[a-z])-|(?=\d\d [ap]m\b))"
            rf"(?P<minutes>(?>{_TWO_DIGITS})|\d\d\b)(?!{_COUNTED}|[.,]\d| {DIGIT} {DIGIT}\b)",
            _time,
        ),
        (
            rf"(?<=\bat )(?P<hour>(?>{BELOW_100})), (?P<minutes>fifteen|thirty|forty five)(?=[.?!]|$)",
            _time,
        ),
        (rf"{BELOW_100}(?= (?:(?-i:[AP]M)|o'clock))", lambda found: str(_number(found[0]))),
        (
            rf"(?P<century>(?:fif|six|seven|eigh|nine)teen|twenty) (?P<rest>(?>{_TWO_DIGITS}))(?!{_COUNTED})",
            _year,
        ),
    )
]
