"""Where the models are. A folder that has been moved leaves a pointer file in its old place."""

import json
from contextlib import suppress
from pathlib import Path

from voicedesk.storage.files import write_atomically

MANIFEST_NAME = "installed.json"
"""The file that marks a folder as an installed model."""
_POINTER_FILE = "moved.json"
_FORMAT = 1


def follow(home: Path) -> Path:
    """Returns the folder that `home` has been moved to, or else `home`."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Path(json.loads((home / _POINTER_FILE).read_bytes())["folder"])
    return home


def forward(home: Path, folder: Path) -> None:
    """Records atomically that the models folder `home` has moved to `folder`."""
    pointer = home / _POINTER_FILE
    if folder == home.resolve():
        pointer.unlink(missing_ok=True)
        return
    home.mkdir(parents=True, exist_ok=True)
    write_atomically(pointer, json.dumps({"format": _FORMAT, "folder": str(folder)}).encode())
