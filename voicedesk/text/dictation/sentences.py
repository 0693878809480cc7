"""Where sentences end: at joins between pieces, at line breaks, and in the capitals that follow."""

import re
from collections.abc import Collection

from voicedesk.text.dictation.tokens import (
    DETERMINERS,
    PREPOSITIONS,
    SENTENCE_ENDS,
    Token,
    at,
    is_clause,
    is_question,
    keys,
    sentence_from,
    sentence_to,
    word_set,
)

_NEVER_LAST = DETERMINERS - {"his", "each", "another", "any", "no"} | word_set("and or but because than very")
_SELDOM_LAST = PREPOSITIONS | word_set("is are was were be that")
_SUBORDINATING = word_set("if when although unless whenever because")
_LINKS = {"and": "", "or": "", "because": "", "than": "", "unless": "", "but": ",", "which": ","}
_STANDS_ALONE = re.compile(
    r"thanks\b|thank you|cheers|bye|okay|yes\b|sorry"
    r"|of course|by the way|for (?:example|instance|sure)|at last|on (?:my|our|the) way|to whom"
    r"|in (?:short|fact|a meeting)|with (?:\w+ )?(?:love|thanks|regards|wishes|pleasure)"
)
_GREETING = re.compile(
    r"(?:dear|hi|hello|hey|good (?:morning|afternoon|evening))\b.*"
    r"|(?:\w+ )?(?:regards|wishes|sincerely|thanks)|yours \w+|best|cheers|love"
)
_MAX_LABEL_WORDS = 4


def join_pieces(tokens: list[Token]) -> list[Token]:
    """Takes out the full stop and capital between two pieces of one sentence."""
    for index, token in enumerate(tokens[:-1], 1):
        if token.ends_piece and token.gap == " " and not token.is_spoken:
            before, after = sentence_to(tokens, index), sentence_from(tokens, index)
            if (mark := _joining_mark(before, after)) is not None:
                token.mark = mark
                after[0].lower()
            elif not token.mark and after[0].word.istitle():
                token.mark = "."
    return tokens


def _joining_mark(before: list[Token], after: list[Token]) -> str | None:
    """Returns what stands between the two if they are one sentence, or else None."""
    last, first = before[-1], after[0]
    if last.mark in (",", ";", ":"):
        return last.mark
    if last.word in _NEVER_LAST:
        return ""
    if last.mark not in ("", ".", "...", "…") or _STANDS_ALONE.match(keys(after)):
        return None
    has_comma = any(token.mark == "," for token in after[:-1])
    if first.key in _LINKS and after[-1].mark != "?" and not (has_comma and first.key in _SUBORDINATING):
        return _LINKS[first.key]
    is_fragment = not (is_clause(after) or has_comma or _has_command(after))
    if is_fragment and (first.key in PREPOSITIONS or last.word in _SELDOM_LAST):
        return ""
    if before[0].key in _SUBORDINATING and not any(token.mark for token in before[:-1]):
        return "," if is_clause(before) and before[1].tag not in ("VBZ", "VBP", "VBD", "MD") else None
    return None if last.mark == "." or is_clause(after) or _has_command(after) else ""


def _has_command(tokens: list[Token]) -> bool:
    """Whether a verb seems to be an imperative."""
    return any(
        token.key == "please"
        or (token.tag == "VB" and at(tokens, index - 1).key not in DETERMINERS | {"to", "and"})
        for index, token in enumerate(tokens)
    )


def end_lines(tokens: list[Token]) -> list[Token]:
    """Ends a line with a full stop if it is a sentence, and with nothing if it is a name or a list's item."""
    for end, token in enumerate(tokens, 1):
        if token.is_spoken or not ("\n" in token.gap or end == len(tokens)):
            continue
        line = sentence_to(tokens, end)
        previous = at(tokens, end - len(line) - 1)
        if "\n" not in token.gap + previous.gap:
            if token.mark == "," and not (token.key in _NEVER_LAST | _SELDOM_LAST or _is_opening(line)):
                token.mark = "?" if is_question(line) else "."
            continue
        is_whole_line = "\n" in previous.gap or not previous.word
        if "\n" in token.gap and token.mark and is_whole_line and _is_greeting(line):
            token.mark = ","
        elif is_whole_line and len(line) <= _MAX_LABEL_WORDS and not is_clause(line):
            is_sentence = line[0].tag == "VB" and len(line) > 2 and previous.gap != "\n"  # "See you soon."
            follows_prose = previous.mark in SENTENCE_ENDS or (
                previous.mark == "," and previous.gap == "\n\n"
            )
            is_sentence |= follows_prose and any(each.word.islower() for each in line[1:])
            token.mark = token.mark if token.mark in ("!", ":", "." * is_sentence) else ""
        elif token.mark in ("", ",") and is_clause(line) and not token.word.endswith("."):
            token.mark = "?" if is_question(line) else "."
    return tokens


def _is_opening(line: list[Token]) -> bool:
    """Whether the words only lead up to a sentence, as "Dear Anna" and "If it rains" do."""
    if line[0].key in _SUBORDINATING and not any(token.mark for token in line[:-1]):
        return True
    return _is_greeting(line) or not (is_clause(line) or _has_command(line))


def _is_greeting(line: list[Token]) -> bool:
    return len(line) <= _MAX_LABEL_WORDS and bool(_GREETING.fullmatch(keys(line)))


def capitalise(tokens: list[Token], terms: Collection[str]) -> list[Token]:
    """Opens each sentence with a capital, unless with an address or one of the user's `terms`."""
    for index, token in enumerate(tokens):
        is_plain = re.fullmatch(r"""["(\[]?[a-z][a-z'’-]*[")\]]?""", token.word) and token.word not in terms
        last = at(tokens, index - 1)
        if is_plain and (not index or last.ends_sentence or re.search(r'[.?!][")]$', last.word + last.mark)):
            token.word = re.sub("[a-z]", lambda letter: letter[0].upper(), token.word, count=1)
    return tokens
