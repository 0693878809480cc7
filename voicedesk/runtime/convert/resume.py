"""How far a conversion has come. The installer reads it too, so it imports nothing heavy."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from voicedesk import __version__
from voicedesk.storage.files import write_atomically

RESUME_FILE = "conversion.json"
DATA_FILE = "weights.bin"


@dataclass(frozen=True)
class ConversionState:
    """A conversion's resume point. It is saved in the folder being built, after the weights it describes."""

    steps: int = 0
    spent: list[str] = field(default_factory=list)
    """The shards that those steps have used up."""
    unread: list[str] = field(default_factory=list)
    index: dict[str, Any] = field(default_factory=dict)
    """The index of the weights written so far."""
    size_bytes: int = 0
    release: str = __version__
    """The release that saved it. Another may have other steps."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        with suppress(OSError, ValueError, TypeError):
            state = cls(**json.loads((folder / RESUME_FILE).read_bytes()))
            if state.release == __version__ and (folder / DATA_FILE).stat().st_size >= state.size_bytes:
                return state
        return cls()

    def save(self, folder: Path) -> None:
        write_atomically(folder / RESUME_FILE, json.dumps(asdict(self)).encode())
