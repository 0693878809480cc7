"""Words that the recogniser spells as old books do, and addresses that it spells out."""

import re
from collections.abc import Callable

from voicedesk.engines.common.lexicon import is_ordinary, tags_of
from voicedesk.text.dictation.dates import MONTH, PLAIN_MONTH, WEEKDAY
from voicedesk.text.number_words import SMALL

_TITLES = {"mister": "Mr.", "misses": "Mrs.", "missus": "Mrs.", "doctor": "Dr."}
_AFTER_DAY_OR_NIGHT = (
    r"(?:care|one|two|shift|school|class|club|mode|cent(?:er|re)|trip|bus|train|duty|\d+)s?\b"
)
_ENDINGS = "com|org|net|edu|gov|io|dev|info|co(?: dot |\\.)uk|ac(?: dot |\\.)uk"
_DOMAIN = rf"(?:[\w-]{{1,63}}(?: dot |\.)){{1,4}}(?:{_ENDINGS})\b"
_AFTER_HALF_OF_DAY = re.compile(rf"(?i){WEEKDAY}|{MONTH}\b|eastern|central|mountain|pacific")
_SIGNS = {" dot ": ".", " underscore ": "_", " at ": "@", " slash ": "/"}


def _title(found: re.Match[str]) -> str:
    """Abbreviates "doctor Patel", but not "the doctor Anna saw" or "he misses Anna"."""
    before = found.string[max(0, found.start() - 20) : found.start()].lower().split()[-1:]
    tag = next(iter(tags_of(before[0])), "") if before and before[0].isalpha() else "IN"
    is_joined = tag == "CC" and found[0] != "misses"
    is_title = (
        is_joined or tag in ("IN", "TO", "UH") or before == ["dear"] or found[0] in ("mister", "missus")
    )
    is_title |= found[0].lower() == "doctor" and tag.startswith("VB")
    return _TITLES[found[0].lower()] if is_title else found[0]


def _with_signs(address: str) -> str:
    return re.sub("|".join(_SIGNS), lambda sign: _SIGNS[sign[0]], address.lower())


def _mailbox(found: re.Match[str]) -> str:
    """Writes an e-mail address, but not for "look at example dot com"."""
    name = found["name"]
    is_mailbox = not is_ordinary(name) or re.fullmatch(
        "info|support|sales|hello|help|admin|contact|billing", name
    )
    return _with_signs(found[0]) if is_mailbox else found[0]


def _half_of_day(found: re.Match[str]) -> str:
    following = found.string[found.end() : found.end() + 20].split()[:1]
    opens_sentence = not following or (following[0].istitle() and not _AFTER_HALF_OF_DAY.match(following[0]))
    return f"{found['hour']} {found['half'].upper()}M" + "." * (found[0].endswith(".") and opens_sentence)


_RULES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (rf"(?<!\bday )(?<!\bnight )\b([Tt]o)[ -](day|night|morrow)\b(?! {_AFTER_DAY_OR_NIGHT})", r"\1\2"),
    (r"\bper cent\b", "percent"),
    (r"(?<=[Mm]ister and )misses\b", "missus"),
    (r"(?i)(?<!semi)-(?=colon\b|comma\b|hyphen\b)|(?<=\bhyphen)-", " "),
    (r"(?<=[a-z] )o'(?= [a-z])", "oh"),
    # Commands that the recogniser runs together with the word before.
    (r"(?i) ?comm(?:onu|une|anew) (?=paragraph\b)", " comma new "),
    (r"(?<=[a-z] )([A-Z]\w+)ful stop\b", r"\1 full stop"),
    (r"^Dear, (?=[A-Z]|mis[st])", "Dear "),
    (r"(?<![\w(.-])i(?=['’](?:m|d|ll|ve)\b| [a-z])", "I"),
    (rf"(?<![\w./@-])(?:{WEEKDAY}|{PLAIN_MONTH})\b(?![@/]|\.\w)", lambda found: found[0].title()),
    (r"\b(?:[Mm]ister|[Mm]iss[eu]s|[Dd]octor)(?= (?!I\b|Who\b)[A-Z])", _title),
    (
        rf"(?i)(?!one am I\b)(?P<hour>\d|\b(?:{'|'.join(SMALL)})) ?(?P<half>[ap])(?:\. ?| )?m\b\.?",
        _half_of_day,
    ),
    (rf"(?i)\b(?P<name>\w{{1,64}}(?:(?: dot | underscore |\.)\w{{1,64}}){{0,3}}) at {_DOMAIN}", _mailbox),
    (
        rf"(?i)\b(?=[\w.-]{{1,63}} dot )(?!(?:the|a) dot ){_DOMAIN}"
        r"(?! (?:bubble|boom|bust|crash|era)\b)(?: slash \w+)*",
        lambda found: _with_signs(found[0]),
    ),
)
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def respell(text: str) -> str:
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text
