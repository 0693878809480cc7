"""Amounts, money and strings of digits, as people type them. A count below ten stays a word."""

import re
from decimal import Decimal

from voicedesk.text.dictation.dates import AT, LABEL, MONTH, STREET, is_near, preceded_by, write_dates
from voicedesk.text.number_words import BELOW_100, DIGIT, LARGE, SMALL, TENS, WHOLE, value_of

_SPOKEN_DIGIT = rf"(?:(?:double|triple) )?(?:{DIGIT}|oh)\b"
_AMOUNT = r"\d[\d,]{0,20}(?:\.\d{1,20})?"
_CURRENCIES = {"dollar": "$", "euro": "€", "pound": "£"}
_UNIT = re.compile(
    r"(?i) (?:percent|dollars?|euros?|pounds|cents|pence|degrees|kilos?|[kmgt]\w{3}bytes?"
    r"|(?:kilo|milli|centi)?(?:gram|met(?:er|re)|lit(?:er|re))s?|ounces|inches|miles per|mph|kg|km"
    r"|[mb]illion|trillion)\b"
)
_LABELLED = re.compile(rf"(?i)(?<!\bthe )(?<!\ba )(?:{LABEL}|\b(?-i:(?=[A-Z])){MONTH}) $")
_PRICED = re.compile(r"(?i)\b(?:costs?|paid|pay|price is|priced at|only|for|was|is) $")
_VAGUE = re.compile(r"(?i)\b(?:few|several|couple(?: of)?|many|some|half|quarter of|past|quarter to) $")
_BEFORE_YEAR = re.compile(rf"(?i)(?:\b(?:in|since|year|until|by|from|of|{MONTH})|\d(?:st|nd|rd|th)),? $")
_RANGE = re.compile(rf"(?i) (?:to|or|out of) ({WHOLE.pattern})")
_SCALED_RANGE = re.compile(
    rf"(?i)(?<!hundred )(?<!thousand )(?<!and )\b{BELOW_100} (?:to|or) {BELOW_100} (?:hundred|thousand)"
)
_MONEY_WORDS = re.compile(
    r"(?i)\b(?:costs?|pa(?:y|id|ys|yment)|price|bill|rent|owes?|fees?|spen[dt]|budget|total|tickets?|charged?"
    r"|worth|salary|earns?|refund|deposit|invoice|sold|bought|fare|cash|len[dt]|borrow|transfer|raised|pence"
    r"|quoted?|amount|expenses?|discount|sale|sav(?:e|ed|ings?)|donat\w+|loan|tax|balance|profit|wages?|fined?"
    r"|comes? to|came to|each|an? (?:month|year|night|hour|head)|per|[mb]illion)\b"
)
_WEIGHT_WORDS = re.compile(
    r"(?i)\b(?:weigh\w*|los[te]|gained|heav\w+|lighter|load|lift\w*|capacity|ounces|pounds? of)\b"
)
_MAX_RANGE_CHARACTERS = 40


def write_numbers(text: str) -> str:
    text = _HYPHENATED.sub(r"\1 \2", text)
    text = write_dates(_LONG_DIGITS.sub(_digits, text))
    for pattern, write in _RULES:
        text = pattern.sub(write, text)
    return text


def _spell(words: str) -> str:
    """Returns the digits of numbers said one after another: "double four oh twelve" is "44012"."""
    words = re.sub(r"double (\w+)", r"\1 \1", re.sub(r"triple (\w+)", r"\1 \1 \1", words.lower()))
    return "".join(str(value_of(each)) for each in re.findall(rf"\b(?:{BELOW_100}|oh\b)", words))


def _digits(found: re.Match[str]) -> str:
    groups = [_spell(group) for group in found[0].split(",")]
    digits = "".join(groups)
    if len(groups) > 1 and max(map(len, groups)) == 1:  # counting
        return found[0]
    if len(digits) in (7, 10) and digits[0] != "0":
        return "-".join(filter(None, (digits[:-7], digits[-7:-4], digits[-4:])))
    return " ".join(groups)


def _decimal(found: re.Match[str]) -> str:
    whole, *parts = found[0].lower().split(" point ")
    if whole == "one" and preceded_by(AT, found) and not _UNIT.match(found.string, found.end()):
        return found[0]  # "at one point two people left"
    return ".".join([f"{value_of(whole):,}", *map(_spell, parts)])


def _run(found: re.Match[str]) -> str:
    """Writes numbers that follow each other without adding up, as in "room two fifteen"."""
    numbers = re.findall(rf"\b(?:{BELOW_100}|oh\b)", found[0].lower())
    if len(numbers) == 1:
        return found[0]
    if found.string.startswith(" times", found.end()):
        return found[0]
    if preceded_by(_LABELLED, found) or STREET.match(found.string, found.end()):
        return _spell(found[0])
    if len(numbers) == 2 and value_of(numbers[1]) >= 10 and preceded_by(_PRICED, found):
        is_price = numbers[0] != numbers[1] and not re.match(r" \w+ \w+s\b", found.string[found.end() :][:40])
        return ".".join(map(_spell, numbers)) if is_price else found[0]
    return _spell(found[0]) if len(numbers) > 2 and "" not in numbers else found[0]


