"""A transcript as words, each with the punctuation and space that follow it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from voicedesk.engines.common.lexicon import may_be_name, tags_of


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = word_set("a an the my your our their its his each every another any no whose")
DEMONSTRATIVES = word_set("this that these those her some")
"""Determiners that can also stand alone, as pronouns."""
PREPOSITIONS = word_set(
    "about across after against along among around at before behind below beside between by during for from"
    " in inside into near of on onto outside over through throughout to towards under until with within"
    " without"
)
SUBJECTS = word_set("i we you he she it they there")
AUXILIARIES = word_set("am is are was were do does did have has had can could will would shall should may")
QUESTION_WORDS = word_set("who what when where why how which")
SENTENCE_ENDS = (".", "?", "!")

_WORD_AND_MARK = re.compile(r"(.+?)([.,;:?!…]{0,3})")
_ABBREVIATION = re.compile(r"(?i)(?:mrs?|ms|dr|prof|st|vs|etc|inc|ltd|jr|sr|approx|(?:[a-z]\.)+[a-z])")
_FINAL_ABBREVIATION = re.compile(r"(?i)(?:etc|inc|ltd|jr|sr|u\.[sk])\.")  # its stop may end a sentence too
_FINITE_TAGS = {"VBZ", "VBP", "VBD", "MD"}
_MAX_SENTENCE_WORDS = 60  # bounds each look back, so that time grows only with the text's length


@dataclass
class Token:
    """One word. An empty one holds the punctuation that opens a text, or stands for a word past its end."""

    word: str = ""
    mark: str = ""
    gap: str = " "
    """What parts it from the next word: a space, nothing, or line breaks."""
    is_spoken: bool = False
    """Whether the user dictated the mark. Otherwise it is the recogniser's guess."""
    ends_piece: bool = False
    """Whether the next word was recognised apart from it, after a long pause or in the next dictation."""

    @property
    def key(self) -> str:
        return self.word.lower().replace("’", "'")

    @property
    def tag(self) -> str:
        """Its commonest part of speech, as a Penn Treebank tag. It is empty for an unknown word."""
        return next(iter(tags_of(self.word)), "")

    @property
    def is_subject(self) -> bool:
        return self.key.partition("'")[0] in SUBJECTS

    @property
    def ends_sentence(self) -> bool:
        return "\n" in self.gap or (self.mark.endswith(SENTENCE_ENDS) and not self.mark.endswith("..."))

    @property
    def runs_on(self) -> bool:
        """Whether it is a word with only a space after it."""
        return bool(self.word) and not self.mark and self.gap == " "

    def lower(self) -> None:
        """Takes off a capital that only opened a sentence."""
        if self.word[1:] == self.key[1:] and not (may_be_name(self.word) or re.match(r"I\b", self.word)):
            self.word = self.word.lower()


def tokenize(pieces: Iterable[str]) -> list[Token]:
    tokens = []
    for piece in pieces:
        for word, mark in (found.groups() for found in map(_WORD_AND_MARK.fullmatch, piece.split()) if found):
            if mark.startswith(".") and _ABBREVIATION.fullmatch(word):
                word, mark = f"{word}.", mark[1:]
            tokens.append(Token(word, mark))
        if tokens:
            tokens[-1].ends_piece = True
    for token, following in pairwise(tokens):
        if _FINAL_ABBREVIATION.fullmatch(token.word) and not token.mark and following.word.istitle():
            token.word, token.mark = token.word[:-1], "."
    return tokens


def render(tokens: Iterable[Token]) -> str:
    return "".join(token.word + token.mark + token.gap for token in tokens).strip(" ")


def at(tokens: Sequence[Token], index: int) -> Token:
    """Returns the token, or an empty one if the index is outside the text."""
    return tokens[index] if 0 <= index < len(tokens) else Token()


def keys(tokens: Iterable[Token]) -> str:
    return " ".join(token.key for token in tokens)


def sentence_to(tokens: Sequence[Token], end: int) -> list[Token]:
    """Returns the tokens before `end` that are in one sentence with the last of them."""
    start = max(0, end - 1)
    while start > max(0, end - _MAX_SENTENCE_WORDS) and not tokens[start - 1].ends_sentence:
        start -= 1
    return list(tokens[start:end])


def sentence_from(tokens: Sequence[Token], start: int) -> list[Token]:
    """Returns the tokens from `start` to the end of their sentence."""
    rest = tokens[start : start + _MAX_SENTENCE_WORDS]
    return list(rest[: next((count for count, each in enumerate(rest, 1) if each.ends_sentence), None)])


def is_question(tokens: Sequence[Token]) -> bool:
    """Whether the sentence, or a part of it after a comma, opens as a question does."""
    for index, token in enumerate(tokens):
        if not index or tokens[index - 1].mark:
            word, following = token.key.removesuffix("n't").partition("'")[0], at(tokens, index + 1)
            is_command = word in ("do", "have") and not following.is_subject
            if word in QUESTION_WORDS or (word in AUXILIARIES and not is_command):
                return True
    return False


def is_clause(tokens: Sequence[Token]) -> bool:
    """Whether the words seem to have a subject and a finite verb."""
    return any(
        (token.tag in _FINITE_TAGS and (token.word != "May" or at(tokens, index + 1).is_subject))
        or token.key.endswith(("'ll", "'ve", "'re", "'d", "n't"))
        or (token.is_subject and ("'" in token.key or token.key in ("i", "we", "he", "she", "they")))
        for index, token in enumerate(tokens)
        if at(tokens, index - 1).key not in DETERMINERS | {"to"}
    )
