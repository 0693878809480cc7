"""Results go to standard output, and everything else to standard error."""

import codecs
import json
import os
import re
import sys
from collections.abc import Sequence

from voicedesk.errors import VoicedeskError

LONGEST_TEXT_CHARACTERS = 200_000
_LONGEST_TEXT_BYTES = 4 * (LONGEST_TEXT_CHARACTERS + 2)
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")  # in text that is piped from another command
_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    print(_TERMINAL_CONTROLS.sub("", text), flush=True)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def show_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


def warn(text: str) -> None:
    print(f"voicedesk: {_TERMINAL_CONTROLS.sub('', text)}", file=sys.stderr, flush=True)


def inquire(question: str) -> str:
    """The line that the user types. Empty if there is no terminal to ask at."""
    if not (sys.stdin and sys.stdin.isatty()):
        return ""
    print(_TERMINAL_CONTROLS.sub("", question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def read_text(argument: str) -> str:
    """The argument itself, or standard input for "-"."""
    data = sys.stdin.buffer.read(_LONGEST_TEXT_BYTES) if argument == "-" else os.fsencode(argument)
    try:
        decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()  # by its byte-order mark
        text = decoder.decode(data, final=len(data) < _LONGEST_TEXT_BYTES)
    except UnicodeDecodeError as error:
        raise VoicedeskError("The text is not UTF-8. Save it as UTF-8, and try again.") from error
    if len(text) > LONGEST_TEXT_CHARACTERS:
        raise VoicedeskError(f"The text is over {LONGEST_TEXT_CHARACTERS:,} characters. Give it in parts.")
    return _COLOUR_CODES.sub("", re.sub(r"\r\n?", "\n", text))
