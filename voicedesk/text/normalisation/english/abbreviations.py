"""Everyday abbreviations."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.stops import DOT, DOT_BEFORE_NAME
from voicedesk.text.normalisation.scanner import WORD_END, Rule, any_of, starting_with

# Something always follows these, so their dot never ends a sentence.
_LEADING = {
    "e.g": "for example", "i.e": "that is", "vs": "versus", "cf": "compare", "approx": "approximately",
    "a.k.a": "also known as", "aka": "also known as", "incl": "including", "esp": "especially",
    "w/o": "without", "and/or": "and or",
}  # fmt: skip
# These are abbreviations only before a number.
_NUMBERING = {
    "vol": "volume", "ch": "chapter", "fig": "figure", "p": "page",
    "pp": "pages", "apt": "apartment", "ste": "suite", "ext": "extension", "tel": "telephone",
    "c": "circa", "ca": "circa",
}  # fmt: skip
_TRAILING = {"etc": "et cetera", "et al": "and others", "misc": "miscellaneous", "N/A": "not applicable"}
_IN_NAMES = {
    "Jr": "Junior", "Sr": "Senior", "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation",
    "Bros": "Brothers", "Dept": "Department", "dept": "department", "Univ": "University", "Ph.D": "PhD",
}  # fmt: skip


def _expanding(table: dict[str, str], ending: str) -> Rule:
    readings = {
        key[0].upper() + key[1:]: value[0].upper() + value[1:] for key, value in table.items()
    } | table
    return Rule(rf"(?P<name>{any_of(readings)}){WORD_END}{ending}", lambda match: readings[match["name"]])


RULES = starting_with(
    "[a-zA-Z]",
    _expanding(_LEADING, r"\.?"),
    # "Symphony No. 5", but "No. 5 is wrong" answers a question.
    Rule(r"No(?<=(?:\w |\()No)\.(?= ?\d)", "number"),
    _expanding(_NUMBERING, r"(?<!\W[CP])\.(?= ?\d)"),
    _expanding(_TRAILING, DOT),
    _expanding(_IN_NAMES, DOT_BEFORE_NAME),
    Rule(rf"Co(?=\.)(?<=\w{{2}} ..|& ..){DOT_BEFORE_NAME}", "Company"),
    Rule(r"w/(?= )", "with"),
    Rule(rf"(?P<group>AB|[ABO]) ?\+ve{WORD_END}", "{group} positive".format_map),
    Rule(rf"(?P<group>AB|[ABO]) ?-ve{WORD_END}", "{group} negative".format_map),
    Rule(r"v\.(?= \p{Lu})", "versus"),
    Rule(
        rf"[a-zA-Z](?:\.[a-zA-Z]){{1,9}}{WORD_END}{DOT_BEFORE_NAME}",
        lambda match: spelling.letters(match[0]),
    ),
)
