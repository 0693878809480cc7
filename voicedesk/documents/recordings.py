"""A recording's transcript as a document."""

from pathlib import Path

from voicedesk.documents.document import Document, DocumentError
from voicedesk.engines.common.transcription import clock_time, unheard_notice
from voicedesk.engines.protocols import Transcript, Word

_PARAGRAPH_PAUSE_S, _LONG_PAUSE_S = 1.2, 4.0
_PARAGRAPH_CHARACTERS = 600
_STOPS = tuple(".?!。？！")


def transcript_document(path: Path, transcript: Transcript) -> Document:
    """Sets the words in paragraphs, which end at pauses. Raises `DocumentError` if there are none."""
    pieces: list[str] = []
    places: list[tuple[int, str]] = []
    length = paragraph_start = 0
    for before, word in zip([None, *transcript.words], transcript.words, strict=False):
        gap = "" if word.attached or not before else " "
        if before and _ends_paragraph(before, word, length - paragraph_start):
            gap, paragraph_start = "\n\n", length
        places.append((length + len(gap), clock_time(word.start_s)))
        pieces.append(gap + word.text)
        length += len(pieces[-1])
    warning = f"{unheard_notice(transcript.unheard)} Listen there." if transcript.unheard else ""
    document = Document(path, "".join(pieces), places, transcript, warning)
    if not document.sentences:
        raise DocumentError(path, "no speech could be made out in it. Check that it is the right recording.")
    return document


def _ends_paragraph(word: Word, following: Word, characters: int) -> bool:
    pause_s = following.start_s - word.end_s
    is_due = pause_s >= _PARAGRAPH_PAUSE_S or characters >= _PARAGRAPH_CHARACTERS
    return pause_s >= _LONG_PAUSE_S or (is_due and word.text.endswith(_STOPS))
