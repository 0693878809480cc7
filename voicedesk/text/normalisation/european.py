"""Text normalisation for languages other than English, with numbers as continental Europe writes them."""

import unicodedata
from functools import cache

import regex
from unicode_rbnf import RbnfEngine

from voicedesk.text.normalisation import signs
from voicedesk.text.normalisation.scanner import WORD_END, Grammar, Match, Rule, any_of, starting_with
from voicedesk.text.normalisation.signs.names import sign_names
from voicedesk.text.normalisation.signs.terms import PRIME
from voicedesk.text.normalisation.vocabulary import NumberWords, vocabularies
from voicedesk.text.normalisation.words import COMMON_RULES

_MAX_COUNT_DIGITS = 15  # the library's rules lose precision above the trillions
_MAX_UNGROUPED_DIGITS = 9

# 1.234,5 and 1 234,5. Chat models also write 1,234,567 and 3.14, which can mean nothing else.
_GROUPED = r"(?!0)\d{1,3}(?:(?:[. '’\u202f]\d{3}(?!\d)){1,9}|(?:,\d{3}(?!\d)){2,9})"
_AMOUNT = rf"(?P<whole>{_GROUPED}|\d{{1,30}}+)(?:[.,](?P<decimals>\d{{1,30}}+))?"
_CURRENCIES = ("€", "$", "£", "R$", "US$")
_SCALE = r"(?P<scale>(?:[Mm]il[lh]?i?[oóõãa]|bilh)\pL{1,4})(?!\w)"
_DAY, _MONTH = r"(?P<day>0?[1-9]|[12]\d|3[01])", r"(?P<month>0?[1-9]|1[0-2])"
_HOUR, _MINUTE = r"(?P<hour>[01]?\d|2[0-4])", r"(?P<minute>[0-5]\d)(?!\d)"
_ORDINAL_MARKS = {
    "fr": r"(?:(?P<feminine>re|ère)|er|e|ème)",
    **dict.fromkeys(("es", "it", "pt"), r"\.?(?:(?P<feminine>ª)|º)"),
}
# German writes "3." for "third", and its ending follows the word before.
_BEFORE_ORDINAL = {"der die das": "", "am im vom zum beim zur dem den des seit bis ab": "-n"}
_ORDINAL_ENDINGS = {word: ending for words, ending in _BEFORE_ORDINAL.items() for word in words.split()}
_LEFT_TO_THE_VOICE = r"(?:(?<!\w)-)?\d{1,30}+(?:[.,:]\d{1,30}+){0,9}%?|[\p{Sm}\p{Sc}\p{No}°№§--[|~]]"
_LAST_WORD = regex.compile(r"(?r)(\pL+) \Z")


@cache
def grammar(language: str) -> Grammar:
    """Returns a language's rules.

    In one that has no file, digits and signs are left for the voice to read.
    """
    vocabulary = vocabularies().get(language)
    if vocabulary and vocabulary.reading:
        return Grammar(*_Verbaliser(language, vocabulary.reading).rules(), *COMMON_RULES)
    return Grammar(Rule(_LEFT_TO_THE_VOICE), *COMMON_RULES)


