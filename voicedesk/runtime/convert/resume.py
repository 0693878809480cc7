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
    """It lies in the folder that is being built, and is saved only after the weights that it describes."""

    steps: int = 0
    spent: list[str] = field(default_factory=list)
    """The shards that those steps have used up."""
    unread: list[str] = field(default_factory=list)
    index: dict[str, Any] = field(default_factory=dict)
    size_bytes: int = 0
    """These two are of the weights written so far."""
    release: str = __version__
    """Another may have other steps."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        with suppress(OSError, ValueError, TypeError):
            journal = cls(**json.loads((folder / RESUME_FILE).read_bytes()))
            if journal.release == __version__ and (folder / DATA_FILE).stat().st_size >= journal.size_bytes:
                return journal
        return cls()

    def save(self, folder: Path) -> None:
        write_atomically(folder / RESUME_FILE, json.dumps(asdict(self)).encode())
