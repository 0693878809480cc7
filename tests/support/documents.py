"""Small documents for tests."""

import textwrap
from pathlib import Path

from voicedesk.documents.document import Document

LETTER = """\
Northfield Water
12 Mill Lane

Dear Ms Okafor,

Thank you for being our customer. We read your meter last week, and found that you have used more water \
than we had estimated.

The balance of £184.60 must be paid by 14 March. If you do not pay by then, we will add a late fee of £15. \
You can pay at any post office, or by bank transfer.

Our engineer will replace the meter on Tuesday 2 April. Please keep your dog indoors during the visit. \
If you disagree with this bill, call Mr. Hale on 0161 496 0000.

Yours sincerely,
J. Hale"""


def document(text=LETTER):
    return Document(Path("letter.txt"), text)


def wrapped(text=LETTER, width=64):
    """Returns the text with its lines broken to fit, as a mail program or a page does."""
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n"))


def pdf(*pages):
    """Returns a PDF file with a page for each text. PDFium rebuilds the table of offsets that it lacks."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        lines = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in page.split("\n"))
        content = f"BT /F1 11 Tf 15 TL 60 790 Td {lines} ET"
        objects.append(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >> "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode()