def _cardinal(found: re.Match[str]) -> str:
    words, text, end = found[0].lower(), found.string, found.end()
    value, has_unit = value_of(words), bool(_UNIT.match(text, end))
    is_name = found[0] != words and preceded_by(_MID_SENTENCE, found)
    is_round = re.fullmatch(rf"(?:a )?(?:hundred|{LARGE})", words)
    is_in_run = preceded_by(_AFTER_NUMBER, found) or _BEFORE_NUMBER.match(text, end)
    if is_name or _shares_a_scale(found) or preceded_by(_VAGUE, found) or (is_in_run and not has_unit):
        return found[0]
    if is_round and not (has_unit and re.fullmatch("a (?:hundred|thousand)", words)):
        return found[0]
    opens_sentence = found[0] != words and " " not in words
    if (value < 10 or opens_sentence) and not (has_unit or _is_in_digits(found)):
        return found[0]
    if scale := re.fullmatch(r"((?:(?!illion|thousand).)+) (\w+illion)", words):
        return f"{value_of(scale[1])} {scale[2]}"
    value = value.normalize() + 0  # "2.5 thousand" has no decimals
    is_year = 1900 <= value < 2100 and not has_unit and preceded_by(_BEFORE_YEAR, found)
    return f"{value}" if is_year or preceded_by(_LABELLED, found) else f"{value:,}"


def _shares_a_scale(found: re.Match[str]) -> bool:
    """Whether it is one end of a range such as "five to ten thousand", whose scale may be that of both."""
    start = max(0, found.start() - _MAX_RANGE_CHARACTERS)
    ranges = _SCALED_RANGE.finditer(found.string, start, found.end() + _MAX_RANGE_CHARACTERS)
    return any(each.start() <= found.start() < each.end() for each in ranges)


def _is_in_digits(found: re.Match[str]) -> bool:
    """Whether a small number is a label, a house's number or the start of a range such as "5 to 15"."""
    upper = _RANGE.match(found.string, found.end())
    if upper and (value_of(upper[1].lower()) >= 10 or _UNIT.match(found.string, upper.end())):
        return True
    is_label = preceded_by(_LABELLED, found) and not re.match(
        r" (?:of|more|\w+s)\b", found.string[found.end() :][:30]
    )
    return is_label or bool(STREET.match(found.string, found.end()))


def _money(found: re.Match[str]) -> str:
    currency, cents = found["currency"].lower(), found["cents"] or found["bare_cents"]
    if currency == "pound" and (is_near(_WEIGHT_WORDS, found) or not (cents or is_near(_MONEY_WORDS, found))):
        return found[0]
    return _CURRENCIES[currency] + found["amount"] + (f".{Decimal(cents):02}" if cents else "")


_HYPHENATED = re.compile(rf"(?i)(?<![\w-])({'|'.join(TENS)})-({DIGIT})(?![\w-])")
_LONG_DIGITS = re.compile(rf"(?i)(?<!point )\b(?!oh,){_SPOKEN_DIGIT}(?:,? {_SPOKEN_DIGIT}){{3,30}}")
_MID_SENTENCE = re.compile(r"[\w,] $")
_AFTER_NUMBER = re.compile(rf"(?i)\b(?:{'|'.join(SMALL)}) $")
_BEFORE_NUMBER = re.compile(rf"(?i) (?:{'|'.join(SMALL)}|past|and a half|thirds?|quarters|fifths|tenths)\b")
_RULES = [
    (re.compile(rf"(?<![\w$£€'’-])(?:{pattern})(?![\w'’-])", re.IGNORECASE), write)
    for pattern, write in (
        (rf"{WHOLE.pattern}(?: point(?: (?:oh\b|{BELOW_100})){{1,20}}){{1,3}}", _decimal),
        (
            rf"(?<!hundred )(?<!and )(?>{BELOW_100})(?: (?>oh\b|{BELOW_100})){{1,8}}(?! hundred| {LARGE})",
            _run,
        ),
        (rf"(?>{WHOLE.pattern})", _cardinal),
        (
            rf"(?P<amount>{_AMOUNT}(?: {LARGE})?) (?P<currency>dollar|euro|pound)s?"
            r"(?: (?:and )?(?P<cents>\d\d?) (?:cents?|pence|p)"
            r"| (?P<bare_cents>\d\d)(?=[.,?!](?!\d)|$| (?:for|each|an?|per|in|on|at|to|and)\b))?",
            _money,
        ),
        (rf"({_AMOUNT}) percent", lambda found: f"{found[1]}%"),
        (rf"(?<!\d )(?:minus|negative) ({_AMOUNT})(?= degrees)", lambda found: f"-{found[1]}"),
    )
]