class _Verbaliser:
    def __init__(self, language: str, words: NumberWords) -> None:
        self._language, self._words = language, words
        self._signs = sign_names(language)
        self._engine = RbnfEngine.for_language(language)

    def rules(self) -> list[Rule]:
        words = self._words
        currency = any_of(sign for sign in _CURRENCIES if sign in words.units)
        clock = f"(?: (?:Uhr|h|horas){WORD_END})?"
        numbers = starting_with(
            r"\d",
            Rule(rf"(?P<year>\d{{4}})-{_MONTH}-{_DAY}(?!\d)", self._date),
            Rule(rf"{_DAY}[./]{_MONTH}[./](?P<year>\d{{4}})(?!\d)", self._date),
            Rule(rf"{_HOUR}(?::|h| h |\.(?=\d\d Uhr)){_MINUTE}{clock}", self._time),
            *self._ordinal_rules(),
            Rule(r"(?<=\s[*#]{1,2})(?<!\s#)\d{2,20}|\d{1,20}+(?=#)", lambda match: self._digits(match[0])),
            Rule(rf"(?<=(?P<arc>°) ?(?:[\d.,]{{1,9}}['’′] ?)?){_AMOUNT}(?P<mark>''|['’′\"”″])", self._primed),
            Rule(rf"(?<!\pL)(?!\d{{4}}){_AMOUNT}(?P<mark>{PRIME})", self._primed),
            Rule(rf"{_AMOUNT} {_SCALE} (?P<unit>{currency})", self._millions),
            Rule(rf"{_AMOUNT} ?(?P<unit>{any_of(words.units)})(?![\w'’])", self._measure),
            Rule(_AMOUNT, self._amount),
        )
        return [
            *numbers,
            Rule(rf"(?P<unit>{currency}) ?{_AMOUNT} {_SCALE}", self._millions),
            Rule(rf"(?P<unit>{currency}) ?{_AMOUNT}", self._measure),
            Rule(
                rf"(?P<unit>\p{{Sc}}) ?{_AMOUNT}",
                lambda match: f"{self._amount(match)} {self._signs[match['unit']]}",
            ),
            Rule(r"[¼-¾⅐-⅞↉](?<=(?P<mixed>\d ?)?.)", self._fraction),
            Rule(rf"[NSEWO](?<=\d ?[°′″'\"] ?.){WORD_END}(?!['’])", lambda match: self._signs[match[0]]),
            Rule(r"[Nn]\.?[°º](?= ?\d)", self._signs["№"]),
            Rule(r"https?://", ""),
            Rule(r"(?<=\w\w)\.(?=[a-z]{2})", self._signs["."]),
            Rule(r"/(?<=\d ?[\pL\p{Sc}]{1,4}.)(?=\pL)", self._signs["per"]),
            Rule(r"(?<=\pL\pL)/", ""),
            Rule(r"\*(?<=\pL\pL.)(?=in(?:nen)?(?!\w))", ""),  # German's "Lehrer*innen"
            Rule(rf"(?<!\w){any_of(words.abbreviations)}(?<!\.)(?!\w)", self._abbreviation),
            Rule(rf"(?<!\w){any_of(words.abbreviations)}(?<=[.°])", self._abbreviation),
            *signs.rules(self._language, self._spell),
            Rule("/", self._signs["over"]),
        ]

    def _ordinal_rules(self) -> list[Rule]:
        if mark := _ORDINAL_MARKS.get(self._language):
            return [Rule(rf"(?P<whole>\d{{1,3}}){mark}{WORD_END}", self._ordinal)]
        months, before = any_of(self._words.months.split()), any_of(_ORDINAL_ENDINGS)
        pattern = rf"(?P<whole>\d{{1,2}})\.(?= {months})|(?<=\W(?i:{before}) )(?P<whole>\d{{1,3}})\.(?= \pL)"
        return [Rule(pattern, lambda match: self._german_ordinal(int(match["whole"]), match))]

    def _spell(self, number: int, ruleset: str = "numbering") -> str:
        return self._engine.format_number(number, ruleset_names=[f"spellout-{ruleset}"]).text

    def _digits(self, written: str) -> str:
        return " ".join(self._spell(unicodedata.digit(char)) for char in written if char.isdigit())

    def _amount(self, match: Match, ruleset: str = "numbering") -> str:
        decimals = match["decimals"]
        whole = self._whole(match["whole"], "numbering" if decimals else ruleset)
        return f"{whole} {self._words.point} {self._digits(decimals)}" if decimals else whole

    def _whole(self, written: str, ruleset: str) -> str:
        plain = regex.sub(r"\D", "", written)
        longest = _MAX_UNGROUPED_DIGITS if plain == written else _MAX_COUNT_DIGITS
        if written.startswith("0") or len(plain) > longest:
            return self._digits(plain)
        is_year = self._language == "de" and ruleset == "numbering" and len(written) == 4
        return self._spell(int(plain), "numbering-year" if is_year else ruleset)

    def _unit(self, sign: str, *, one: bool) -> tuple[str, str]:
        """Returns a unit's name, and the RBNF rule set for a number before it."""
        entry = self._words.units[sign]
        names = entry.removeprefix("*").split("|")
        return names[0 if one else -1], "cardinal-feminine" if entry[0] == "*" else "cardinal-masculine"

    def _measure(self, match: Match) -> str:
        sign, whole, decimals = match["unit"], match["whole"], match["decimals"] or ""
        in_cents = sign in _CURRENCIES and len(decimals) == 2
        name, ruleset = self._unit(sign, one=whole == "1" and (in_cents or not decimals))
        if not in_cents:
            return f"{self._amount(match, ruleset)} {name}"
        amount = f"{self._whole(whole, ruleset)} {name}"
        cents = int(decimals)
        return self._words.money.format(amount=amount, cents=self._spell(cents)) if cents else amount

    def _millions(self, match: Match) -> str:
        name, _ = self._unit(match["unit"], one=False)
        amount = self._amount(match, "cardinal-feminine" if self._language == "de" else "cardinal-masculine")
        of = "d'" if self._language == "fr" and name[0] == "e" else f"{self._words.of} ".lstrip()
        return f"{amount} {match['scale']} {of}{name}"

    def _primed(self, match: Match) -> str:
        """Reads prime marks: after degrees as minutes and seconds of arc, and else as feet and inches."""
        single, double = ("minutes", "seconds") if match["arc"] else ("feet", "inches")
        unit = single if match["mark"] in "'’′" else double
        return f"{self._amount(match)} {self._signs[unit]}"

    def _fraction(self, match: Match) -> str:
        top, bottom = (self._spell(int(part)) for part in unicodedata.normalize("NFKC", match[0]).split("⁄"))
        spoken = self._signs.get(match[0], f"{top} {self._signs['over']} {bottom}")
        return f"{self._signs['&']} {spoken}" if match["mixed"] else spoken

    def _time(self, match: Match) -> str:
        hour, minute = int(match["hour"]), int(match["minute"])
        hours, feminine = self._unit("h", one=hour == 1)
        spelled = self._spell(hour, "cardinal-masculine" if self._language == "de" else feminine)
        template = self._words.time if minute else self._words.hour
        return template.format(hour=spelled, hours=hours, minute=self._spell(minute))

    def _date(self, match: Match) -> str:
        day = int(match["day"])
        if self._language == "de":
            spelled = self._german_ordinal(day, match)
        else:
            spelled = (day == 1 and self._words.first) or self._spell(day)
        month = self._words.months.split()[int(match["month"]) - 1]
        return self._words.date.format(day=spelled, month=month, year=self._whole(match["year"], "numbering"))

    def _ordinal(self, match: Match) -> str:
        return self._spell(
            int(match["whole"]), "ordinal-feminine" if match["feminine"] else "ordinal-masculine"
        )

    def _german_ordinal(self, number: int, match: Match) -> str:
        before = _LAST_WORD.search(match.string[: match.start()])
        return self._spell(
            number, "ordinal" + _ORDINAL_ENDINGS.get(before[1].lower() if before else "", "-r")
        )

    def _abbreviation(self, match: Match) -> str:
        return self._words.abbreviations[match[0]]
