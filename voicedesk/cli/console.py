"""Results go to standard output, and everything else to standard error."""

import errno
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence

from voicedesk.desktop.executable import localise_commands
from voicedesk.errors import VoicedeskError

MAX_TEXT_CHARACTERS = 200_000
_MAX_TEXT_BYTES = 4 * (MAX_TEXT_CHARACTERS + 2)
_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    show_piece(f"{text}\n")


def show_piece(text: str) -> None:
    """Prints part of a line at once, without a newline."""
    _write(_TERMINAL_CONTROLS.sub("", text))


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def show_json(value: object) -> None:
    _write(f"{as_json(value)}\n")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def warn(text: str) -> None:
    """Prints one of voicedesk's own messages, with the commands in it spelt as the user must type them."""
    print(f"voicedesk: {_TERMINAL_CONTROLS.sub('', localise_commands(text))}", file=sys.stderr, flush=True)


def inquire(question: str) -> str:
    """Asks a question at the terminal and returns the answer, or "" if there is no terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        return ""
    print(_TERMINAL_CONTROLS.sub("", question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def read_text(argument: str) -> str:
    """Returns the argument itself, or all of standard input for "-"."""
    from voicedesk.storage.text import decode  # `ctl` reads nothing, and starts sooner without it

    data = sys.stdin.buffer.read(_MAX_TEXT_BYTES) if argument == "-" else os.fsencode(argument)
    text = decode(data)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise VoicedeskError(f"The text is over {MAX_TEXT_CHARACTERS:,} characters. Give it in parts.")
    return _plain(re.sub(r"\r\n?", "\n", text))


def read_lines() -> Iterator[str]:
    """Yields the lines of standard input as they arrive, blank ones too, without their line endings."""
    from voicedesk.storage.text import LineTooLongError, decode_lines

    if not sys.stdin:
        return
    try:
        for line in decode_lines(sys.stdin.buffer, MAX_TEXT_CHARACTERS):  # type: ignore[arg-type]
            yield _plain(line)
    except LineTooLongError:
        raise VoicedeskError(
            f"A line is over {MAX_TEXT_CHARACTERS:,} characters. Give it in parts."
        ) from None


def _plain(text: str) -> str:
    """Removes colour codes, and refuses binary data, which would otherwise pass for Windows-1252."""
    from voicedesk.storage.text import without_colour_codes

    if "\0" in text:
        raise VoicedeskError("The input is not plain text. Save it as UTF-8, and try again.")
    return without_colour_codes(text)


def _write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        if error.errno == errno.EINVAL:  # how Windows tells that a pipe's reader has gone
            raise BrokenPipeError from error
        raise
