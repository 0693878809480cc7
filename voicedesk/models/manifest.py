"""The record, in an installed model's folder, of what the folder should hold."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.models.catalogue import FormName, Model
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.progress import Meter, Progress
from voicedesk.runtime.convert.resume import RESUME_FILE

MANIFEST_FORMAT = 1
"""The version of the whole folder's format. A release reads every format up to its own."""
_DAMAGE_FILE = "damaged.txt"
_NEWER_FORMAT = "was installed by a later voicedesk, in a format that this one cannot run"
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class ManifestEntry:
    path: str
    size_bytes: int
    sha256: str


class _UnusableManifest(Exception):
    """A manifest that cannot be read. The message follows the model's name in a sentence."""


def write_manifest(model: Model, built: Path) -> None:
    """Writes the manifest, once the files that it lists would survive a power cut."""
    files = [_sync_and_hash(path, built) for path in files_in(built) if path.name != RESUME_FILE]
    content = {
        "format": MANIFEST_FORMAT,
        "id": model.id,
        "revision": model.revision,
        "form": model.form,
        "options": dict(model.options),
        **({"imported": model.imported} if model.imported else {}),
        "files": files,
    }
    with (built / MANIFEST_NAME).open("w", encoding="utf-8") as manifest:
        json.dump(content, manifest, indent=2, default=asdict)
        manifest.flush()
        os.fsync(manifest.fileno())


def read_form(folder: Path) -> FormName:
    """Returns the form of the model in the folder. A manifest that names none is older than compact forms."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((folder / MANIFEST_NAME).read_bytes())["form"] == "compact":
            return "compact"
    return "full"


def find_fault(model: Model, folder: Path) -> str:
    """Returns the damage that the files' sizes show or that `verify` last found, or "". It is quick."""
    try:
        wrong = [
            each.path for each in _read_entries(model, folder) if _size(folder / each.path) != each.size_bytes
        ]
    except _UnusableManifest as reason:
        return f"{model.name} {reason}."
    with suppress(OSError):
        return _describe_damage(model, wrong) or (folder / _DAMAGE_FILE).read_text("utf-8", "replace")
    return ""


def verify(model: Model, folder: Path, on_progress: Callable[[Progress], None], cancel: CancelToken) -> str:
    """Reads every byte, and returns a sentence that names what is wrong, if anything is."""
    try:
        files = _read_entries(model, folder)
    except _UnusableManifest as reason:
        return f"{model.name} {reason}."
    meter = Meter(on_progress, model.id, "verify", sum(each.size_bytes for each in files))

    def is_intact(file: ManifestEntry, before: int) -> bool:
        with suppress(OSError, ValueError):
            return file.sha256 == sha256_of(
                folder / file.path, lambda read: meter.reach(before + read), cancel
            )
        return False

    starts = accumulate((each.size_bytes for each in files), initial=0)
    wrong = [each.path for each, start in zip(files, starts, strict=False) if not is_intact(each, start)]
    return _describe_damage(model, wrong)


def note_damage(folder: Path, fault: str) -> None:
    """Records the fault, or clears it if empty. With one, the model does not count as installed."""
    with suppress(OSError):
        if fault and _NEWER_FORMAT not in fault:  # the release that made it would take the note for damage
            (folder / _DAMAGE_FILE).write_text(fault, "utf-8")
        elif not fault:
            (folder / _DAMAGE_FILE).unlink()


def are_copies(folder: Path, other: Path) -> bool:
    """Whether both hold the same build of a model, by their manifests."""
    with suppress(OSError):
        return (folder / MANIFEST_NAME).read_bytes() == (other / MANIFEST_NAME).read_bytes()
    return False


def sha256_of(path: Path, on_read: Callable[[int], None], cancel: CancelToken) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as content:
        while block := content.read(_BLOCK_BYTES):
            cancel.check()
            digest.update(block)
            on_read(content.tell())
    return digest.hexdigest()


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _read_entries(model: Model, folder: Path) -> list[ManifestEntry]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST_NAME).read_bytes())
        if manifest["format"] > MANIFEST_FORMAT:
            raise _UnusableManifest(_NEWER_FORMAT)
        files = [
            ManifestEntry(each["path"], int(each["size_bytes"]), each["sha256"]) for each in manifest["files"]
        ]
        if manifest["id"] == model.id and all(_stays_inside(each.path) for each in files):
            return files
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise _UnusableManifest(f"is damaged: {MANIFEST_NAME} cannot be read")


def _stays_inside(path: str) -> bool:
    return not any(each.anchor or ".." in each.parts for each in (PurePosixPath(path), PureWindowsPath(path)))


def _describe_damage(model: Model, paths: list[str]) -> str:
    have = "have" if len(paths) > 1 else "has"
    return f"{model.name} is damaged: {', '.join(paths)} {have} changed or gone." if paths else ""


def _sync_and_hash(path: Path, folder: Path) -> ManifestEntry:
    with path.open("r+b") as file:  # Windows flushes only files that are open for writing
        os.fsync(file.fileno())
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return ManifestEntry(path.relative_to(folder).as_posix(), path.stat().st_size, sha256)


def _size(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return path.stat().st_size
    return None
