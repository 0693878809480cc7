"""Numbers that stand alone: counts, years, ordinals, fractions, ranges and versions."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.spelling import DECIMAL, FRACTION, VULGAR_FRACTIONS
from voicedesk.text.normalisation.scanner import LINE_START, WORD_END, Match, Rule, starting_with

_ORDINAL_SUFFIX = "(?:st|nd|rd|th|ST|ND|RD|TH)"
_IDIOMS = {
    "24/7": "twenty-four seven",
    "9/11": "nine eleven",
    "50/50": "fifty-fifty",
    "20/20": "twenty-twenty",
}

_YEAR = r"(?:1\d|20)\d\d(?!\d|[.,]\d)"
_YEAR_CUE = r"\W(?:[Ii]n|[Ss]ince|[Bb]y|[Tt]he|[Uu]ntil|[Yy]ear|AD) "
_PLURAL_NOUN = r"(?:people|men|women|children|feet|[a-z]{2,20}[^\Wsuia]s)(?!\w)"
_OPERATOR = "(?:[+*×÷=]| / )"
_COUNTED_OR_CALCULATED = rf" {_PLURAL_NOUN}| ?{_OPERATOR}|[-–]\d{{3}}(?!\d)"
_SCORE_CUE = r"\W(?:[Rr]at(?:ed|ing)|[Ss]core|[Ss]cored)(?::| of| is| it)? "
_SCORE = r"(?P<amount>\d{1,3}(?:\.\d)?)/(?P<best>5|10|100)(?!\d)"


def _version(match: Match) -> str:
    prefix = "version " if match[0].startswith("v") else ""
    return prefix + " point ".join(map(spelling.integer, match[0].removeprefix("v").split(".")))


def _scientific(match: Match) -> str:
    exponent = f"{'minus ' if match['sign'] == '-' else ''}{spelling.cardinal(match['exponent'])}"
    return f"{spelling.amount(match['amount'])} times ten to the power of {exponent}"


def _score(match: Match) -> str:
    return f"{spelling.amount(match['amount'])} out of {spelling.cardinal(match['best'])}"


RULES = starting_with(
    rf"[\d.v{VULGAR_FRACTIONS}]",
    # A list's number. Its comma is part of the word, so it ends no phrase.
    Rule(rf"{LINE_START}\d{{1,3}}[.)](?= {{1,8}}\S)", lambda match: f"{spelling.cardinal(match[0][:-1])},"),
    Rule(r"(?<=\d)\d{1,30}", lambda match: spelling.digits(match[0])),  # digits that another rule left over
    Rule(r"v?\d{1,9}(?:\.\d{1,9}){2,8}|(?<!\w)v\d{1,3}(?:\.\d{1,9})?(?!\w)", _version),
    Rule(r"(?<=(?:[Vv]ersion|Python|iOS|macOS) )\d{1,3}\.\d{1,3}(?!\d)", _version),
    Rule(
        rf"(?P<amount>\d(?:\.\d{{1,30}})?)[eE](?P<sign>[-+])?(?P<exponent>\d{{1,3}}){WORD_END}", _scientific
    ),
    Rule(r"(?:480|720|1080|1440|2160)(?=p(?!\w))", lambda match: spelling.in_pairs(match[0])),
    Rule(rf"(?:{'|'.join(_IDIOMS)})(?![\d/])", lambda match: _IDIOMS[match[0]]),
    Rule(rf"{_SCORE}(?= (?:stars?|rating|points){WORD_END})|(?<={_SCORE_CUE}){_SCORE}", _score),
    Rule(
        rf"(?P<amount>{FRACTION})(?:{_ORDINAL_SUFFIX}s?{WORD_END})?",
        lambda match: spelling.amount(match["amount"]),
    ),
    Rule(
        rf"(?P<count>\d{{1,3}}(?:[,\u202f]\d{{3}}| 000){{1,3}}|\d{{1,12}}){_ORDINAL_SUFFIX}{WORD_END}",
        lambda match: spelling.ordinal("".join(filter(str.isdigit, match["count"]))),
    ),
    Rule(
        rf"{_YEAR}(?:(?<={_YEAR_CUE}....)|(?<!10..|{_OPERATOR} ?....)(?!{_COUNTED_OR_CALCULATED}))",
        lambda match: spelling.year(match[0]),
    ),
    Rule(DECIMAL, lambda match: spelling.amount(match[0])),
)
