"""Decoding and cleaning text that comes from outside the program."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain

_CHUNK_BYTES = 1 << 16
# Latin-1 accepts the five bytes that Windows-1252 lacks, so the library never goes on to guess.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]

logging.getLogger("bs4").addHandler(logging.NullHandler())  # or it prints a warning for every empty text


class LineTooLongError(ValueError):
    pass


def decode(data: bytes) -> str:
    """Returns the text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark. It never fails."""
    from bs4.dammit import UnicodeDammit  # slow to import, and many runs read no text

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


def decode_lines(stream: io.BufferedIOBase, max_characters: int) -> Iterator[str]:
    """Yields each line as soon as it has arrived, decoded as by `decode` and without its line ending.

    Raises `LineTooLongError` instead of holding much more than `max_characters` in memory.
    """
    from bs4.dammit import EncodingDetector

    chunks = iter(lambda: stream.read1(_CHUNK_BYTES), b"")
    first = next(chunks, b"")
    # Where lines end depends on the width of a character. The library looks for a mark in four bytes.
    marked = EncodingDetector(first.ljust(4)).sniffed_encoding
    pieces = codecs.iterdecode(chain([first], chunks), marked or "latin-1", "replace")
    for line in _split_lines(pieces, 4 * max_characters):
        text = line.removeprefix("\ufeff") if marked else decode(line.encode("latin-1"))
        if len(text) > max_characters:
            raise LineTooLongError
        yield text


def scrub(text: str) -> str:
    """Replaces lone surrogates, which no encoder, database or tokenizer accepts, with "?"."""
    return text.encode(errors="replace").decode()


def without_colour_codes(text: str) -> str:
    """Removes the terminal's escape sequences, which another program's output may hold."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


def _split_lines(pieces: Iterator[str], max_pending: int) -> Iterator[str]:
    newlines, pending = io.IncrementalNewlineDecoder(None, translate=True), ""
    for piece in pieces:
        *lines, pending = (pending + newlines.decode(piece)).split("\n")
        yield from lines
        if len(pending) > max_pending:
            raise LineTooLongError
    if pending.removeprefix("\ufeff"):
        yield pending
