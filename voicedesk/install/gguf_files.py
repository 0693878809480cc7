"""Telling which GGUF file the user means, and finding its other parts."""

import re
from pathlib import Path

from voicedesk.errors import VoicedeskError

_MAGIC = b"GGUF"
_PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)


def find_gguf(path: Path) -> Path | None:
    """Returns the first part of the GGUF model that a path names, or of the only one in a folder.

    A file is known by its content, since Ollama's have no extension.
    """
    if not path.is_dir():
        return parts_of(path)[0] if _is_gguf(path) else None
    if any(path.glob("*.safetensors")):
        return None
    files = (each for each in path.glob("[!.]*.gguf") if "mmproj" not in each.name.lower())
    models = {parts_of(each)[0]: each for each in files if each.is_file()}
    if len(models) > 1:
        raise VoicedeskError(f"{path} holds several GGUF models. Choose one, such as {min(models).name}.")
    return next(map(find_gguf, models.values()), None)


def parts_of(file: Path) -> list[Path]:
    """Returns the paths of all the parts of a split model, whether or not they exist, or just the file."""
    count = int(found[2]) if (found := _PART.search(file.name)) else 0
    numbered = (f"-{number:05}-of-{count:05}" for number in range(1, count + 1))
    return [file.with_name(_PART.sub(each, file.name)) for each in numbered] or [file]


def title_of(file: Path) -> str:
    """Returns the name without its part number and extension, or "" if it is a blob's."""
    return "" if file.name.startswith("sha256") else re.sub(r"(?i)\.gguf$", "", _PART.sub("", file.name))


def _is_gguf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        has_magic = file.read(len(_MAGIC)) == _MAGIC
    if not has_magic and path.suffix.lower() == ".gguf":
        raise VoicedeskError(
            f"{path.name} is not a GGUF file. It may be a web page or a Git LFS pointer: download it again."
        )
    return has_magic
