"""Operators, comparisons and arrows whose reading depends on what stands beside them."""

from voicedesk.text.normalisation.scanner import LINE_START, Rule
from voicedesk.text.normalisation.signs.names import Names
from voicedesk.text.normalisation.signs.terms import NUMBER, OPERATOR, TERM_AFTER, TERM_BEFORE

_RIGHTWARDS = r"(?:[→⟶↦⇨⇾➔➙➛-➞➡⮕]|-{1,2}>|={1,2}>)"
_LEFTWARDS = r"(?:[←⟵⇦⬅]|<-{1,2}(?= ))"
_KEY_CUE = r"\W(?:[Pp]ress|[Tt]ap|[Uu]se|[Tt]he|and|or) "
_BETWEEN_WORDS = rf"(?<=[^\s,] {{0,3}})(?<!{_KEY_CUE})"
_WORD_FOLLOWS = r"(?= {0,3}[^\s.,])"
_SIGNED = rf"[-−+]?{NUMBER}"


def arrow_rules(names: Names) -> tuple[Rule, ...]:
    return (
        Rule(rf"{LINE_START}{_RIGHTWARDS}(?= {{1,3}}\w)", ""),  # a bullet
        Rule(rf"{_BETWEEN_WORDS}{_RIGHTWARDS}{_WORD_FOLLOWS}", names["towards"]),
        Rule(rf"{_BETWEEN_WORDS}{_LEFTWARDS}{_WORD_FOLLOWS}", names["from"]),
        Rule(_RIGHTWARDS, names["→"]),
        Rule(_LEFTWARDS, names["←"]),
        Rule(rf"[▲△▴🔺](?= {{0,3}}{_SIGNED})", names["↑"]),
        Rule(rf"[▼▽▾🔻](?= {{0,3}}{_SIGNED})", names["↓"]),
        Rule(r"[>›▸](?<=\pL\pL .)(?= \p{Lu}\pL)", names["then"]),  # a path through menus
    )


def rules(names: Names) -> tuple[Rule, ...]:
    return (
        Rule(
            rf"[*·•✕✖](?:(?<={TERM_BEFORE}.)|(?<={TERM_BEFORE} {{1,3}}.)(?= ))(?= {{0,3}}{TERM_AFTER})",
            names["×"],
        ),
        Rule(rf"[*·](?<=\pL\pL.)(?=\pL\pL\pL|{NUMBER}|\()|[*·](?<=[\d)].)(?=\pL)", names["×"]),
        Rule(rf"!(?<={TERM_BEFORE}.)(?= ?(?:{OPERATOR}|/ ?[\d(])| (?:equals|is \d))", names["factorial"]),
        Rule(rf"!(?<=(?:{OPERATOR} ?|! ?/ ?|[Ww]hat is )(?:\d{{1,3}}|[nkr]).)(?=[)?.,])", names["factorial"]),
        Rule(r"\((?<=[\d)].)(?=[\w ]{1,9}[-+−*/×][\w ]{1,9}\))(?!\d{4})", names["×"]),  # 2(x+1)
        Rule(r"\|", names["absolute"]),  # no other bar is left by now
        Rule(r"∣(?<=\w ?.)", names["given"]),
        Rule(
            rf"/(?<={TERM_BEFORE} .)(?<!% .)(?= {TERM_AFTER})|/(?<=[)!].)(?=[\d(])|/(?<=\d.)(?=\()",
            names["over"],
        ),
        Rule(r"[:∶](?<=\d.)(?=\d)", names["ratio"]),
        Rule(rf"<>(?<={TERM_BEFORE} ?..)(?= ?{TERM_AFTER})", names["≠"]),
        Rule(rf"<<(?<={TERM_BEFORE} ?..)(?= ?{TERM_AFTER})", names["≪"]),
        Rule(rf">>(?<={TERM_BEFORE} ?..)(?= ?{TERM_AFTER})", names["≫"]),
        *_comparison_rules("<", names["is_less"], names["less"]),
        *_comparison_rules(">", names["is_greater"], names["more"]),
        Rule(rf"[~〜](?<=\d.)(?={NUMBER})|[~〜](?<=\d .)(?= {NUMBER})", names["range"]),
        Rule(rf"~(?= ?{_SIGNED})", names["about"]),
        Rule(rf"~(?<={TERM_BEFORE} .)(?= {TERM_AFTER})", names["≈"]),
        Rule(r"[\u0304\u0305\u0307](?<=\d.)(?!\d[\u0304\u0305\u0307])", names["repeating"]),
    )


def _comparison_rules(sign: str, between_terms: str, before_number: str) -> tuple[Rule, ...]:
    """Returns the rules for < or > as a comparison. Elsewhere it is a bracket, as in <name>."""
    return (
        Rule(rf"{sign}(?<={TERM_BEFORE} .)(?= )|{sign}(?<={TERM_BEFORE}.)(?={TERM_AFTER})", between_terms),
        Rule(rf"{sign}(?<!<\w{{1,20}}.)(?= ?{_SIGNED})", before_number),
        Rule(rf"{sign}(?<=\w .)(?= \w)", between_terms),
    )
