"""The record of a vocoder that could not be installed. The model then chats, but has no voice of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voicedesk.errors import VoicedeskError

_FILE = "vocoder_fault.txt"


@contextmanager
def recording_vocoder_fault(folder: Path) -> Iterator[None]:
    """Suppresses what a wrong vocoder raises, and records the first such fault in the model's folder."""
    try:
        yield
    except (VoicedeskError, LookupError, TypeError, ValueError) as error:
        if not (folder / _FILE).exists():
            cause = str(error) if isinstance(error, VoicedeskError) else f"Its files are wrong: {error!r}."
            (folder / _FILE).write_text(cause, "utf-8")


def require_vocoder(folder: Path) -> None:
    """Raises `VoicedeskError` with the recorded fault, if there is one."""
    if (folder / _FILE).exists():
        raise VoicedeskError(
            f"LLaMA-Omni's vocoder could not be installed. {(folder / _FILE).read_text('utf-8')}"
        )
