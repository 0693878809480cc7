"""Where the models are. A folder that has been moved leaves a forwarding address in its old place."""

import json
from contextlib import suppress
from pathlib import Path

from voicedesk.storage.files import write_atomically

MANIFEST_NAME = "installed.json"
"""What marks a folder as an installed model."""
_ADDRESS_FILE = "moved.json"
_FORMAT = 1


def follow(home: Path) -> Path:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Path(json.loads((home / _ADDRESS_FILE).read_bytes())["folder"])
    return home


def forward(home: Path, folder: Path) -> None:
    """Takes effect all at once, or not at all."""
    address = home / _ADDRESS_FILE
    if folder == home.resolve():
        address.unlink(missing_ok=True)
        return
    home.mkdir(parents=True, exist_ok=True)
    write_atomically(address, json.dumps({"format": _FORMAT, "folder": str(folder)}).encode())
