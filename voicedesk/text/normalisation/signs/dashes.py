"""Tells a minus sign from a range and a hyphen, and reads the signs after blood groups and grades."""

import regex

from voicedesk.text.normalisation.scanner import Match, Rule
from voicedesk.text.normalisation.signs.names import Names
from voicedesk.text.normalisation.signs.terms import NUMBER, OPERATOR, TERM_AFTER, TERM_BEFORE

_RANGE_START = (
    r"(?:[\d%°\p{Sc}¼-¾⅐-⅞]"
    r"|\d ?(?:[ap]\.?m\.?|[AP]\.?M\.?|°[CF]|th|st|nd|rd|[kKhs]|[kcm]?[mgl]|min|Uhr))"
)
_IN_ARITHMETIC = (
    r"(?:(?=(?:[-+*/×÷^²³\d.() ]|\pL(?!\pL)){1,40}(?:=|equals|is -?\d))"
    rf"|(?<=(?:{OPERATOR}|[Ww]hat is|[Ww]hat['’]s|[Cc]alculate) ?\(?[\d.,a-z²³]{{1,20}} ?.))"
)
_SPAN_OR_SCORE = regex.compile(
    r"(?i)\b(?:from|open|hours|work|won|win|lost|beat|led|lead|score|ended|final|von|de|da|dalle|das)"
)
_BLOOD = r"(?:[Bb]lood|[Bb]lut|[Ss]ang|[Dd]onor|Rh|[Tt]ype|[Gg]rupo|[Gg]ruppo|[Gg]roupe)"
# As in "A- and B-list" and "5- to 10-year", where the rest of the word comes later.
_SUSPENDED = r"(?:, \w{1,3}-){0,3},? (?:and|or|to|und|oder|bis) \w{1,12}-\pL"
_TRAILING = rf"(?![-–+\w(]|(?<=-){_SUSPENDED})"
_LABEL = r"(?i:vitamin|option|plan|step|part|section|choice|answer|point|phase|hepatitis)"
_SWITCH = r" (?:flag|option|switch|argument)"
_GRADE_OR_ION = r"(?:[\W--\-](?:[A-F]|AA|AAA|BB|BBB|CCC|Cl|Br|OH|e)|[A-Z][\d₂-₄])"


def rules(names: Names) -> tuple[Rule, ...]:
    minus = names["−"]

    def blood_group(match: Match) -> str:
        return names["positive" if match[0] == "+" else "negative"]

    def range_or_minus(match: Match) -> str:
        """Reads a dash between falling numbers as a minus, unless they are hours or a score."""
        is_cued = _SPAN_OR_SCORE.search(match["lead"])
        return minus if int(match["left"]) > int(match["right"]) and not is_cued else names["range"]

    return (
        Rule(rf"[-–−+](?<=\W(?:O|AB|Rh|RhD).|{_BLOOD}[^\n]{{0,80}}\W[AB0].){_TRAILING}(?! \d)", blood_group),
        Rule(rf"[-–−+](?<=\W[AB].)(?= {_BLOOD})", blood_group),
        Rule(rf"[-–](?<={_GRADE_OR_ION}.|\W(?:O|AB).|\w\+.)(?<!{_LABEL} ..){_TRAILING}", minus),
        Rule(r"-(?<=\d.)(?![^.;)\n]|\.\d)", minus),
        Rule(rf"\+-(?<!\d..)(?= ?{NUMBER})", names["±"]),
        Rule(rf"[-–](?<={TERM_BEFORE} ?.)(?= ?{TERM_AFTER}){_IN_ARITHMETIC}", minus),
        Rule(r"[-–](?<=\w .)(?= \w{1,20} =)|[-–](?<=(?<== )\w{1,20} .)(?= \w)", minus),
        Rule(
            r"-(?<=(?P<lead>[^\n]{0,30})(?<![-\w.,:])(?P<left>-?\d{1,9}) .)"
            r"(?= (?P<right>-?\d{1,9})(?![\w:]|[.,]\d| [ap]\.?m))"
            r"(?<!\W[12]\d{3} .)",
            range_or_minus,
        ),
        Rule(rf"[-–](?:(?<={_RANGE_START}.)|(?<={_RANGE_START} .)(?= ))(?= ?[-−+]?{NUMBER})", names["range"]),
        Rule(rf"[-–](?<![-\w)].)(?={NUMBER}|\((?:\d|-\d)|[a-z](?![\w'’]|{_SWITCH}))", minus),
        Rule(r"[-–](?<=(?:UTC|GMT|[\W\d][abknxyz]|[²³)]).)(?=\d)", minus),
        Rule(r"-(?<=(?:[\W\d][a-z]|[²³]) .)(?= (?:\d|[a-z](?!\w)))|-(?<=\d .)(?= [xyzn(](?!\pL))", minus),
        Rule(r"[-–](?<=, {1,2}.)(?= ?[,\n])", names["-"]),  # all that a table's cell holds
        Rule(r"–(?<=\w.)(?=\w)", names["range"]),
    )
