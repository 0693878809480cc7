"""A dictation that continues or corrects the one before it."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

from voicedesk.config.settings import Settings
from voicedesk.text.dictation import clean_up
from voicedesk.text.dictation.language import SENTENCE_END

_MAX_CONTEXT_WORDS = 40
# Programs differ in what one Backspace takes of a line break, an emoji or a combining mark.
_ERASABLE = re.compile("[ -~¡-ɏ‐-…€]*")


@dataclass(frozen=True)
class Passage:
    """What was typed for one dictation, or for several that joined, and the pieces that were heard."""

    text: str = ""
    pieces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edit:
    """Erase so many characters before the cursor, and then type `text`. That leaves `passage` there."""

    erased: int
    text: str
    passage: Passage


def edit_for(pieces: Sequence[str], last: Passage, settings: Settings, may_erase: Callable[[], bool]) -> Edit:
    """Returns how to add a dictation after `last`. It erases only text of `last`, and only if it may."""
    alone = typeable(clean_up(pieces, settings))
    separate = Edit(0, alone, Passage(alone, tuple(pieces)))
    if not (last.text and pieces):
        return separate
    context = _last_sentences(last.pieces)
    before, after = (typeable(clean_up(each, settings)) for each in (context, [*context, *pieces]))
    if after == before + alone:
        return separate
    kept = len([*takewhile(bool, map(eq, before, after))])
    old, new = before[kept:], after[kept:]
    if old and not (last.text.endswith(old) and _ERASABLE.fullmatch(old) and may_erase()):
        old, new = "", alone[:1].lower() + alone[1:]
        if not (alone and after.endswith(new)) or before.endswith((". ", "? ", "! ")):
            return separate
    return Edit(len(old), new, Passage(last.text.removesuffix(old) + new, (*context, *pieces)))


def typeable(text: str) -> str:
    """Returns the text with no control character but line breaks, and with a space to part it from more."""
    visible = "".join(" " if unicodedata.category(c) == "Cc" and c != "\n" else c for c in text)
    text = "\n".join(" ".join(line.split()) for line in visible.split("\n"))
    if text[-1:] in ("", "\n"):
        return text
    is_written_without_spaces = unicodedata.east_asian_width(text[-1]) in "WF"
    return text if is_written_without_spaces and not "가" <= text[-1] <= "힣" else f"{text} "


def _last_sentences(pieces: Sequence[str]) -> list[str]:
    """Returns the end of the pieces, so that a long dictation does not slow the next."""
    context: list[str] = []
    room = _MAX_CONTEXT_WORDS
    for piece in reversed(pieces):
        sentences: list[str] = []
        for sentence in reversed(SENTENCE_END.split(piece)):
            if room > 0:
                sentences.insert(0, sentence)
                room -= len(sentence.split())
        context[:0] = [" ".join(sentences)] if sentences else []
    return context
