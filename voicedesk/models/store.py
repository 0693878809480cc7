"""The folder of installed models.

    <id>/                  a model, whole and checked, with its manifest
    .downloads/<id>/       its sources, until it is installed
    .staging/<id>/         builds under way, and folders being deleted
    .passed/<id>.json      why a profile stepped past it
    .locks/<id>.lock

A model's folder only ever comes and goes by a rename, so no crash leaves half of one.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import Model

MANIFEST_NAME = "installed.json"
MANIFEST_FORMAT = 1
_LOCK_POLL_S = 0.1


class StoreError(VoicedeskError):
    pass


class ModelStore:
    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or paths.models()).absolute()

    def folder(self, model: Model) -> Path:
        return self.root / model.id

    def downloads(self, model: Model) -> Path:
        return self._area(".downloads", model) / model.revision

    def is_installed(self, model: Model) -> bool:
        """Whether its files have their sizes. One built from an earlier catalogue entry still counts."""
        folder = self.folder(model)
        try:
            manifest = json.loads((folder / MANIFEST_NAME).read_bytes())
            return (
                manifest["id"] == model.id
                and manifest["format"] <= MANIFEST_FORMAT
                and all(
                    (folder / file["path"]).stat().st_size == file["size_bytes"] for file in manifest["files"]
                )
            )
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def size_on_disk(self, model: Model) -> int:
        """In bytes, with whatever an unfinished install has left."""
        folders = [self.folder(model), *self._work_areas(model)]
        return sum(file.lstat().st_size for folder in folders for file in _files_in(folder))

    def passed_over(self, model: Model) -> str:
        """Why it was not installed when a profile last wanted it, if that happened."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(self._passed_note(model).read_bytes())["reason"])
        return ""

    def pass_over(self, model: Model, reason: str) -> None:
        with suppress(OSError):  # then it is only tried again
            self._passed_note(model).parent.mkdir(parents=True, exist_ok=True)
            self._passed_note(model).write_text(json.dumps({"format": 1, "reason": reason}))

    def remove(self, model: Model) -> None:
        def refuse() -> None:
            raise StoreError(f"{model.name} is being installed. Cancel that, or wait, and try again.")

        try:
            with self.locked(model, while_waiting=refuse):
                self._retire(model)
                self.tidy(model)
        except OSError as error:
            raise StoreError(
                f"Cannot remove {self.folder(model)}: {error.strerror}. "
                "Close whatever uses it, and check its permissions."
            ) from error

    @contextmanager
    def locked(self, model: Model, while_waiting: Callable[[], None]) -> Iterator[None]:
        """Keeps other threads and processes from changing the model. It dies with its process."""
        import filelock  # slow to import, and most runs install nothing

        path = self.root / ".locks" / f"{model.id}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=_LOCK_POLL_S)
            except filelock.Timeout:
                while_waiting()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def staging(self, model: Model) -> Iterator[Path]:
        """An empty folder to build in. Its name is new, in case a killed install's builder lingers."""
        shutil.rmtree(self._area(".staging", model), ignore_errors=True)
        folder = self._new_staging_path(model)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, model: Model, built: Path) -> Path | None:
        """Puts a sealed folder in place. If somebody else's was there, returns where that went."""
        folder, moved = self.folder(model), None
        self._retire(model)
        if folder.exists():
            moved = folder.rename(folder.with_name(f"{folder.name}-old-{_new_name()}"))
        built.rename(folder)
        with suppress(OSError):
            self._passed_note(model).unlink()
        return moved

    def tidy(self, model: Model) -> None:
        for area in self._work_areas(model):
            shutil.rmtree(area, ignore_errors=True)

    def _retire(self, model: Model) -> None:
        """Without a manifest the folder is not known to be ours, so it is never deleted."""
        if (self.folder(model) / MANIFEST_NAME).exists():
            self.folder(model).rename(self._new_staging_path(model))

    def _new_staging_path(self, model: Model) -> Path:
        area = self._area(".staging", model)
        area.mkdir(parents=True, exist_ok=True)
        return area / _new_name()

    def _passed_note(self, model: Model) -> Path:
        return self.root / ".passed" / f"{model.id}.json"

    def _work_areas(self, model: Model) -> list[Path]:
        return [self._area(".downloads", model), self._area(".staging", model)]

    def _area(self, name: str, model: Model) -> Path:
        return self.root / name / model.id


def seal(model: Model, built: Path) -> None:
    """Writes the manifest, once the files that it lists would survive a power cut."""
    files = [_seal_file(path, built) for path in _files_in(built)]
    with (built / MANIFEST_NAME).open("w", encoding="utf-8") as manifest:
        json.dump({**_identity(model), "files": files}, manifest, indent=2)
        manifest.flush()
        os.fsync(manifest.fileno())


def _seal_file(path: Path, folder: Path) -> dict[str, object]:
    with path.open("r+b") as file:  # Windows flushes only files that are open for writing
        os.fsync(file.fileno())
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return {"path": path.relative_to(folder).as_posix(), "size_bytes": path.stat().st_size, "sha256": sha256}


def _identity(model: Model) -> dict[str, object]:
    return {
        "format": MANIFEST_FORMAT,
        "id": model.id,
        "revision": model.revision,
        "options": dict(model.options),
    }


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _new_name() -> str:
    return uuid.uuid4().hex[:8]
