"""Markdown as plain text."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from markdown_it.token import Token

from voicedesk.documents.lines import cleaned

_FRONT_MATTER = re.compile(r"\A---\r?\n\w[\w -]*:.*\n(?:[ \t]*\S.*\n){0,200}?---\r?\n")
_HIDDEN_TAGS = ["del", "s", "strike", "style", "script"]
_CELL_END = ",\t"
_BREAKS = {"softbreak": " ", "hardbreak": "\n"}


def markdown_text(source: str) -> str:
    """Returns the words that a reader of the rendered page would see. A table's row becomes one line."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    text = "".join(map(_block_text, parser.parse(_FRONT_MATTER.sub("", source))))
    return "\n".join(cleaned(line.removesuffix(_CELL_END)) for line in text.split("\n"))


def _block_text(token: Token) -> str:
    match token.type:
        case "inline":
            return "".join(_inline_text(token))
        case "list_item_open":
            return f"{token.info}. " if token.info else "• "
        case "th_close" | "td_close":
            return _CELL_END
        case "tr_close" | "table_close" | "bullet_list_close" | "ordered_list_close":
            return "\n"
        case "paragraph_close" | "heading_close":
            return "\n" if token.hidden else "\n\n"
        case "fence" | "code_block":
            return f"{token.content}\n"
        case "html_block":
            return f"{_html_text(token.content)}\n"
    return ""


def _html_text(html: str) -> str:
    soup = BeautifulSoup(html, "html.parser")
    for hidden in soup(_HIDDEN_TAGS):
        hidden.extract()
    return soup.get_text(" ")


def _inline_text(token: Token) -> Iterator[str]:
    is_struck = False
    for child in token.children or ():
        if child.type in ("s_open", "s_close"):  # without its line, it would be taken to hold
            is_struck = child.type == "s_open"
        elif child.type == "html_inline" and child.content.lower().strip("</>") in _HIDDEN_TAGS:
            is_struck = not child.content.startswith("</")
        elif child.type == "html_inline":
            yield " " if child.content.lower().startswith("<br") else ""
        elif not is_struck:
            yield _BREAKS.get(child.type, child.content)
