"""What the words around a homograph say about it, as named features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from voicedesk.engines.homographs.readings import Reading

CONTEXT_WORDS = 24
UNKNOWN = "…"
"""The placeholder for text that is not yet written."""

_STOP = "."
_SIDE_TOKENS = 12
_NEAR_TOKENS = 4
_MAX_PHRASE_SIDE = 2
# As the treebank has it: "do|n't", "I|'ll", "lead|-|free".
_TOKEN = regex.compile(r"(?i)\pL+?(?=n['’]t(?!\pL))|n['’]t(?!\pL)|(?<=\pL)['’]\pL+|[\pL\pM\d]+|[-.,;:!?]")
_ENDINGS = {"ly": "RB", "ing": "VBG", "ed": "VBN/VBD", "ss": "NN", "ous": "JJ", "s": "NNS", "al": "JJ"}
_CLAUSE_MARKS = {_STOP, ",", ";", ":", UNKNOWN}
_FINITE = ("VBD", "VBZ", "VBP", "MD")


@dataclass(frozen=True)
class Token:
    """A word, a part of one, or a punctuation mark."""

    text: str
    word: int
    start: int
    """The token's character offset in its word, whose index is `word`."""

    @property
    def key(self) -> str:
        return _STOP if self.text in "!?" else self.text.lower().replace("’", "'")


def tokenize(words: Sequence[str]) -> list[Token]:
    return [
        Token(match[0], index, match.start())
        for index, word in enumerate(words)
        for match in _TOKEN.finditer(word)
    ]


class Context:
    """One token's surroundings. `lexicon` has each common word's usual Penn Treebank tags, as "NN/VB"."""

    def __init__(
        self, tokens: Sequence[Token], index: int, lexicon: Mapping[str, str], *, finished: bool = True
    ) -> None:
        self._topic = {token.key for token in tokens[max(0, index - CONTEXT_WORDS) : index + CONTEXT_WORDS]}
        before = _in_sentence(tokens[max(0, index - _SIDE_TOKENS) : index][::-1])
        following = tokens[index + 1 : index + 1 + _SIDE_TOKENS]
        after = _in_sentence(following)
        end = _STOP if finished or len(after) < len(following) else UNKNOWN
        # Both sides run outwards from the token.
        self._before = [token.key for token in before] + [_STOP] * 3
        self._after = [token.key for token in after] + [end] * 3
        self._tags_before = [_tags(token, lexicon) for token in before] + [_STOP] * 3
        self._tags_after = [_tags(token, lexicon) for token in after] + [end] * 3
        self._is_capital = tokens[index].text[0].isupper() and bool(before)

    def of_grammar(self) -> list[str]:
        """Returns the features that indicate a part of speech, whatever the word."""
        (left, left2, *_), (right, right2, *_) = self._before, self._after
        tags_left, tags_right = self._tags_before, self._tags_after
        before, after = ([tags.partition("/")[0] for tags in side] for side in (tags_left, tags_right))
        head = next(index for index, tag in enumerate(before) if tag != "RB")
        verb, verb_tag, between = self._verb_before(before)
        clause = before[: _clause_length(before)]
        opener = self._before[len(clause) - 1] if clause else ""
        has_verb = any(tag in _FINITE for tag in clause)
        verb_follows = next((tag for tag in after if tag in _CLAUSE_MARKS or tag in _FINITE), "")
        return [
            "bias",
            f"capital {self._is_capital}",
            f"-1 {left}",
            f"-2 {left2}",
            f"+1 {right}",
            f"+2 {right2}",
            f"-2-1 {left2} {left}",
            f"+1+2 {right} {right2}",
            f"-1+1 {left} {right}",
            f"t-1 {tags_left[0]}",
            f"t-2 {tags_left[1]}",
            f"t+1 {tags_right[0]}",
            f"t+2 {tags_right[1]}",
            f"t-2t-1 {before[1]} {before[0]}",
            f"t-3t-2t-1 {before[2]} {before[1]} {before[0]}",
            f"t-1t+1 {before[0]} {after[0]}",
            f"t+1t+2 {after[0]} {after[1]}",
            f"t-1t+1t+2 {before[0]} {after[0]} {after[1]}",
            f"-2t-1 {left2} {before[0]}",
            f"t-2-1 {before[1]} {left}",
            f"-1t+1 {left} {after[0]}",
            f"t-1+1 {before[0]} {right}",
            f"head {self._before[head]}",
            f"head-tag {before[head]} {after[0]}",
            f"verb {verb} {between}",
            f"verb-tag {verb_tag} {before[head]}",
            f"opener {opener} {before[head]}",
            f"verbs {has_verb} {verb_follows} {before[head]}",
        ]

    def of_sense(self, reading: Reading) -> list[str]:
        """Returns the features that support this reading: its own, and the cue features that all share."""
        (left, left2, *_), (right, *_) = self._before, self._after
        before, after = self._tags_before[0].partition("/")[0], self._tags_after[0].partition("/")[0]
        verb, _, _ = self._verb_before(self._tags_before)
        sides = (*self._tags_before, *self._tags_after)
        own = [
            "bias",
            f"capital {self._is_capital}",
            f"-1 {left}",
            f"+1 {right}",
            f"-2-1 {left2} {left}",
            f"t-1 {before}",
            f"t+1 {after}",
            f"t-1+1 {before} {right}",
            f"+1t+2 {right} {self._tags_after[1].partition('/')[0]}",
            f"verb {verb}",
            f"verb-1 {verb} {before}",
            f"past {any(tags.startswith('VBD') for tags in sides)}",
        ]
        shared = [*self._cues(reading)]
        return [*shared, *(f"{reading.lemma} {reading.name} {name}" for name in (*own, *shared))]

    def _verb_before(self, tags: list[str]) -> tuple[str, str, str]:
        """Returns the nearest earlier verb in the clause, its tag, and the tag of the word after it."""
        for index in range(_clause_length(tags)):
            if tags[index].startswith(("VB", "MD")):
                return self._before[index], tags[index], tags[index - 1] if index else ""
        return "", "", ""

    def _cues(self, reading: Reading) -> Iterator[str]:
        before, after = ([key for key in side if key != "-"] for side in (self._before, self._after))
        sizes = range(_MAX_PHRASE_SIDE + 1)
        phrases = (" ".join([*before[:left][::-1], "_", *after[:right]]) for left in sizes for right in sizes)
        if not reading.phrases.isdisjoint(phrases):
            yield "phrase"
        found = {key for key in self._topic if not reading.cues.isdisjoint((key, key.removesuffix("s")))}
        if found:
            yield "cue"
        if not found.isdisjoint(before + after):
            yield "cue in sentence"
        if not found.isdisjoint(before[:_NEAR_TOKENS] + after[:_NEAR_TOKENS]):
            yield "cue near"
        if len(found) > 1:
            yield "several cues"


def _in_sentence(tokens: Sequence[Token]) -> Sequence[Token]:
    return tokens[: next((index for index, token in enumerate(tokens) if token.key == _STOP), len(tokens))]


def _clause_length(tags: list[str]) -> int:
    return next(index for index, tag in enumerate(tags) if tag in _CLAUSE_MARKS)


def _tags(token: Token, lexicon: Mapping[str, str]) -> str:
    if not token.text[-1].isalnum():
        return token.key
    if tags := lexicon.get(token.key):
        return tags
    if token.text[0].isupper() and not token.text.endswith("s"):
        return "NNP"
    return next((tags for ending, tags in _ENDINGS.items() if token.key.endswith(ending)), "NN")
