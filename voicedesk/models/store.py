"""The folder of installed models.

    <id>/                  a model, whole and checked, with its manifest
    .downloads/<id>/       its sources, until it is installed
    .staging/<id>/         builds under way, and folders being deleted
    .passed/<id>.json      why a profile stepped past it
    .locks/<id>.lock

A model's folder only ever comes and goes by a rename, so no crash leaves half of one.
"""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.models import location
from voicedesk.models.catalogue import MODELS, Model
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.manifest import files_in, find_fault, note_damage, verify
from voicedesk.models.progress import Progress
from voicedesk.runtime.convert.resume import DATA_FILE, RESUME_FILE, ConversionState

WORK_AREAS = (".downloads", ".staging")
PASSED_AREA = ".passed"
_LOCK_POLL_S = 0.1


class StoreError(VoicedeskError):
    pass


class ModelStore:
    def __init__(self, root: Path | None = None) -> None:
        self.home = (root or paths.models()).absolute()
        """Where the folder is looked for, whether or not it has been moved from there."""

    @property
    def root(self) -> Path:
        return location.follow(self.home)

    @property
    def unreachable(self) -> str:
        """What to tell the user if the folder was moved to a disk that is not there now."""
        if self.root == self.home or self.root.is_dir():
            return ""
        return (
            f"The models were moved to {self.root}, which is not there. Connect its disk, "
            "or choose another folder on the Models page or with `voicedesk models move FOLDER`."
        )

    @property
    def free_bytes(self) -> int:
        return free_bytes(self.root)

    def folder(self, model: Model) -> Path:
        return self.root / _name(model)

    def downloads(self, model: Model) -> Path:
        return self._area(".downloads", model) / model.revision

    def is_installed(self, model: Model) -> bool:
        """Whether its files have their sizes. One built from an earlier catalogue entry still counts."""
        return model.is_remote or (self.holds(model) and not self.fault(model))

    def holds(self, model: Model) -> bool:
        """Whether it was ever installed here, sound or not."""
        with suppress(OSError):
            return (self.folder(model) / MANIFEST_NAME).exists()
        return False

    def fault(self, model: Model) -> str:
        """Why a model that was installed no longer counts, as a sentence. Empty if that is not so."""
        return find_fault(model, self.folder(model)) if self.holds(model) else ""

    def verify(self, model: Model, on_progress: Callable[[Progress], None], cancel: CancelToken) -> str:
        """As `fault`, but by the files' hashes. What it finds holds until the next time."""
        if not self.holds(model):
            return ""
        note_damage(self.folder(model), fault := verify(model, self.folder(model), on_progress, cancel))
        return fault

    def size_on_disk(self, model: Model) -> int:
        """In bytes, with whatever an unfinished install has left."""
        total = 0
        for folder in [*([self.folder(model)] if self.holds(model) else []), *self._work_areas(model)]:
            with suppress(OSError):  # an install may be renaming them
                total += sum(file.lstat().st_size for file in files_in(folder))
        return total

    def spent_sources(self, model: Model) -> list[str]:
        """The shards that an unfinished install has converted and deleted."""
        return ConversionState.read(self._draft(model)).spent

    def drafted_bytes(self, model: Model) -> int:
        """What it has made of them."""
        with suppress(OSError):  # another installer may be renaming them
            return sum(file.stat().st_size for file in files_in(self._draft(model)))
        return 0

    def built_at_ns(self, model: Model) -> int:
        """It changes when the model is repaired. 0 if it is not here."""
        with suppress(OSError):
            return (self.folder(model) / MANIFEST_NAME).stat().st_mtime_ns
        return 0

    def passed_over(self, model: Model) -> str:
        """Why it was not installed when a profile last wanted it, if that happened."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(self._passed_note(model).read_bytes())["reason"])
        return ""

    def pass_over(self, model: Model, reason: str) -> None:
        with suppress(OSError):  # then it is only tried again
            self._passed_note(model).parent.mkdir(parents=not self.unreachable, exist_ok=True)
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
        if model.imported:
            MODELS.pop(model.id, None)

    @contextmanager
    def locked(self, model: Model, while_waiting: Callable[[], None], kind: str = "lock") -> Iterator[None]:
        """Keeps other threads and processes from changing the model. It dies with its process."""
        import filelock  # slow to import, and most runs install nothing

        if self.unreachable:
            raise StoreError(self.unreachable)
        path = self.root / ".locks" / f"{_name(model)}.{kind}"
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
        """A folder to build in. It outlives a failure only if it holds shards that are no longer there."""
        folder = self._draft(model)
        with self.locked(model, lambda: None, "builder"):  # a killed install's builder lingers a moment
            kept = (RESUME_FILE, DATA_FILE) if ConversionState.read(folder).spent else ()
            for path in [*folder.parent.glob("*"), *folder.glob("*")]:
                if path != folder and not (path.parent == folder and path.name in kept):
                    delete(path)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield folder
        finally:
            if not ConversionState.read(folder).spent:
                delete(folder)

    def commit(self, model: Model, built: Path) -> Path | None:
        """Puts a sealed folder in place. If somebody else's was there, returns where that went."""
        folder, moved = self.folder(model), None
        self._retire(model)
        if folder.exists():
            moved = folder.rename(folder.with_name(f"{folder.name}-old-{_new_name()}"))
        built.rename(folder)
        for leftover in (folder / RESUME_FILE, self._passed_note(model)):
            with suppress(OSError):
                leftover.unlink()
        return moved

    def tidy(self, model: Model) -> None:
        for area in self._work_areas(model):
            delete(area)

    def _retire(self, model: Model) -> None:
        """Without a manifest the folder is not known to be ours, so it is never deleted."""
        if self.holds(model):
            area = self._area(".staging", model)
            area.mkdir(parents=True, exist_ok=True)
            self.folder(model).rename(area / _new_name())

    def _draft(self, model: Model) -> Path:
        return self._area(".staging", model) / model.revision

    def _passed_note(self, model: Model) -> Path:
        return self.root / PASSED_AREA / f"{_name(model)}.json"

    def _work_areas(self, model: Model) -> list[Path]:
        return [self._area(name, model) for name in WORK_AREAS]

    def _area(self, name: str, model: Model) -> Path:
        return self.root / name / _name(model)


def free_bytes(folder: Path) -> int:
    """On the disk that holds it, or would."""
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


def _name(model: Model) -> str:
    """An address never becomes a path."""
    return ".remote" if model.is_remote else model.id


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _new_name() -> str:
    return uuid.uuid4().hex[:8]
