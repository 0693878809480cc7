"""Whether words with two pronunciations reach Piper's network as the right one.

Piper's phonemes are matched to the nearest reading. No sentence here was fitted to. GUM's readings follow
from its annotators' parts of speech. "Cut at every chance" is the choice when the words arrive one by one.
"""

import time
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache
from statistics import median
from unittest.mock import patch

from benchmarks.homographs_data import Example, everyday, told_by_tags, treebank, wikipedia
from benchmarks.report import Table
from voicedesk.engines import homographs
from voicedesk.engines.espeak import phonemes
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.homographs.readings import Reading
from voicedesk.engines.homographs.readings import homographs as all_readings
from voicedesk.text.normalisation import Phraser


def measure() -> Table:
    sets = {
        "WikipediaHomographData, eval split": [*wikipedia("eval")],
        "GUM: talk, interviews, speeches, travel": [
            example for sentence in treebank("gum") for example in told_by_tags(sentence)
        ],
        "Everyday sentences, model-labelled": [*everyday("homographs.txt")],
    }
    return [
        ["Right, in %", "Words", "eSpeak NG alone", "voicedesk", "Cut at every chance", "Time a sentence"],
        *(
            [
                name,
                len(examples),
                _percent(_by_espeak_alone(examples)),
                _percent(_heard(example) == example.reading for example in examples),
                _percent(_chosen_when_cut(example) == example.reading for example in examples),
                f"{median(map(_choosing_ms, examples)):.1f} ms",
            ]
            for name, examples in sets.items()
        ),
    ]


def _percent(results: Iterable[bool]) -> str:
    counted = [*results]
    return f"{100 * sum(counted) / len(counted):.1f}"


@cache
def _phonemizer() -> Phonemizer:
    return Phonemizer("en-us")


def _by_espeak_alone(examples: list[Example]) -> list[bool]:
    with patch.object(phonemes, "respell", lambda words, *_, **__: words):
        return [_heard(example) == example.reading for example in examples]


def _heard(example: Example) -> Reading:
    """The reading whose phonemes are nearest to those that the word was given in its sentence."""
    token = example.tokens[example.index]
    given = _phonemizer().phonemize(example.words)
    ends = [0, *given.word_ends]
    sound = given.symbols[ends[token.word] : ends[token.word + 1]].strip(" .,;:!?")
    return max(
        all_readings()[token.key], key=lambda reading: SequenceMatcher(None, sound, _ipa(reading)).ratio()
    )


@cache
def _ipa(reading: Reading) -> str:
    with patch.object(phonemes, "respell", lambda *_, **__: [f"[[{reading.american}]]"]):
        return _phonemizer().phonemize([""]).symbols


def _chosen_when_cut(example: Example) -> Reading | None:
    """Returns the reading that is chosen when the text is streamed a word at a time."""
    token = example.tokens[example.index]
    wanted = sum(each.key == token.key for each in example.tokens[: example.index])
    readings = [reading for key, reading in _choices_when_cut(example.words) if key == token.key]
    return readings[wanted] if wanted < len(readings) else None


def _choices_when_cut(words: list[str]) -> Iterator[tuple[str, Reading]]:
    phraser, phrases = Phraser(), []
    for word in words:
        phrases += [*phraser.push(f" {word}"), *filter(None, [phraser.cut_early(urgent=bool(phrases))])]
    said: list[str] = []
    for phrase in phrases + phraser.flush():
        start, said = len(said), said + phrase.text.split()
        for choice in homographs.choose(said + phrase.following.split(), finished=not phrase.following):
            if start <= choice.token.word < len(said):
                yield choice.token.key, choice.reading


def _choosing_ms(example: Example) -> float:
    began = time.perf_counter()
    for _ in homographs.choose(example.words):
        pass
    return 1000 * (time.perf_counter() - began)
