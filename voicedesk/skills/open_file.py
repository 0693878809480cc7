"""What the skills need of the file that the user has handed over. Only the window has one."""

from typing import Literal, Protocol

EXPLAIN_REQUEST, SUMMARISE_REQUEST = "Explain this file", "Summarise this file"

FileAction = Literal["open", "save", "save_subtitles", "close", "show"]


class OpenFile(Protocol):
    """The open file, if any. Call its methods only once the request is final."""

    is_in_view: bool
    """Whether its page is on the screen, so that a question need not name it."""
    is_transcribing: bool
    language: str | None
    """The code of its language, or None if no file is open."""

    @property
    def has_begun_reading(self) -> bool:
        """Whether it is being read aloud, or has been paused."""

    def read(self, first: int | None = None) -> None:
        """Reads aloud after this turn, from the sentence with this index or from where it paused."""

    def pause(self) -> None: ...

    def request(self, action: FileAction) -> None:
        """Has the window do something, with any dialog that it takes."""

    def answer(self, question: str, *, by_model: bool) -> tuple[str, bool]:
        """Shows the passages that bear on a question. Returns the reply, and whether that is a prompt."""

    def overview(self, job: str, *, by_model: bool) -> tuple[str, bool]:
        """Does as `answer` does, for the job "explain" or "summarise"."""
