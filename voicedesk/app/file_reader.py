"""Reading a document aloud, with a position to pause at and go on from."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from voicedesk.app.file_events import ReadingMoved
from voicedesk.cancel import CancelToken
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.reading import Reading
from voicedesk.documents.document import Document
from voicedesk.events import Event

_SECTION_CHARACTERS = 20_000  # to one turn
_POLL_S = 0.1


class FileReader:
    """Has the conversation speak a document, so that whatever ends a reply pauses the reading.

    Its methods return at once, and take effect in order.
    """

    def __init__(self, conversation: Conversation, emit: Callable[[Event], None]) -> None:
        self._conversation, self._emit = conversation, emit
        self._thread = ThreadPoolExecutor(1, "reading")
        self._job = CancelToken()
        self._sentence: int | None = None
        self._shown = ReadingMoved(False, None)

    @property
    def has_begun(self) -> bool:
        """Whether it is reading, or has paused before the end."""
        return self._sentence is not None

    def read(self, document: Document, first: int | None = None) -> None:
        """Reads, once the current turn has ended, from the sentence with this index or from where it was."""
        self.pause()
        self._job = job = CancelToken()
        self._submit(lambda: self._read(document, (self._sentence or 0) if first is None else first, job))

    def pause(self) -> None:
        self._job.cancel()

    def rewind(self) -> None:
        """Stops, and goes back to the start."""
        self.pause()
        self._submit(lambda: self._move(None, None, is_reading=False))

    def close(self) -> None:
        self.pause()
        self._thread.shutdown()

    def _submit(self, call: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # a turn may ask while the program closes
            self._thread.submit(call)

    def _read(self, document: Document, first: int, job: CancelToken) -> None:
        while first < len(document.sentences):
            start, end = section = document.section_from(first, _SECTION_CHARACTERS)
            self._conversation.announce(reading := Reading(document[section]))
            while not job.cancelled:
                self._move(document, document.sentence_at(start + reading.played), is_reading=True)
                if reading.ended.wait(_POLL_S):
                    break
            if not reading.is_complete or job.cancelled:
                self._conversation.withdraw(reading)
                self._move(document, document.sentence_at(start + reading.played), is_reading=False)
                return
            first = document.sentence_at(end - 1) + 1
        self._move(None, None, is_reading=False)

    def _move(self, document: Document | None, sentence: int | None, *, is_reading: bool) -> None:
        self._sentence = sentence
        passage = document.sentences[sentence] if document and sentence is not None else None
        if (event := ReadingMoved(is_reading, passage)) != self._shown:
            self._shown = event
            self._emit(event)
