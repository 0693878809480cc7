"""Telling what kind of file the user has handed over, and reading one that holds text."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Literal

from voicedesk.documents.document import MAX_CHARACTERS, TOO_LONG, Document, DocumentError
from voicedesk.documents.lines import cleaned, unwrapped
from voicedesk.skills.wording import listed
from voicedesk.storage.text import decode

Kind = Literal["text", "markdown", "pdf", "recording"]

_HEAD_BYTES = 4_096
_MAX_TEXT_BYTES = 4 * MAX_CHARACTERS + 4  # in the widest encoding, with its mark
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MARKDOWN = ".md .markdown .mdown .mkd"
_OTHER_DOCUMENTS = (
    ".doc .docx .odt .rtf .pages .xls .xlsx .ods .ppt .pptx .odp .epub .htm .html .mht .mhtml .eml .msg"
)
_PICTURES = ".jpg .jpeg .png .gif .heic .heif .webp .tif .tiff .bmp .svg"
_NEEDS_OCR = "Copy its words into a text file, or make a PDF with text recognition (OCR)."


def kind_of(path: Path) -> Kind:
    """Tells a file's kind by its start and its name. Whatever is not text is taken for a recording."""
    with _explaining_failure(path):
        if path.exists() and not path.is_file():
            raise DocumentError(path, "it is a folder or a device. Choose one file.")
        with path.open("rb") as file:
            head, suffix = file.read(_HEAD_BYTES), path.suffix.lower()
    if not head:
        raise DocumentError(path, "it is empty. Save or copy it again.")
    if head.lstrip().startswith(b"%PDF-") or suffix == ".pdf":
        return "pdf"
    if suffix in _OTHER_DOCUMENTS.split() or head.startswith(b"{\\rtf"):
        raise DocumentError(path, "that kind of document is not read. Save it as a PDF or as plain text.")
    if suffix in _PICTURES.split():
        raise DocumentError(path, f"it is a picture. {_NEEDS_OCR}")
    if _CONTROL.search(decode(head)):
        if suffix in (".txt", *_MARKDOWN.split()):
            raise DocumentError(path, "it does not hold plain text. Save it again as UTF-8.")
        return "recording"
    return "markdown" if suffix in _MARKDOWN.split() else "text"


def read_document(path: Path, kind: Kind, report: Callable[[float], None] = lambda done: None) -> Document:
    """Reads a text, Markdown or PDF file. `report` gets the fraction done, and may raise to cancel."""
    with _explaining_failure(path):
        document = _read_pdf(path, report) if kind == "pdf" else _read_text(path, kind)
    if not document.sentences:
        scan = f"it has no text, and may be a scan. {_NEEDS_OCR}"
        raise DocumentError(path, scan if kind == "pdf" else "it has no words in it. Choose another file.")
    return document


def _read_text(path: Path, kind: Kind) -> Document:
    with path.open("rb") as file:
        data = file.read(_MAX_TEXT_BYTES + 1)
    if len(data) > _MAX_TEXT_BYTES or len(source := decode(data)) > MAX_CHARACTERS:
        raise DocumentError(path, TOO_LONG)
    if kind == "markdown":
        from voicedesk.documents.markdown import markdown_text

        text = markdown_text(source)
    else:
        text = "".join(unwrapped([cleaned(line) for line in source.splitlines()]))
    return Document(path, re.sub(r"\n{3,}", "\n\n", text).strip())


def _read_pdf(path: Path, report: Callable[[float], None]) -> Document:
    from voicedesk.documents.pdf import pdf_pages  # loads PDFium

    pages = pdf_pages(path, report)
    lines = unwrapped([line for page in pages for line in page])
    line_starts = [0, *accumulate(map(len, lines))]
    first_lines = accumulate(map(len, pages[:-1]), initial=0)
    places = [(line_starts[first], f"page {number}") for number, first in enumerate(first_lines, 1)]
    blank = [str(number) for number, page in enumerate(pages, 1) if not page]
    warning = f"No text was found on page{'s' * (len(blank) > 1)} {listed(blank)}." if blank else ""
    return Document(path, "".join(lines), places if len(pages) > 1 else (), warning=warning)


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or "it cannot be read").lower()
        raise DocumentError(path, f"{cause}. Check that it is there, and that you may read it.") from error
