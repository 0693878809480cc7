"""Timed words as SubRip or WebVTT."""

import html
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal

from voicedesk.engines.protocols import Word, text_of

_LINE_CHARACTERS = 42
_MAX_CUE_S = 6.0
_MIN_CUE_S = 0.8
_PAUSE_S = 0.8
_SENTENCE_ENDS = tuple(
    ".?!\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH QUESTION MARK}\N{FULLWIDTH EXCLAMATION MARK}"
    "\N{ARABIC QUESTION MARK}\N{ARABIC FULL STOP}\N{DEVANAGARI DANDA}"
)


def subtitles(words: Sequence[Word], kind: Literal["srt", "vtt"]) -> str:
    """Returns the text of an SRT or WebVTT file."""
    blocks = ["WEBVTT\n"] if kind == "vtt" else []
    shown = cues(words)
    for number, (cue, following) in enumerate(zip_longest(shown, shown[1:]), start=1):
        start_s = cue[0].start_s
        end_s = max(cue[-1].end_s, start_s + _MIN_CUE_S)
        end_s = min(end_s, following[0].start_s) if following else end_s
        times, text = f"{_timestamp(start_s)} --> {_timestamp(end_s)}", "\n".join(_lines(cue))
        if kind == "vtt":
            blocks.append(f"{times}\n{html.escape(text, quote=False)}\n")
        else:
            blocks.append(f"{number}\n{times.replace('.', ',')}\n{text}\n")
    return "\n".join(blocks)


def cues(words: Sequence[Word]) -> list[list[Word]]:
    """Groups words into subtitle cues of at most two lines, which end at sentence ends and pauses."""
    cues: list[list[Word]] = []
    for word in words:
        if cues and _fits_cue(word, cues[-1]):
            cues[-1].append(word)
        else:
            cues.append([word])
    return cues


def _fits_cue(word: Word, cue: list[Word]) -> bool:
    last = cue[-1]
    sentence_over = last.text.endswith(_SENTENCE_ENDS) and last.end_s - cue[0].start_s >= _MIN_CUE_S
    full = len(_lines([*cue, word])) > 2 or word.end_s - cue[0].start_s > _MAX_CUE_S
    return word.start_s <= cue[0].start_s or not (
        sentence_over or full or word.start_s - last.end_s > _PAUSE_S
    )


def _lines(cue: Sequence[Word]) -> list[str]:
    return textwrap.wrap(text_of(cue), _LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _timestamp(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"
