"""Cutting text into passages that the model can speak in one go."""

from collections.abc import Callable, Iterator

import regex

from voicedesk.engines.moss.layout import MAX_TEXT_TOKENS

_CLOSERS = r"[\"'\p{Pe}\p{Pf}]*"
_BOUNDARIES = [
    # A stop ends a sentence only before a space and no small letter, which spares "3.14" and "e.g. this".
    regex.compile(rf"(?<=[.!?;؟]{_CLOSERS} )(?!\p{{Ll}})|(?<=[。！？；]{_CLOSERS})(?![\p{{Pe}}\p{{Pf}}])"),
    regex.compile(r"(?<=[,:;،] |[，：、])"),
    regex.compile(r"(?<= )"),
    regex.compile(r"(?<=.)"),
]
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_PRONOUNCEABLE = regex.compile(r"[\p{L}\p{N}]")
_OPEN_END = regex.compile(r"[\p{L}\p{M}\p{N}]$")


def passages(text: str, count_tokens: Callable[[str], int]) -> list[str]:
    """Splits text at the best boundaries into the longest passages that fit, less any with no words."""

    def fits(passage: str) -> bool:
        return count_tokens(_as_sentence(passage)) <= MAX_TEXT_TOKENS

    packed = [""]
    for part in _parts(" ".join(text.split()), fits):
        if fits(packed[-1] + part):
            packed[-1] += part
        else:
            packed.append(part)
    return [_as_sentence(passage) for passage in packed if _PRONOUNCEABLE.search(passage)]


def _parts(text: str, fits: Callable[[str], bool], level: int = 0) -> Iterator[str]:
    if level == len(_BOUNDARIES) or fits(text):
        yield text
    else:
        for part in _BOUNDARIES[level].split(text):
            yield from _parts(part, fits, level + 1)


def _as_sentence(passage: str) -> str:
    """Adds a capital and a closing mark, without which the model is apt to repeat the passage."""
    passage = passage.strip()
    if _OPEN_END.search(passage):
        passage += "。" if _UNSPACED.search(passage) else "."
    return passage[:1].upper() + passage[1:]
