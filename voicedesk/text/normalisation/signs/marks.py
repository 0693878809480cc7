"""Marks that are keys, ratings or parts of a name, and so are called by their own names."""

from collections.abc import Callable

from voicedesk.text.normalisation.scanner import Match, Rule
from voicedesk.text.normalisation.signs.names import Names

PICTURES = "★⭐☆♠♥♦♣🔺🔻➡⬅"
"""Emoji that the rules read in some places."""

_ALONE = r"(?<=[\s(\"“'+].)(?![\w\\{(])"


def quoted_rules(names: Names) -> tuple[Rule, ...]:
    """Returns the rule that names a quoted mark, which `markup` has flagged with a backtick."""
    return (Rule(r"`[-*#$_/\\|^~<>.,:;?!]", lambda match: names[match[0][1]]),)


def rules(names: Names, cardinal: Callable[[int], str]) -> tuple[Rule, ...]:
    def own_name(match: Match) -> str:
        return names[match[0]]

    def rating(match: Match) -> str:
        full, best = len(match[0].replace("☆", "").replace(" ", "")), len(match[0].replace(" ", ""))
        scale = f"{names['out_of']} {cardinal(best)}" if full < best else ""
        return f"{cardinal(full)} {scale} {names['stars']}"

    return (
        Rule(r"#(?<=\W[A-G].)", names["♯"]),
        Rule(
            r"#(?<![\w*#].)(?= ?\d)(?!\d{1,9}[#*]|(?!\d{6})[\dA-Fa-f]{6})(?<![Pp]ress .)|#(?<=\pL.)(?=\d)",
            names["№"],
        ),
        Rule(r"#(?<![\w*#].)(?=\pL)(?![A-Fa-f\d]{6}(?!\w))", names["hashtag"]),
        Rule("#", own_name),
        # Beside a word alone, or after a stop, a star is a footnote's mark or emphasis that was escaped.
        Rule(r"\*(?:(?<!\pL\pL.|[.:*] ?.)(?![\pL*])|(?<=\w.)(?=\w))", own_name),
        Rule(
            rf"[$/\\^~<>_]{_ALONE}(?![_<>^:*])|\$(?<=[\w$].)(?=[\w$])|\$(?=\$)|\$(?<=\$.)|\$(?=\(\d)|~(?=/)",
            own_name,
        ),
        Rule(r"_{3,40}", names["blank"]),
        Rule(r"_(?<=\w.)|\\(?<=[\w:].)(?=\w)", own_name),
        Rule(r"[★⭐](?: {0,2}[★⭐☆]){1,9}", rating),
        Rule(r"[★⭐](?<=\d {0,2}.)", names["stars"]),
        Rule(r"[♠♥♦♣](?<=(?:\d|\W[AKQJ]).)", own_name),
        Rule(r"†(?<=[\s(].)(?= ?\d)", names["died"]),
        Rule(r"[✅✔](?<=[.!] {1,2}.)(?= {0,3}+(?![^\n]))", ""),  # it only adorns a finished sentence
    )
