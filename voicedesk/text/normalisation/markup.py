"""Takes Markdown and emoji out of a stream of text.

A Markdown parser knows what `**` or `[` means only once it has seen the closing mark, which may be a
paragraph away. Speech cannot wait for that, so each mark is classified here by its neighbours.
"""

import unicodedata

from markdown_it.common.utils import unescapeAll

from voicedesk.text.normalisation.scanner import (
    LINE_END,
    LINE_START,
    WORD_END,
    Grammar,
    Match,
    Rule,
    Scanner,
    Token,
    any_of,
)
from voicedesk.text.normalisation.signs.marks import PICTURES
from voicedesk.text.normalisation.signs.names import NAMED_SIGNS

_EMOJI = (
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u20e3"
    rf"--[{NAMED_SIGNS}{PICTURES}]]"
)
_PLAIN_FORMS = {
    "‐": "-", "‑": "-", "‒": "–", "˗": "−", "➖": "−", "➕": "+", "➗": "÷", "🟰": "=",
    "∕": "/", "⁄": "/", "˚": "°", "⁒": "%",
}  # fmt: skip
# Wide, circled, squared and styled forms, Roman numerals and the like. Wide stops belong to their script.
_COMPATIBLE = (
    r"[[\p{dt=wide}\p{dt=small}\p{dt=font}\p{dt=circle}\p{dt=square}Ⅰ-ⅿ⑴-⒵℀℁℃℅℆℉℡℻‼⁇-⁉\u2126\u212a\u212b]"
    r"--[，；：！？\u3000\p{Extended_Pictographic}--[‼⁉]]]"
)
_BLANKS = r"[ \t\r]{0,40}+"
_HTML_TAGS = "a b i u s p br hr em strong code pre span div ul ol li sub sup h1 h2 h3 h4"
_TEX_SYMBOLS = {
    "times": "×", "cdot": "×", "div": "÷", "pm": "±", "approx": "≈", "neq": "≠", "leq": "≤", "geq": "≥",
    "le": "≤", "ge": "≥", "ne": "≠", "lt": "<", "gt": ">", "mp": "∓", "equiv": "≡", "sim": "∼", "propto": "∝",
    "to": "→", "rightarrow": "→", "leftarrow": "←", "Rightarrow": "⇒", "implies": "⇒", "iff": "⇔", "sum": "∑",
    "prod": "∏", "int": "∫", "in": "∈", "notin": "∉", "cup": "∪", "cap": "∩", "subset": "⊂", "circ": "°",
    "sqrt": "√", "pi": "π", "infty": "∞", "text": "", "boxed": "", "left": "", "right": "",
}  # fmt: skip
# Whether a star or two on this line have begun emphasis that is still to end.
_IN_EMPHASIS = r"[\s(\[\"“_]\*[^\s*][^*\n]{0,140}"
_IN_STRONG = r"(?<=[\s(\[\"“_*]\*\*)[^\s*][^*\n]{0,140}"
_IN_A_TABLE = r"\n {0,3}\|[^\n]{0,140}"


def _compatible(match: Match) -> str:
    plain = unicodedata.normalize("NFKC", match[0])
    return f"{plain} " if unicodedata.category(match[0][0]) == "No" else plain


def _numeral(match: Match) -> str:
    value = unicodedata.numeric(match[0], None)  # `regex` may know a later Unicode
    return "" if value is None else f"{value:.12g} "


def _tex_fraction(match: Match) -> str:
    top, bottom = match["top"], match["bottom"]
    return f"{top}/{bottom}" if (top + bottom).isdigit() else f"{top} ÷ {bottom}"


_FENCE_OPENS = Rule(rf"(?<![^\s:])(?P<fence>`{{3,40}}+|~{{3,40}}+)[^`~\n]{{0,80}}+{LINE_END}", "\n")
_FENCE_MAY_CLOSE = Rule(rf"(?P<fence>`{{3,40}}+|~{{3,40}}+){_BLANKS}{LINE_END}", "")

