"""The text of a PDF file, by PDFium. It is not thread-safe, so one thread at a time may call this."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from voicedesk.documents.document import MAX_CHARACTERS, TOO_LONG, DocumentError
from voicedesk.documents.lines import cleaned

MAX_PAGES = 2_000
_HYPHENATED = re.compile(r"(\w{1,40})\ufffe(\w{0,40})")  # PDFium's mark for a hyphen that ends a line
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page )?(\d{1,4})(?: ?(?:of|/) ?\d{1,4})?[-– ]*")
_NUMBERED_HEADING = re.compile(r"\S+ (?:no\.? |number )?#?\d+", re.IGNORECASE)  # "Day 2", "Invoice 1002"
_MIN_REPEATS = 3


def pdf_pages(path: Path, report: Callable[[float], None]) -> list[list[str]]:
    """Returns each page's cleaned lines, less page numbers and repeats of running heads.

    `report` is called with the fraction done, and may raise to cancel.
    """
    try:
        with path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
            texts = list(_page_texts(path, pdf, report))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            reason = "it is locked with a password. Open it in a PDF viewer, and print it to a new PDF."
        else:
            reason = "it is damaged, or is not a PDF. Download or save it again."
        raise DocumentError(path, reason) from error
    compounds = {word.lower() for text in texts for word in re.findall(r"\b\w++-\w+", text)}
    joined = (_HYPHENATED.sub(lambda found: _rejoined(found[1], found[2], compounds), text) for text in texts)
    return _without_margins([list(filter(None, map(cleaned, text.splitlines()))) for text in joined])


def _page_texts(path: Path, pdf: pypdfium2.PdfDocument, report: Callable[[float], None]) -> Iterator[str]:
    if len(pdf) > MAX_PAGES:
        raise DocumentError(path, f"it has over {MAX_PAGES:,} pages, the limit. Split it into parts.")
    pdf.init_forms()
    characters = 0
    for index in range(len(pdf)):
        report(index / len(pdf))
        if pdf.formenv:  # what was typed into a form is not in the page's text until then
            with closing(pdf[index]) as page:
                page.flatten()
        with closing(pdf[index]) as page:
            text = page.get_textpage().get_text_range()
        if (characters := characters + len(text)) > MAX_CHARACTERS:
            raise DocumentError(path, TOO_LONG)
        yield text


def _rejoined(start: str, end: str, compounds: set[str]) -> str:
    """Joins a word across a line's end, with its hyphen only if that seems to belong to it."""
    is_compound = not (start[-1].isalpha() and end[:1].islower()) or f"{start}-{end}".lower() in compounds
    return f"{start}-{end}" if is_compound else start + end


def _without_margins(pages: list[list[str]]) -> list[list[str]]:
    def key(line: str, page: int) -> str:
        """The same for lines that differ only by a page number, which need not count from the first page."""
        if _NUMBERED_HEADING.fullmatch(line) and not _PAGE_NUMBER.fullmatch(line):
            return line
        return re.sub(r"(?<![\d.,])\d{1,4}$|^\d{1,4}(?= |$)", lambda found: str(int(found[0]) - page), line)

    counts = Counter(key(line, n) for n, lines in enumerate(pages) for line in {*lines[:1], *lines[-1:]})
    seen: set[str] = set()
    for n, lines in enumerate(pages):
        for edge in (0, -1):
            if len(lines) < 2:
                break
            number, line = _PAGE_NUMBER.fullmatch(lines[edge]), key(lines[edge], n)
            is_running = counts[line] >= _MIN_REPEATS
            is_alone = len(pages) == 1 and lines[edge].isdigit()  # more likely the text's own last word
            is_own_number = number and int(number[1]) == n + 1 and not is_alone
            if is_own_number or (is_running and (number or line in seen)):
                del lines[edge]
            seen.add(line)
    return pages
