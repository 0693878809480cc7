"""People and streets: titles, initials, Roman numerals and addresses."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.stops import DOT_BEFORE_NAME, NAME, OPENER
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, any_of, starting_with

TITLES = {
    "Mr": "Mister", "Mrs": "Missus", "Ms": "Miz", "Dr": "Doctor", "Prof": "Professor", "St": "Saint",
    "Mt": "Mount", "Ft": "Fort", "Rev": "Reverend", "Fr": "Father", "Hon": "Honorable", "Pres": "President",
    "Gov": "Governor", "Sen": "Senator", "Rep": "Representative", "Gen": "General", "Col": "Colonel",
    "Maj": "Major", "Capt": "Captain", "Lt": "Lieutenant", "Sgt": "Sergeant", "Adm": "Admiral",
}  # fmt: skip
_STREETS = {
    "St": "Street", "Dr": "Drive", "Ave": "Avenue", "Rd": "Road", "Blvd": "Boulevard", "Ln": "Lane",
    "Ct": "Court", "Pl": "Place", "Sq": "Square", "Hwy": "Highway", "Pkwy": "Parkway",
}  # fmt: skip
COMPASS = {
    "N": "North", "S": "South", "E": "East", "W": "West",
    "NE": "Northeast", "NW": "Northwest", "SE": "Southeast", "SW": "Southwest",
}  # fmt: skip
_RULERS = (
    "Alexander Alfonso Benedict Boniface Catherine Charles Christian Clement Constantine Darius Edward "
    "Elizabeth Felipe Ferdinand Francis Frederick George Gregory Gustav Henry Innocent Ivan James John Leo "
    "Leopold Louis Mary Mehmed Napoleon Nicholas Otto Paul Peter Philip Pius Ramesses Ramses Richard "
    "Robert Cleopatra Thutmose Urban Victor Wilhelm William"
)
_NUMBERED = "War Part Chapter Volume Book Act Scene Phase Stage Type Class Level Title Article Episode Bowl"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}

_CAPITALISED = r"\p{Lu}\pL{1,20}"
_STREET_NAME = rf"(?:(?:[NSEW]{{1,2}}\.?|{_CAPITALISED}|\d{{1,3}}(?:st|nd|rd|th)) )"
_STREET = any_of(_STREETS)
_ANY_STREET = rf"(?:{_STREET}|{any_of([*_STREETS.values(), 'Way'])}){WORD_END}"
STREET_AFTER_COMPASS = rf" {_STREET_NAME}{{1,2}}{_ANY_STREET}"
_ROMAN = r"(?P<roman>(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3}))(?<=[IVXL])(?![\w&]|-\pL|['’](?!s))"
_RULER = any_of(_RULERS.split())
_NOT_THE_PRONOUN = r"(?!I (?!of |is |has |[(]))"


def _roman(match: Match) -> int:
    values = [_ROMAN_VALUES[letter] for letter in match["roman"]]
    return sum(
        -value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)
    )


def _counting(match: Match) -> str:
    return spelling.cardinal(_roman(match))


def _regnal(match: Match) -> str:
    return f"the {spelling.ordinal(_roman(match))}"


def _street(match: Match) -> str:
    return _STREETS[match["name"]]


def _compass(match: Match) -> str:
    return COMPASS[match["name"]]


_HOUSE_NUMBER = Rule(
    rf"[1-9]\d{{2,3}}(?=[A-D]? {_STREET_NAME}{{1,3}}{_ANY_STREET})", lambda match: spelling.in_pairs(match[0])
)
_STREET_AND_TITLE_RULES = (
    Rule(rf"(?P<name>[NS][EW]?|[EW])(?<=\d \w\w?)\.?(?={STREET_AFTER_COMPASS})", _compass),
    Rule(rf"(?P<name>[NS][EW]?|[EW])(?<={_ANY_STREET}\.?,? \w\w?)(?![-\w]|\.\pL|\. \p{{Lu}}\.)", _compass),
    # "St." and "Dr." are streets after a house number, titles before a name, and else streets after one.
    Rule(
        rf"(?P<name>{_STREET}){WORD_END}(?<=(?:\d[A-D]? {_STREET_NAME}{{1,3}}|\d(?:st|nd|rd|th) )\w{{2,4}})"
        rf"(?<!\W(?:[AP]M|{OPENER}) \w{{2,4}}){DOT_BEFORE_NAME}",
        _street,
    ),
    Rule(
        rf"(?P<name>{any_of(TITLES)})(?:\.|(?<!Gen|Rep|Rev|Hon|Sen|Col))(?= {NAME})"
        rf"|(?P<name>Mrs?|Ms|Prof)(?:\.|{WORD_END})",
        lambda match: TITLES[match["name"]],
    ),
    Rule(
        rf"(?P<name>{_STREET}){WORD_END}(?<={_CAPITALISED} \w{{2,4}})"
        rf"(?<!\W{OPENER} \w{{2,4}}){DOT_BEFORE_NAME}",
        _street,
    ),
    Rule(rf"Dr{WORD_END}{DOT_BEFORE_NAME}", TITLES["Dr"]),
)
_ROMAN_RULES = (
    Rule(rf"(?<=\W{any_of(_NUMBERED.split())} ){_ROMAN}", _counting),
    Rule(rf"(?<=\W(?:King|Queen|Pope|Emperor|Tsar) {_CAPITALISED} ){_ROMAN}", _regnal),
    Rule(rf"(?<=\W{_RULER} ){_NOT_THE_PRONOUN}(?!L|[IVX]\. {NAME}){_ROMAN}", _regnal),
    Rule(rf"(?=I[IV])(?<=\W{_RULER} (?:\p{{Lu}}\. )?{_CAPITALISED} ){_ROMAN}", _regnal),
    Rule(
        rf"(?=[IVX]{{2}})(?!XXX?{WORD_END})(?<=\p{{Lu}}\p{{Ll}}{{2,20}} )(?<!\W{OPENER} ){_ROMAN}", _counting
    ),
)
_INITIAL = Rule(
    rf"(?<![\w°])(?:.\.(?= \p{{Lu}}\.)|[^I]\.(?<!(?:[Vv]itamin|[Pp]lan|[Oo]ption|\Wis) ..)(?= {NAME}))",
    lambda match: match[0][0],
)
RULES = (
    _HOUSE_NUMBER,
    *starting_with("[IVXL]", *_ROMAN_RULES),
    *starting_with(r"\p{Lu}", *_STREET_AND_TITLE_RULES, _INITIAL),
)
