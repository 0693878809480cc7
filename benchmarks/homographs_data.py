"""Sentences in which a homograph's reading is known.

Other people's are in `../shared/data/homographs`: the `data` folder of WikipediaHomographData as `wikipedia`,
and the Universal Dependencies treebanks EWT and GUM as `ewt.conllu` and `gum.conllu`.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.material import shared
from voicedesk.engines.homographs.context import Token, tokenize
from voicedesk.engines.homographs.readings import Part, Reading, homographs
from voicedesk.text.normalisation import normalise

PARTS_BY_TAG = {
    "NN": Part.NOUN, "NNS": Part.PLURAL, "JJ": Part.ADJECTIVE, "RB": Part.ADJECTIVE, "VB": Part.VERB,
    "VBP": Part.VERB, "VBZ": Part.THIRD_PERSON, "VBD": Part.PAST, "VBN": Part.PARTICIPLE,
}  # fmt: skip
# Wikipedia's labels that do not end in a part of speech of ours.
_WIKIPEDIA_READINGS = {
    "aged": "past", "aged_adj": "adjective", "axes_nou": "axis", "axes_nou-vrb": "axe", "bass": "music",
    "bass_corp": "fish", "blessed_vrb": "past", "bow_nou-knot": "knot", "bow_nou-ship": "verb",
    "close_adj-nou": "adjective", "compress": "verb", "content_adj-nou-vrb": "adjective",
    "correlate_nou-vrb": "verb", "dove": "noun", "dove_vrb": "past", "intrigue_nou-vrb": "verb",
    "isolate": "verb", "lead_nou": "metal", "lead_nou-vrb": "verb", "learned_vrb": "past", "minute": "noun",
    "moped_vrb": "past", "polish": "verb", "polish_geo": "name", "read_past": "past", "read_present": "verb",
    "reading_en": "verb", "reading_geo": "name", "row_1": "line", "row_2": "quarrel", "sake": "noun",
    "sake_jp": "drink", "sow": "verb", "tear_nou": "drop", "wound_nou-vrb": "noun", "wound_vrb": "past",
}  # fmt: skip
_WIKIPEDIA_PARTS = {
    "nou": {Part.NOUN, Part.PLURAL},
    "adj": {Part.ADJECTIVE},
    "vrb": {Part.VERB, Part.THIRD_PERSON},
}


@dataclass(frozen=True)
class Example:
    words: list[str]
    tokens: list[Token]
    index: int
    """Of the homograph, among the tokens."""
    reading: Reading


@dataclass(frozen=True)
class Tagged:
    words: list[str]
    tokens: list[Token]
    tags: list[str]
    """For each token, in the Penn Treebank's set, or empty."""


def everyday(file_name: str) -> Iterator[Example]:
    for line in Path(__file__).with_name(file_name).read_text("utf-8").splitlines()[1:]:
        label, *sentences = line.split(" | ")
        lemma, name = label.split()
        for sentence in sentences:
            tokens = tokenize(words := sentence.split())
            yield next(
                Example(words, tokens, index, reading)
                for index, token in enumerate(tokens)
                for reading in homographs().get(token.key, ())
                if reading.lemma == lemma and reading.name == name
            )


def wikipedia(split: str) -> Iterator[Example]:
    """Google's WikipediaHomographData, as a voice would be given it, for the words that we know."""
    for path in sorted(shared("data", "homographs", "wikipedia", split).glob("*.tsv")):
        if (word := path.stem) not in homographs():
            continue
        with path.open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                head = row["sentence"].encode()[: int(row["start"])].decode(errors="ignore")
                earlier = sum(token.key == word for token in tokenize(head.split()))
                tokens = tokenize(words := normalise(row["sentence"]).split())
                places = [index for index, token in enumerate(tokens) if token.key == word]
                if earlier < len(places):
                    yield Example(words, tokens, places[earlier], _wikipedia_reading(word, row["wordid"]))


def _wikipedia_reading(word: str, label: str) -> Reading:
    if name := _WIKIPEDIA_READINGS.get(label):
        return next(reading for reading in homographs()[word] if reading.name == name)
    parts = _WIKIPEDIA_PARTS[label.partition("_")[2][:3]]
    return next(reading for reading in homographs()[word] if parts.intersection(reading.parts))


def treebank(name: str) -> Iterator[Tagged]:
    for block in shared("data", "homographs", f"{name}.conllu").read_text("utf-8").strip().split("\n\n"):
        rows = (line.split("\t") for line in block.splitlines())
        yield _tagged((row[1], row[4]) for row in rows if row[0].isdigit())


def _tagged(pairs: Iterable[tuple[str, str]]) -> Tagged:
    """Joins a corpus's tokens into words as a voice is given them, without quotes and brackets."""
    words: list[str] = []
    tags: dict[tuple[int, int], str] = {}
    for form, tag in pairs:
        if not any(map(str.isalnum, form)) and form not in set(".,;:!?-"):
            continue
        if not words or (form[0].isalnum() and form != "n't" and not words[-1].endswith("-")):
            words.append("")
        tags[len(words) - 1, len(words[-1])] = tag
        words[-1] += "," if form == "-" and tag != "HYPH" else form
    tokens = tokenize(words)
    return Tagged(words, tokens, [tags.get((token.word, token.start), "") for token in tokens])


def told_by_tags(sentence: Tagged) -> Iterator[Example]:
    """Finds a sentence's homographs whose part of speech leaves one reading of several."""
    for index, (token, tag) in enumerate(zip(sentence.tokens, sentence.tags, strict=True)):
        readings = homographs().get(token.key, ())
        fitting = [reading for reading in readings if PARTS_BY_TAG.get(tag) in reading.parts]
        if len(fitting) == 1 < len(readings):
            yield Example(sentence.words, sentence.tokens, index, fitting[0])
