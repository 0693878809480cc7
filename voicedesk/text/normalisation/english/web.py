"""Web and mail addresses, and file names."""

import regex

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, starting_with

_MARKS = {
    ".": "dot", "/": "slash", "@": "at", "-": "dash", "_": "underscore", ":": "colon", "+": "plus",
    "?": "question mark", "=": "equals", "&": "and", "#": "hash", "%": "percent", "~": "tilde",
}  # fmt: skip
_SPELLED = {"www", "ftp", "html", "pdf", "php", "txt", "csv", "png", "svg", "xml", "edu"}
_PIECE = regex.compile(r"(?P<ending>(?<=\.)[a-z]{2}(?!\w))|[0-9]+|\pL[\pL\pM]{0,99}|.")
_SCHEME = regex.compile(r"https?://")

_HOST = r"[a-zA-Z\d][-a-zA-Z\d]{0,62}+(?:\.[-a-zA-Z\d]{1,63}+){0,8}"
# It stops short of the punctuation that follows an address in a sentence.
_PATH = r"[-\w./~%+=&#?@:]{0,500}[\w/]"


def _piece(piece: Match) -> str:
    text = piece[0]
    if piece["ending"] or text in _SPELLED:
        return spelling.letters(text)
    return text if text[0].isalpha() else _MARKS.get(text) or spelling.digits(text)


def _address(match: Match) -> str:
    """Reads an address without its "https://", which people leave out."""
    return " ".join(map(_piece, _PIECE.finditer(_SCHEME.sub("", match[0], count=1).removesuffix("/"))))


RULES = starting_with(
    r"[a-zA-Z\d]",
    Rule(rf"(?:https?|ftp|file)://(?=/?[a-zA-Z\d]){_PATH}", _address),
    Rule(rf"(?<![-\w.])[a-zA-Z\d][-\w.+&]{{0,63}}+@{_HOST}(?:/{_PATH})?", _address),
    # Two letters at least on each side of the last dot, to leave "e.g." and "a.m." alone.
    Rule(
        rf"(?<![-\w.])(?=\d{{0,9}}[a-zA-Z]){_HOST}(?<=\w\w)\.[a-z]{{2,6}}{WORD_END}(?::\d{{2,5}})?(?:/{_PATH})?",
        _address,
    ),
)