_BLOCK_RULES = (
    _FENCE_OPENS,
    Rule(rf"{LINE_START}[-=*_|: \t\r]{{1,300}}+{LINE_END}", ""),  # a rule, or the line under a header
    Rule(rf"{LINE_START}\[[^\]\n]{{1,40}}+\]: https?://[^\n]{{1,1000}}+", ""),  # a link's definition
    # An absolute value keeps its first bar.
    Rule(
        rf"(?<=[\s(=])(?<!{_IN_A_TABLE})\|(?P<value>-?\w(?:[-+−\w. ]{{0,12}}\w)?)\|"
        rf"(?=[ .,?)][^|]|[.?]|(?<!\n[^\n]{{1,17}}){LINE_END})",
        "|{value}".format_map,
    ),
    Rule(rf"{LINE_START}{_BLANKS}[-+*] \[[xX]\](?= )", "✓"),
    Rule(rf"{LINE_START}(?:[ \t|•]|>(?![\d=$€£])|[-+*](?: \[ \])?[ \t]|#{{1,6}}[ \t]|#{{2,6}}){{1,40}}+", ""),
    Rule(rf"#(?<=(?<=\n#)[^\n]{{1,140}} .)#{{0,5}}{_BLANKS}{LINE_END}", ""),  # a heading's closing marks
    Rule(rf"(?<=[\w)] )(?<!{_IN_A_TABLE})\|\|(?= )", "∨"),
    Rule(r"\|(?<=(?<=\WP\()\w{1,20} ?.)", "∣"),
    Rule(rf"\|{_BLANKS}{LINE_END}", ""),
    Rule(r"\|", ", "),
)
# Marks that look like Markdown's, and are kept.
_LITERAL_RULES = (
    Rule(r"(?<=\s)\*{1,2}(?=\s)|(?<=[\d)])\*{1,2}(?=[\d(])|(?<=\W\pL)\*(?=\pL(?!\w))"),  # arithmetic
    Rule(rf"(?<=[\pL\pN)%])(?<!{_IN_EMPHASIS})\*(?=[\pL\pN(√$€£]|-\d)"),
    Rule(rf"(?<=[\pL\pN)])(?<!{_IN_STRONG})\*\*(?=[\pL\pN(]|-\d)"),
    Rule(rf"(?<=\d|\W\p{{Lu}})(?<!{_IN_EMPHASIS})\*(?!\*)"),  # a grade of A*
    # A telephone's *67, unless another star closes it within the sentence.
    Rule(r"(?<=[\s(\"“`]|\s\*\*)\*(?=[\d#])(?!\d\. )(?!(?:[^*\n.!?]|\.\d){1,80}+[.!?]?(?<! )\*(?![*\d#]))"),
    Rule(r"(?<=[ (])[*_](?![^\s.,;:!?)]|\.\.)|(?<=[\s`])\*(?=\.[a-z])"),
    Rule(r"(?<= )_{3,40}+(?![^\s.,?!])|(?<=\pL)\$\$(?=\pL)|\${3,5}"),
    # A mark that is quoted, and so read by name. The backtick flags it for `signs.marks.quoted_rules`.
    Rule(
        r"(?<=[\s(])(?:(?P<quote>[`\"'])(?P<mark>[-*#$_/\\|^~<>.,:;?!])(?P=quote)|“(?P<mark>[-*#$_/\\|^~<>.,:;?!])”)",
        "`{mark}".format_map,
    ),
)
_INLINE_RULES = (
    Rule(r"(?<=[\pL\pN])_{1,2}(?=[\pL\pN])"),  # snake_case
    Rule(r"\*{1,40}|_{1,40}|`{1,40}|~{2,40}|!\[", ""),
    Rule(r"\]\([^()\n]{0,1000}+(?:\([^()\n]{0,100}+\)[^()\n]{0,100}+)?\)", ""),  # where a link leads
    Rule(r"\](?<=\s\[[^\[\]]{1,80}\])\[\w{0,40}+\]|\[\^\w{1,20}+\]", ""),  # a reference or footnote
    Rule(r"<sup>(?P<ending>st|nd|rd|th|er|re|e)</sup>", "{ending}".format_map),
    Rule(r"<sup>(?=[-\w])", "^"),
    Rule(r"\^\{?\\circ\}?", "°"),
    Rule(rf"(?<!`)</?{any_of(_HTML_TAGS.split())}(?: [a-z]{{1,20}}=[^<>\n]{{1,300}}+)? ?/?>", " "),
    Rule(r"\\[dt]?frac\{(?P<top>[^{}\n]{1,40})\}\{(?P<bottom>[^{}\n]{1,40})\}", _tex_fraction),
    Rule(rf"\\(?P<name>{any_of(_TEX_SYMBOLS)})(?!\pL)", lambda match: _TEX_SYMBOLS[match["name"]]),
    Rule(r"\\[()\[\]]|\$\$", ""),  # around a formula
    Rule(r"\\[[:punct:]]|&#?\w{1,30}+;", lambda match: unescapeAll(match[0])),
)
_PICTURE_RULES = (
    Rule(rf"{_EMOJI}(?<![➕➖➗🟰‼⁉])|(?<=\u200d)\p{{Extended_Pictographic}}", " ", eager=True),
    Rule(r"[\ufe0e\ufe0f]", "", eager=True),
    Rule(r"(?<=\W(?i:press|dial|tap|option|step) )(?P<key>[\d#*])\ufe0f?\u20e3", "{key}".format_map),
    Rule(r"[\d#*]\ufe0f?\u20e3", " "),
    Rule(rf"(?<=\s)(?:[:;]-?[()DP]|(?<![\W\d]\p{{Ll}} |\d )<3(?! ?\w|[.,]\d|%)){WORD_END}", ""),
)
_CHARACTER_RULES = (
    Rule(any_of(_PLAIN_FORMS), lambda match: _PLAIN_FORMS[match[0]], eager=True),
    Rule(_COMPATIBLE, _compatible, eager=True),
    Rule(r"[\p{No}\p{Nl}--\p{dt=super}--\p{dt=sub}--[¼-¾⅐-⅞↉]--\p{Han}]", _numeral, eager=True),
    Rule(r"(?<=\d)(?:ˢᵗ|ⁿᵈ|ʳᵈ|ᵗʰ|ᵉʳ|ʳᵉ|ᵉ)", _compatible),
    Rule(r"[⁰¹²³⁴-⁹]{1,4}[⁄/][₀-₉]{1,4}", lambda match: f" {unicodedata.normalize('NFKC', match[0])}"),
    # Between groups of digits, a typesetter's space is a sure sign of one number.
    Rule(r"(?<=\d)[\p{Zs}--[ ]](?=\d{3}(?!\d))", "\u202f"),
    Rule(r"(?<=\d)[\p{Zs}--[ ]]", " "),
    Rule(r"(?<![\n\d])[\p{Zs}--[ ]]|(?<!\n)[\t\r]", " ", eager=True),
)
_PROSE = Grammar(
    *_PICTURE_RULES,
    *_CHARACTER_RULES,
    Rule(r"[\u00ad\u200b\u2060\ufeff]+", "", eager=True),  # invisible, and may sit inside a word
    Rule(
        rf"[\pL--{_EMOJI}--{_COMPATIBLE}--[ˢᵗⁿᵈʳʰᵉ]]+|(?<!\n) +|"
        rf"[\n.,?]|(?<![\s(])['\"“]|[\pP--[•“\p{{ASCII}}]]|(?<=\S)[!:;]",
        eager=True,
    ),
    *_BLOCK_RULES,
    *_LITERAL_RULES,
    *_INLINE_RULES,
    Rule("."),
)
_CODE = Grammar(Rule(r"[^`~]+", "", eager=True), _FENCE_MAY_CLOSE, Rule(r"`{1,40}|~{1,40}", ""))


class MarkupStripper:
    """Removes Markdown, HTML, TeX markup and emoji from one reply, as it arrives."""

    def __init__(self) -> None:
        self.written_ends: list[int] = []  # for each character returned, where its source ended
        self._scanner = Scanner()
        self._open_fence = ""

    def push(self, delta: str, *, last: bool) -> str:
        """Adds text, and returns the plain text that more input can no longer change."""
        self._scanner.feed(delta, last=last)
        plain = []
        while token := self._scanner.take(_CODE if self._open_fence else _PROSE):
            self._follow_fences(token)
            plain.append(text := token.text)
            if text == token.match[0]:
                self.written_ends += range(token.end - len(text) + 1, token.end + 1)
            else:
                self.written_ends += [token.end] * len(text)
        return "".join(plain)

    def _follow_fences(self, token: Token) -> None:
        if token.rule is _FENCE_OPENS:
            self._open_fence = token.match["fence"]
        elif token.rule is _FENCE_MAY_CLOSE and token.match["fence"].startswith(self._open_fence):
            self._open_fence = ""
