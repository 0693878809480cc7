import io
import os
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from voicedesk.storage.text import LineTooLongError, decode, decode_lines, scrub

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
WESTERN_WORDS = st.sampled_from(["café", "£5", "“naïve”", "Zoë", "Gerät", "€3", "—", "it’s", "plain"])
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"]


def lines_in(data, max_characters=100):
    return list(decode_lines(io.BytesIO(data), max_characters))


@given(TEXTS)
@example("")
@example("é")
@example('<meta charset="koi8-r"> café')
@example('<?xml version="1.0" encoding="koi8-r"?> café')
def test_valid_utf_8_is_always_read_as_utf_8(text):
    assert decode(text.encode()) == text


@given(TEXTS.filter(bool), st.sampled_from(MARKED))
def test_a_byte_order_mark_names_the_encoding_and_is_dropped(text, encoding):
    assert decode(f"\ufeff{text}".encode(encoding)) == text


@given(st.lists(WESTERN_WORDS).map(" ".join))
def test_windows_1252_is_read(text):
    assert decode(text.encode("cp1252")) == text


@given(st.binary())
def test_any_bytes_give_text_that_can_be_saved(data):
    assert scrub(decode(data)) == decode(data)


def test_empty_input_prints_no_warning():
    script = "from voicedesk.storage.text import decode; decode(b'')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_are_the_same_however_the_file_was_saved(encoding, newline):
    lines = ["plain", "", "café…", "£5"]
    for ending in ("", newline):
        assert lines_in((newline.join(lines) + ending).encode(encoding)) == lines
    assert lines_in("".encode(encoding)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_line_is_yielded_before_the_input_ends(encoding):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as reader, os.fdopen(write_end, "wb", buffering=0) as writer:
        writer.write("👍 上\r\nunfinished".encode(encoding))
        assert next(decode_lines(reader, 100)) == "👍 上"


def test_an_endless_line_is_refused():
    class Endless(io.BufferedIOBase):
        def read1(self, size):
            return b"a" * size

    with pytest.raises(LineTooLongError):
        next(decode_lines(Endless(), 100_000))
    with pytest.raises(LineTooLongError):
        lines_in(b"a" * 101 + b"\n")
    assert lines_in("語".encode() * 100) == ["語" * 100]
