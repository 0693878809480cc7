"""Copying installed models: in from another folder, or all of them out to another disk."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.hardware.measurements import MEASUREMENTS_FILE
from voicedesk.install.steps import disk_failure
from voicedesk.models import location
from voicedesk.models.catalogue import MODELS, Model
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.manifest import are_copies, files_in, note_damage, verify
from voicedesk.models.progress import Meter, Progress, format_size
from voicedesk.models.store import RECORD_AREAS, WORK_AREAS, ModelStore, StoreError, delete, free_bytes
from voicedesk.storage.files import retry_while_locked

_BLOCK_BYTES = 4 << 20
_STAGING_FOLDER = ".moving"


def copy_in(
    model: Model,
    folder: Path,
    store: ModelStore,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> None:
    """Verifies a model folder that another voicedesk installed, and copies it into the store."""
    if fault := verify(model, folder, on_progress, cancel):
        raise StoreError(f"In {folder}, {fault} Copy it again, or install it.")
    try:
        with store.locked(model, cancel.check), store.staging(model) as staging:
            _require_room(f"Importing {model.name}", _size(folder), store.root)
            _Copier(Meter(on_progress, model.id, "copy", _size(folder)), cancel).copy(folder, staging)
            note_damage(staging, "")
            store.commit(model, staging)
        store.delete_work_files(model)
    except OSError as error:
        raise disk_failure(error, model, store) from error


def move(
    store: ModelStore,
    folder: Path,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
    close_files: Callable[[], None] = lambda: None,
) -> list[Path]:
    """Moves the models to `folder`, and returns the old paths that could not be deleted.

    It copies everything, then records the new place, and only then deletes. Files that are not voicedesk's
    stay where they are. `close_files` is called before the deletion, to close the files that are open.
    """

    def refuse() -> None:
        raise StoreError("A model is being installed. Cancel that, or wait, and try again.")

    try:
        old, new = store.root.resolve(), folder.expanduser().resolve()
        is_same = old.exists() and new.exists() and old.samefile(new)  # one folder may have two names
        entries = [] if is_same else _entries(old)
        _require_free_place(entries, new)
        with ExitStack() as locks:
            for model in list(MODELS.values()) if entries else []:
                locks.enter_context(store.locked(model, refuse))
            new.mkdir(parents=True, exist_ok=True)
            _copy_all(entries, new, on_progress, cancel)
            location.forward(store.home, new)
            close_files()
            for entry in entries:
                delete(entry)
    except OSError as error:
        raise StoreError(
            f"Cannot move the models to {folder}: {error.strerror} ({error.filename or folder}). They are "
            "where they were. Check the permissions and space there, or set VOICEDESK_MODELS."
        ) from error
    return [entry for entry in entries if entry.exists()]


def _entries(root: Path) -> list[Path]:
    ours = (*WORK_AREAS, *RECORD_AREAS, MEASUREMENTS_FILE)
    return sorted(path for path in root.glob("*") if path.name in ours or _is_model(path))


def _is_model(folder: Path) -> bool:
    return os.path.exists(folder / MANIFEST_NAME)  # noqa: PTH110  (lost+found must not raise)


def _require_free_place(entries: list[Path], new: Path) -> None:
    for entry in entries:
        if new.is_relative_to(entry):
            raise StoreError(f"{new} is inside {entry}, which is to be moved. Choose another folder.")
        if (target := new / entry.name).exists() and _is_model(entry) and not are_copies(entry, target):
            raise StoreError(f"{target} is in the way, and holds something else. Choose another folder.")


def _copy_all(
    entries: list[Path], new: Path, on_progress: Callable[[Progress], None], cancel: CancelToken
) -> None:
    staging, total = new / _STAGING_FOLDER, sum(map(_size, entries))
    delete(staging)
    if entries and entries[0].parent.stat().st_dev != new.stat().st_dev:
        _require_room("Moving the models", total, new)
    staging.mkdir()
    copier = _Copier(Meter(on_progress, "", "copy", total), cancel, may_link=True)
    try:
        for entry in entries:
            copier.copy(entry, staging / entry.name)
        for entry in entries:
            if _is_model(entry):
                delete(new / entry.name)
                retry_while_locked((staging / entry.name).rename, new / entry.name)
            else:
                _merge(staging / entry.name, new / entry.name)
    finally:
        delete(staging)


def _merge(source: Path, target: Path) -> None:
    """Moves `source` to `target`, keeping other files in a folder that is there already."""
    if source.is_dir() and target.is_dir():
        for child in source.iterdir():
            delete(target / child.name)
            retry_while_locked(child.rename, target / child.name)
    else:
        retry_while_locked(source.replace, target)


def _require_room(doing: str, needed: int, folder: Path) -> None:
    if (free := free_bytes(folder)) < needed:
        raise StoreError(
            f"{doing} needs {format_size(needed)}, but only {format_size(free)} is free in {folder}. "
            "Free some space, or choose a folder on another disk."
        )


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (files_in(path) if path.is_dir() else [path]))


class _Copier:
    def __init__(self, meter: Meter, cancel: CancelToken, *, may_link: bool = False) -> None:
        self._meter, self._cancel, self._may_link = meter, cancel, may_link
        self._done = 0

    def copy(self, source: Path, target: Path) -> None:
        if source.is_dir():
            target.mkdir(exist_ok=True)
            for child in source.iterdir():
                self.copy(child, target / child.name)
        elif source.is_file():
            self._copy_file(source, target)

    def _copy_file(self, source: Path, target: Path) -> None:
        target.unlink(missing_ok=True)
        if self._may_link:
            with suppress(OSError):  # on one disk, that takes no time and no room
                target.hardlink_to(source.resolve())
                self._advance(target.stat().st_size)
                return
        with source.open("rb") as original, target.open("wb") as copy:
            while block := original.read(_BLOCK_BYTES):
                self._advance(copy.write(block))
            copy.flush()
            os.fsync(copy.fileno())

    def _advance(self, size_bytes: int) -> None:
        self._cancel.check()
        self._done += size_bytes
        self._meter.reach(self._done)
