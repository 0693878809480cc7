"""Correcting recognition errors in a request that matches no template."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache

from voicedesk.skills.slots.numbers import ANY_NUMBER, in_digits
from voicedesk.text.number_words import TENS

_VERBS = """
add alarm bring cancel carry check clear convert create cross delete divide explain extend give increase jot
launch lower make multiply mute note open pause pop pull put read remember remind remove repeat resume save
set shopping show skip speak start stick stop subtract summarise switch take tell timer turn wake write
"""
_NOUNS = """
alarm calculator celsius centimetres clipboard conversation copied countdown divided fahrenheit forecast
gallons grocery highlighted inches kilograms kilometres litres louder millilitres minutes multiplied notes
ounces percent quieter reminder reminders seconds selected shopping slower tablespoons teaspoons temperature
timer timers umbrella volume weather
"""
_OPENS_A_QUESTION = re.compile(
    r"wh(at|en|ere|ich|o|y)|how|is|are|was|were|do|does|did|can|should|not|but|the|i"
)
_WORD = re.compile(r"[^\W\d_]{3,20}")
_MAX_REQUEST_CHARACTERS, _MAX_GUESSES = 200, 4
# A recogniser has nothing to go by at the first word, and gets it wrong most often.
_MIN_VERB_SIMILARITY, _MIN_NAME_SIMILARITY, _MIN_NOUN_SIMILARITY = 0.75, 0.8, 0.85
_PHONETIC_RULES = [
    (re.compile(spelling), sound)
    for spelling, sound in {
        "(?<=..[^aeiou])e$": "",
        "[cs]h|j": "X",
        "th": "T",
        "ph|v": "f",
        "c(?=[eiy])|z": "s",
        "[cgq]": "k",
        "d": "t",
        "b": "p",
        "h": "",
        "[aeiouy]+": "a",
        r"(.)\1+": r"\1",
    }.items()
]
_COMMON_ERRORS = [
    (re.compile(rf"\b(?:{recognised})\b", re.IGNORECASE), meant)
    for recognised, meant in {
        r"time (?:a|or|her|er|of(?= for))(?! (?:day|week|year|two))|tamer|timber|thymer": "timer",
        r"(?:(?<=\ba )|(?<=minute )|(?<=second )|(?<=hour ))time(?= (?:for|on|called)\b|\W*$)": "timer",
        r"(?<=\bmy )time(?=\W*$)": "timer",
        r"^(?:said|sat|sit|sell)(?= (?:an?|the|my) )": "set",
        r"(?:^|(?<=please )|(?<=you ))(?:and|ad|at|had)(?= up |.* (?:list|timer|notes)(?: please)?\W*$"
        r"| an? (?:reminder|note|alarm|timer)\b)|(?:(?<=list )|(?<=list, ))at": "add",
        r"(?<=\bthe )time(?= (?:nearly|almost|still|done|finished|gone off)\b)": "timer",
        r"(?<=work )up": "out",
        r"^our(?= .* list\W*$)": "are",
        r"^kick(?= off .* list\W*$)": "tick",
        r"^kick(?= me to |.* from )": "take",
        r"^(?:an?|on|and) mute": "unmute",
        r"^(?:red|reed|reid)(?= (?:me|my|the|out|what) )": "read",
        r"^(?:paws|pores|pours)": "pause",
        r"alum|alam|^alone(?= for)": "alarm",
        r"to[ -]day's": "today's",
        r"(^how many [a-z ]{1,24}) and(?= .{1,40}$)": r"\1 in",
        r"time is her": "timers are",
        r"^some(?= up )": "sum",
        r"^counsel|^council": "cancel",
        r"(?<=the )whether|^whether(?= (?:in|for|to[dm]\w+))": "weather",
        r"(?:(?<=shopping )|(?<=grocery )|(?<=do ))(?:lists|least|lest)": "list",
        r"(?:(?<=^how much )|(?<=^how far )|(?<=^what ))as": "is",
        rf"(^(?:what|how|convert).{{0,30}}(?:{ANY_NUMBER}).{{1,30}}) and(?= [a-z ]{{1,24}}\W*$)": r"\1 in",
        rf"((?:{ANY_NUMBER})\w{{0,4}}) m(?=\W*$| (?:on|every|to|tomorrow)\b)": r"\1 am",
        rf"(?:(?<=timer )|(?<=alarm ))four(?= ?(?:{ANY_NUMBER})| an? )": "for",
        r"too?(?= (?:second|minute|hour)s\b)": "two",
        r"(?<=[a-z]s )two(?= [a-z]+\W*$)": "to",
        r"(\w{1,63})\. (?=(?:com|org|net|io)\W*$)": r"\1.",
        r"(?:two|too)[ -](?:do|due)|to[ -]due": "to-do",
    }.items()
]
_DIGIT = r"([1-9]|one|two|three|four|five|six|seven|eight|nine)"
_SPLIT_TENS = re.compile(rf"\b{_DIGIT} (?:to|of) {_DIGIT}\b(?=( (?!plus|minus|times)\w+s\b)?)", re.IGNORECASE)


def fix_common_errors(request: str) -> str:
    """Returns the request with common misrecognitions of commands corrected, for a second try at matching."""
    for recognised, meant in _COMMON_ERRORS:
        request = recognised.sub(meant, request)
    return _SPLIT_TENS.sub(_as_tens, request)


def _as_tens(found: re.Match[str]) -> str:
    """Rejoins a number: seventy-five comes as "seven to five", but "four to five minutes" may be a range."""
    tens, ones = in_digits(found[1].lower()), in_digits(found[2].lower())
    if tens < "3" or (tens < ones and found[3]):
        return found[0]
    return tens + ones if found[2].isdigit() else f"{TENS[int(tens) - 2]} {found[2]}"


def single_word_corrections(request: str) -> Iterator[str]:
    """Yields the request with one word replaced by a command word that sounds like it.

    "Hansel my alarm" gives "cancel my alarm".
    """
    guesses = 0
    for found in _WORD.finditer(request) if len(request) < _MAX_REQUEST_CHARACTERS else ():
        for meant in _similar_words(found[0].lower(), is_first=found.start() == 0):
            if (guesses := guesses + 1) > _MAX_GUESSES:
                return
            yield request[: found.start()] + meant + request[found.end() :]


def sounds_like(recognised: str, name: str) -> bool:
    """Whether the text may be a name that the recogniser spelt phonetically, such as "Spartify"."""
    return (
        len(recognised) > 5
        and recognised[0] == name[:1]
        and _similarity(recognised, name) >= _MIN_NAME_SIMILARITY
    )


@lru_cache(4096)
def _similar_words(word: str, *, is_first: bool) -> list[str]:
    known, threshold = (
        (_VERBS.split(), _MIN_VERB_SIMILARITY) if is_first else (_NOUNS.split(), _MIN_NOUN_SIMILARITY)
    )
    if word in known or word == "times" or _OPENS_A_QUESTION.fullmatch(word):
        return []
    word = re.sub(r"(?<=..)(.)\1?ed$", r"\1", word) if is_first else word  # "pop the" is "popped the"
    scores = {each: _similarity(word, each) for each in get_close_matches(word, known, 6, 2 * threshold - 1)}
    return sorted((each for each in scores if scores[each] >= threshold), key=lambda each: -scores[each])[:2]


def _similarity(recognised: str, meant: str) -> float:
    """Returns the mean of the spellings' and the phonetic keys' similarities, from 0 to 1."""
    pairs = (recognised, meant), (_phonetic_key(recognised), _phonetic_key(meant))
    return sum(SequenceMatcher(None, *pair).ratio() for pair in pairs) / 2


def _phonetic_key(word: str) -> str:
    for spelling, sound in _PHONETIC_RULES:
        word = spelling.sub(sound, word)
    return word
