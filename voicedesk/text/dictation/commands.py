"""Spoken punctuation and line breaks."""

import re
from itertools import pairwise

from voicedesk.text.dictation.literal import is_literal
from voicedesk.text.dictation.tokens import DETERMINERS, PREPOSITIONS, Token, at, keys, sentence_to, word_set

_MARKS = {
    "comma": ",",
    "period": ".",
    "full stop": ".",
    "question mark": "?",
    "exclamation mark": "!",
    "exclamation point": "!",
    "colon": ":",
    "semicolon": ";",
    "dot dot dot": "...",
    "ellipsis": "...",
}
_GAPS = {
    "new line": "\n",
    "next line": "\n",
    "new paragraph": "\n\n",
    "next paragraph": "\n\n",
    "hyphen": "-",
    "dash": " - ",
    "slash": "/",
    "forward slash": "/",
    "ampersand": " & ",
    "at sign": "@",
}
_PAIRS = {"quote": '""', "parenthesis": "()", "bracket": "()", "square bracket": "[]"}
_OPENERS = {f"{verb} {name}": pair for name, pair in _PAIRS.items() for verb in ("open", "begin")}
_CLOSERS = {f"{verb} {name}": pair for name, pair in _PAIRS.items() for verb in ("close", "end")}
_OPENERS["quote"] = _CLOSERS["unquote"] = '""'
_NAMES = {*_MARKS, *_GAPS, *_OPENERS, *_CLOSERS}
_MAX_NAME_WORDS, _MAX_QUOTED_WORDS = 3, 60

# Other spellings, and what the recogniser writes for a command that it half hears.
_SPELLINGS = {
    "comma": "comm?er|komma",
    "semicolon": "semi[ -]col[oi]n",
    "full stop": "full-?stop",
    "question mark": "questioned mark|question marked",
    "exclamation mark": "exclamation marked",
    "new line": "new-?line",
    "open parenthesis": "open paren(?:s|theses)?",
    "close parenthesis": "closed? paren(?:s|thes[ie]s)?",
    "open bracket": "open brackets",
    "close bracket": "closed? brackets?",
    "open quote": "open quotes|open quotation marks?",
    "close quote": "closed? quotes?|close quotation marks?",
}
_SPELLING = re.compile("|".join(f"({pattern})" for pattern in _SPELLINGS.values()))
# These are other words too, so they count only between a greeting and a line break.
_COMMA_BEFORE_BREAK = re.compile(r"(common|coma|calmer|karma|come? a) new ?(?:line|paragraph)\b")
_GREETING_ENDS = word_set(
    "all team everyone there morning afternoon evening hello regards wishes thanks sincerely cheers best"
)

BIASED_PHRASES = (
    *("comma", "colon", "semicolon", "full stop", "question mark", "exclamation mark"),
    *("new line", "new paragraph", "scratch that"),
)
"""The commands that a recogniser should lean towards, since it seldom met them in training."""


def apply_commands(tokens: list[Token]) -> list[Token]:
    written = [Token(gap="")]
    opened: list[str] = []
    prefix, index = "", 0
    while index < len(tokens):
        name, length = _command_at(tokens, index, written[-1])
        said, after = tokens[index : index + length], tokens[index + length : index + length + 3]
        if name in _OPENERS and _opens(name, written[-1], tokens, index + length):
            opened.append(_OPENERS[name])
            prefix += opened[-1][0]
            if opened[-1] != '""' and written[-1].mark == "," and not written[-1].is_spoken:
                written[-1].mark = ""
        elif name in _CLOSERS and _CLOSERS[name] in opened[-1:]:
            _close(written[-1], opened.pop()[1], said[-1])
        elif (name in _MARKS or name in _GAPS) and not is_literal(name, written[-5:], said, after):
            _punctuate(written[-1], name, at(after, 0))
        else:
            written.append(tokens[index])
            written[-1].word, prefix, length = prefix + written[-1].word, "", 1
        index += length
    _doubt_guessed_marks(written)
    return written if written[0].mark or written[0].gap else written[1:]


def _command_at(tokens: list[Token], index: int, last: Token) -> tuple[str, int]:
    """Returns the name of the command that the words here would be, if any, and their number."""
    if (found := _COMMA_BEFORE_BREAK.match(keys(tokens[index : index + 4]))) and _ends_greeting(last):
        return "comma", len(found[1].split())
    for length in range(min(_MAX_NAME_WORDS, len(tokens) - index), 0, -1):
        said = keys(tokens[index : index + length])
        if (found := _SPELLING.fullmatch(said)) and found.lastindex:
            said = list(_SPELLINGS)[found.lastindex - 1]
        breaks = {each.mark for each in tokens[index : index + length - 1] if each.ends_sentence}
        if said in _NAMES and breaks <= {_MARKS.get(said)} - {"."}:  # as in "question? Mark"
            return said, length
    return "", 1


def _ends_greeting(last: Token) -> bool:
    return last.word.istitle() or last.key in _GREETING_ENDS


def _opens(name: str, last: Token, tokens: list[Token], start: int) -> bool:
    """Whether a quotation or bracket opens before `start`. A bare "quote" needs its "unquote"."""
    if start >= len(tokens) or (last.runs_on and last.key in DETERMINERS and name == "quote"):
        return False
    ahead = range(start, min(len(tokens), start + _MAX_QUOTED_WORDS))
    closer = next((each for each in ahead if _command_at(tokens, each, last)[0] in _CLOSERS), None)
    if closer is None:
        return name != "quote" and last.key not in DETERMINERS | {"all", "some", "of"}
    return closer > start


def _close(last: Token, closer: str, command: Token) -> None:
    last.word += (last.mark if last.is_spoken else "") + closer
    last.mark, last.is_spoken = "" if command.mark == "," else command.mark, False


def _punctuate(last: Token, name: str, following: Token) -> None:
    """Writes a command's mark or gap after `last`, in place of what the recogniser guessed there."""
    if name in _MARKS:
        last.mark = (last.mark if last.is_spoken else "") + _MARKS[name]
        last.is_spoken, last.gap = True, last.gap or " "
        if last.word.endswith(".") and last.mark == ".":  # an abbreviation's stop serves for both
            last.word = last.word[:-1]
    elif "\n" in _GAPS[name]:
        last.gap = last.gap.strip(" ") + _GAPS[name]
    else:
        is_code = (
            name == "dash" and (last.word.isdigit() or last.word.isupper()) and following.tag in ("", "CD")
        )
        last.mark, last.gap = last.mark if last.is_spoken else "", "-" if is_code else _GAPS[name]
    last.ends_piece = False
    if not last.ends_sentence:
        following.lower()


def _doubt_guessed_marks(tokens: list[Token]) -> None:
    """Someone who dictates punctuation pauses for it, and the recogniser takes each pause for a mark."""
    for end, token in enumerate(tokens, 1):
        if not (token.ends_sentence or end == len(tokens)):
            continue
        sentence = sentence_to(tokens, end)
        commas = [(each, following) for each, following in pairwise([*sentence, Token()]) if each.mark == ","]
        for each, following in commas:
            is_needless = following.key in PREPOSITIONS or (
                len(commas) == 1 and following.key in ("and", "or")
            )
            if not each.is_spoken and token.is_spoken and is_needless:
                each.mark = ""
        if token.is_spoken and token.mark == ".":  # so the stop before it may be only a pause
            at(tokens, end - len(sentence) - 1).ends_piece = True
