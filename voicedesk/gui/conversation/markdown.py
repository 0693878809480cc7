"""A reply's Markdown as a Qt document. HTML, images and links stay as the text that they are."""

from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextDocument

_RULES = ["emphasis", "backticks", "escape", "newline", "heading", "list", "fence", "blockquote"]
_STYLE = """
p, ul, pre, h4, table, blockquote { margin-top: 6px; margin-bottom: 0 }
pre { white-space: pre-wrap }
td.number { padding-right: 6px; white-space: nowrap }
"""


def render(document: QTextDocument, markdown: str) -> None:
    document.setDefaultStyleSheet(_STYLE)
    document.setIndentWidth(20)
    document.setHtml(_parser().render(markdown).rstrip())


def dim_after(document: QTextDocument, markdown: str, length: int, colour: QColor) -> None:
    """Colours whatever was rendered from beyond the first `length` characters of `markdown`."""
    shown = document.toPlainText()
    kept = shown[: _count_shown(shown, markdown[:length])]
    start = len(kept.encode("utf-16-le")) // 2  # Qt counts UTF-16 units
    dimmed = QTextCharFormat()
    dimmed.setForeground(colour)
    cursor = QTextCursor(document)
    cursor.beginEditBlock()
    # Block by block, since a selection that leaves a table grows to hold all of it.
    block = document.findBlock(start)
    while block.isValid():
        cursor.setPosition(max(start, block.position()))
        cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        cursor.mergeCharFormat(dimmed)
        block = block.next()
    cursor.endEditBlock()


def _count_shown(shown: str, source: str) -> int:
    """Returns how many leading characters of `shown` were rendered from `source`.

    Rendering only drops marks and changes spaces, so each character shown is found in order.
    """
    remaining = iter(source)
    for index, character in enumerate(shown):
        if not character.isspace() and character not in remaining:
            return index
    return len(shown)


class _Renderer(RendererHTML):
    """Renders numbered lists as tables: Qt's fixed margin for numbers would cut off "1984. It was…"."""

    def ordered_list_open(self, *_: object) -> str:
        return '<table cellspacing="0">'

    def ordered_list_close(self, *_: object) -> str:
        return "</table>"

    def list_item_open(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        item = tokens[index]
        return f'<tr><td class="number">{item.info}{item.markup}</td><td>' if item.info else "<li>"

    def list_item_close(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        return "</td></tr>" if tokens[index].markup in ".)" else "</li>"

    def heading_open(self, *_: object) -> str:
        return "<h4>"

    def heading_close(self, *_: object) -> str:
        return "</h4>"


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("zero", {"breaks": True}, renderer_cls=_Renderer).enable(_RULES)
