"""The folder of installed models.

    <id>/                  a model, whole and checked, with its manifest
    .downloads/<id>/       its sources, until it is installed
    .staging/<id>/         builds under way, and folders being deleted
    .passed/<id>.json      why a profile stepped past it
    .default/<id>          marks it as the one that the default profile settled on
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
from voicedesk.models.manifest import files_in, find_fault, note_damage, read_form, verify
from voicedesk.models.progress import Progress
from voicedesk.runtime.convert.resume import DATA_FILE, RESUME_FILE, ConversionState
from voicedesk.storage.files import retry_while_locked

WORK_AREAS = (".downloads", ".staging")
_PASSED_AREA, _DEFAULT_AREA = RECORD_AREAS = (".passed", ".default")
_LOCK_POLL_S = 0.1


class StoreError(VoicedeskError):
    pass


class ModelStore:
    """The models folder: what is installed in it, and the locks and renames that change it."""

    def __init__(self, root: Path | None = None) -> None:
        self.home = (root or paths.models()).absolute()
        """The folder's configured place, whether or not it has been moved from there."""

    @property
    def root(self) -> Path:
        """The folder that holds the models now, after any move."""
        return location.follow(self.home)

    @property
    def unreachable(self) -> str:
        """A message for the user if the folder was moved to a disk that is absent now, or else ""."""
        if self.root == self.home or self.root.is_dir():
            return ""
        return (
            f"The models were moved to {self.root}, which is not there. Connect its disk, "
            "or choose another folder in Settings, under Models, or with `voicedesk models move FOLDER`."
        )

    @property
    def free_bytes(self) -> int:
        return free_bytes(self.root)

    def folder(self, model: Model) -> Path:
        return self.root / _name(model)

    def downloads(self, model: Model) -> Path:
        """Returns the folder for the model's published files."""
        return self._area(".downloads", model) / model.revision

    def is_installed(self, model: Model) -> bool:
        """Whether the model's files are here at their sizes. A build from an older catalogue counts."""
        return model.is_remote or (self.holds(model) and not self.fault(model))

    def holds(self, model: Model) -> bool:
        """Whether the model has a folder with a manifest here, damaged or not."""
        with suppress(OSError):
            return (self.folder(model) / MANIFEST_NAME).exists()
        return False

    def possible_forms(self, model: Model) -> list[Model]:
        """Returns the model in the form that is here, whole or partly converted, or else in each form."""
        if model.other_form and self.holds(model):
            return [model.in_form(read_form(self.folder(model)))]
        return [form for form in model.forms if form.other_form and self.spent_sources(form)] or model.forms

    def fault(self, model: Model) -> str:
        """Returns a sentence on why an installed model no longer counts as installed, or ""."""
        return find_fault(model, self.folder(model)) if self.holds(model) else ""

    def verify(self, model: Model, on_progress: Callable[[Progress], None], cancel: CancelToken) -> str:
        """Checks the files' hashes, and returns the damage or "". `fault` remembers the result."""
        if not self.holds(model):
            return ""
        note_damage(self.folder(model), fault := verify(model, self.folder(model), on_progress, cancel))
        return fault

    def size_on_disk(self, model: Model) -> int:
        """Returns the model's size in bytes, with whatever an unfinished install has left."""
        total = 0
        for folder in [*([self.folder(model)] if self.holds(model) else []), *self._work_areas(model)]:
            with suppress(OSError):  # an install may be renaming them
                total += sum(file.lstat().st_size for file in files_in(folder))
        return total

    def spent_sources(self, model: Model) -> list[str]:
        """Returns the shards that an unfinished install has converted and deleted."""
        return ConversionState.read(self._build_folder(model)).spent

    def converted_bytes(self, model: Model) -> int:
        """Returns the size of what an unfinished install has converted so far."""
        with suppress(OSError):  # another installer may be renaming them
            return sum(file.stat().st_size for file in files_in(self._build_folder(model)))
        return 0

    def built_at_ns(self, model: Model) -> int:
        """Returns when the model was installed or last repaired, or 0 if it is not here."""
        with suppress(OSError):
            return (self.folder(model) / MANIFEST_NAME).stat().st_mtime_ns
        return 0

    def passed_over(self, model: Model) -> str:
        """Returns why the model was skipped when a profile last wanted it, or ""."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(self._skip_record(model).read_bytes())["reason"])
        return ""

    def pass_over(self, model: Model, reason: str) -> None:
        """Records why a profile skipped the model."""
        with suppress(OSError):  # then it is only tried again
            self._skip_record(model).parent.mkdir(parents=not self.unreachable, exist_ok=True)
            self._skip_record(model).write_text(json.dumps({"format": 1, "reason": reason}))

    def is_default(self, model: Model) -> bool:
        """Whether the default profile has settled on the model, whose download was then agreed to."""
        with suppress(OSError):
            return self._area(_DEFAULT_AREA, model).exists()
        return False

    def make_default(self, model: Model) -> None:
        with suppress(OSError):  # then a model that is installed later may take its place
            (self.root / _DEFAULT_AREA).mkdir(parents=not self.unreachable, exist_ok=True)
            self._area(_DEFAULT_AREA, model).touch()

    def forget_default(self, model: Model) -> None:
        delete(self._area(_DEFAULT_AREA, model))

    def remove(self, model: Model) -> None:
        def refuse() -> None:
            raise StoreError(f"{model.name} is being installed. Cancel that, or wait, and try again.")

        try:
            with self.locked(model, while_waiting=refuse):
                self._move_to_staging(model)
                self.delete_work_files(model)
                self.forget_default(model)
        except OSError as error:
            raise StoreError(
                f"Cannot remove {self.folder(model)}: {error.strerror}. "
                "Close whatever uses it, and check its permissions."
            ) from error
        if model.imported:
            MODELS.pop(model.id, None)

    @contextmanager
    def locked(self, model: Model, while_waiting: Callable[[], None], kind: str = "lock") -> Iterator[None]:
        """Keeps other threads and processes from changing the model. The lock ends with its process."""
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
        """Yields a folder to build in. It survives a failure only if it holds shards that were deleted."""
        folder = self._build_folder(model)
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
        """Renames a built folder into place. Returns where a foreign folder in the way was moved, if any."""
        folder, moved = self.folder(model), None
        self._move_to_staging(model)
        if folder.exists():
            moved = retry_while_locked(folder.rename, folder.with_name(f"{folder.name}-old-{_random_name()}"))
        retry_while_locked(built.rename, folder)
        for leftover in (folder / RESUME_FILE, self._skip_record(model)):
            with suppress(OSError):
                leftover.unlink()
        return moved

    def delete_work_files(self, model: Model) -> None:
        """Deletes the model's downloads and unfinished builds."""
        for area in self._work_areas(model):
            delete(area)

    def _move_to_staging(self, model: Model) -> None:
        """Moves the model's folder aside for deletion, unless it has no manifest and so may not be ours."""
        if self.holds(model):
            area = self._area(".staging", model)
            area.mkdir(parents=True, exist_ok=True)
            retry_while_locked(self.folder(model).rename, area / _random_name())

    def _build_folder(self, model: Model) -> Path:
        name = model.revision if model.form == "full" else f"{model.revision}-{model.form}"
        return self._area(".staging", model) / name

    def _skip_record(self, model: Model) -> Path:
        return self.root / _PASSED_AREA / f"{_name(model)}.json"

    def _work_areas(self, model: Model) -> list[Path]:
        return [self._area(name, model) for name in WORK_AREAS]

    def _area(self, name: str, model: Model) -> Path:
        return self.root / name / _name(model)


def free_bytes(folder: Path) -> int:
    """Returns the free space on the disk of a folder, which need not exist yet."""
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


def _name(model: Model) -> str:
    """Returns the model's folder name. A remote model's id is an address, which must not become a path."""
    return ".remote" if model.is_remote else model.id


def delete(path: Path) -> None:
    """Deletes a file or a folder tree, as far as it can, without raising."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _random_name() -> str:
    return uuid.uuid4().hex[:8]
