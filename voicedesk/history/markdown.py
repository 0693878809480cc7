"""Text as Markdown that makes no viewer run HTML or fetch a picture."""

import os
import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKS = re.compile(r"[\\`*_\[\]<>#|~&]|(?<![^\n])[-+=]")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")  # a terminal drops them, and so could join a tag
# The start of a tag, of a picture, and of a link's definition, which would reach into other turns.
_ACTIVE = re.compile(r"\\\\|(?P<active>\\?<(?=[\w/!?])|(?<=!)\[|(?<=\]):)")
_ESCAPED = {"<": "&lt;", "[": "\\[", ":": "\\:"}
# A code span within one line that begins a word. In mid-word, GitHub may take its backtick into an address.
_PLAIN_SPAN = re.compile(r"""(?<![^ \n])[(\[*_"'“‘]*(`+)(?!`).+?(?<!`)\1(?!`)""")


def literal(text: str) -> str:
    """Escapes every character that Markdown would act on."""
    return _MARKS.sub(r"\\\g<0>", text)


def inert_quotation(markdown: str) -> str:
    """Returns a block quote that keeps the formatting and code, and shows HTML and pictures as text.

    The quotation also ends a code block that an interruption left open.
    """
    lines = (_CONTROLS.sub("", line) for line in markdown.strip().splitlines())
    quoted = "\n".join(f"> {line}".rstrip() for line in lines) or ">"
    in_code = _offsets_in_code(quoted)
    return _ACTIVE.sub(
        lambda found: (
            _ESCAPED[found[0][-1]] if found["active"] and found.start() not in in_code else found[0]
        ),
        quoted,
    )


def _offsets_in_code(markdown: str) -> set[int]:
    """Returns the offsets of the active marks that lie in code, and so must be left as they are.

    The parser gives no offsets, so each mark is replaced by a word that holds its own.
    """
    word = f"x{os.urandom(8).hex()}x"
    probe = _ACTIVE.sub(lambda found: f"{word}{found.start()}x" if found["active"] else found[0], markdown)
    if word not in probe:
        return set()

    def found_by(parser: MarkdownIt) -> set[int]:
        code = " ".join(text for block in parser.parse(probe) for text in _code_in(block))
        return set(map(int, re.findall(rf"{word}(\d+)", code)))

    return set.intersection(*map(found_by, _parsers()))


def _code_in(block: Token) -> Iterator[str]:
    """Yields the text that is code to every viewer. They differ on unpaired or oddly placed backticks."""
    if block.type in ("fence", "code_block"):
        yield block.content
    elif block.children and "`" not in _PLAIN_SPAN.sub("", block.content):
        yield from (child.content for child in block.children if child.type == "code_inline")


@cache
def _parsers() -> tuple[MarkdownIt, ...]:
    """Returns parsers with and without tables. Viewers differ, and a table's bars split a code span."""
    return MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table")
