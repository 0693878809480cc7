"""Grapheme-to-phoneme conversion, with the position where each word ends."""

import json
import re
import subprocess
import unicodedata
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from voicedesk.desktop.executable import child_command
from voicedesk.engines import homographs
from voicedesk.engines.espeak.respelling import respell
from voicedesk.errors import VoicedeskError

_CLOSING_MARK = re.compile(r"""([,;:.!?…—–])[)\]"'”’»]*\Z""")
_PLAIN_MARKS = {"…": ".", "—": ",", "–": ","}
_LANGUAGE_SWITCH = re.compile(r"\([^)]*\)")


@dataclass(frozen=True)
class Phonemes:
    """Phonemes as text, and the index in it at which each word ends."""

    symbols: str
    word_ends: list[int]


def untied(ipa: str) -> str:
    """Removes the ^ that joins the letters of one phoneme, as in "t^ʃ"."""
    return ipa.replace("^", "")


class Phonemizer:
    """Converts words to phonemes through an eSpeak NG subprocess, which it restarts if that dies.

    `notation` rewrites eSpeak's tied IPA in the symbols that a voice was trained on.
    """

    def __init__(self, language: str, notation: Callable[[str], str] = untied) -> None:
        self._language, self._notation = language, notation
        self._is_english = language.partition("-")[0] == "en"
        self._start()
        if self._is_english:
            homographs.preload()

    def phonemize(self, words: Sequence[str], earlier: Sequence[str] = (), finished: bool = True) -> Phonemes:
        """Returns the phonemes of `words`.

        The `earlier` words, and whether the text is `finished`, help to choose between pronunciations.
        """
        words = [word.replace("\0", "").replace("[", "") for word in words]  # "[[" would begin phonemes
        if self._is_english:
            words = respell(words, earlier, finished=finished, american=self._language.startswith("en-us"))
        symbols, word_ends = "", []
        for clause, mark in _clauses(words):
            together, *apart = self._query([" ".join(clause), *clause])
            word_ends += [len(symbols) + end for end in _word_ends(together, apart)]
            symbols += f"{together}{mark} "
        return Phonemes(symbols[:-1], word_ends)

    def _start(self) -> None:
        script = Path(__file__).with_name("child.py")
        self._child = subprocess.Popen(
            [*child_command("espeak", str(script)), self._language],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._stop = weakref.finalize(self, _kill, self._child)

    def _query(self, texts: list[str]) -> list[str]:
        if self._child.poll() is not None:
            self._stop()
            self._start()
        assert self._child.stdin
        assert self._child.stdout
        try:
            self._child.stdin.write(json.dumps(texts).encode() + b"\n")
            self._child.stdin.flush()
            answers = json.loads(self._child.stdout.readline())
        except (OSError, ValueError) as error:
            self._stop()
            raise VoicedeskError(
                "eSpeak NG stopped while reading that text. Try again; if it recurs, reinstall voicedesk."
            ) from error
        written = (self._notation(_LANGUAGE_SWITCH.sub("", answer)) for answer in answers)
        return [unicodedata.normalize("NFD", each).strip() for each in written]


def _kill(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:  # leaving the block closes its pipes and waits
        child.kill()


def _clauses(words: Sequence[str]) -> list[tuple[list[str], str]]:
    """Splits words into (clause, closing mark) pairs.

    eSpeak drops punctuation, so each clause is sent alone and gets its mark back afterwards.
    """
    clauses: list[tuple[list[str], str]] = []
    clause: list[str] = []
    for word in words:
        clause.append(word)
        if mark := _CLOSING_MARK.search(word):
            clauses.append((clause, _PLAIN_MARKS.get(mark[1], mark[1])))
            clause = []
    return [*clauses, (clause, "")] if clause else clauses


def _word_ends(together: str, apart: Sequence[str]) -> list[int]:
    """Returns where each word ends in `together`, by aligning it with the words phonemised `apart`.

    Spaces do not show this, since eSpeak runs some words together and splits others.
    """
    if len(apart) == together.count(" ") + 1 and not any(" " in word for word in apart):
        return [end - 1 for end in accumulate(len(word) + 1 for word in together.split(" "))]
    positions = []  # in `together`, of each character of the words said apart
    for _, start, end, new_start, new_end in SequenceMatcher(
        None, " ".join(apart), together, autojunk=False
    ).get_opcodes():
        positions += [
            new_start + (new_end - new_start) * step // (end - start) for step in range(end - start)
        ]
    positions.append(len(together))
    return [positions[end - 1] for end in accumulate(len(word) + 1 for word in apart)]
