"""Installing a model: make sure of room, gather its sources, build it, check it, and put it in place."""

import errno
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import validation_job
from voicedesk.hardware.measurements import Measurements
from voicedesk.install import builder
from voicedesk.install.sources import bytes_elsewhere, bytes_to_fetch, gather
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import Progress, format_size
from voicedesk.models.store import ModelStore, StoreError
from voicedesk.runtime.backends import CPU

_SHARDS_OF_HEADROOM = 2  # what has been written runs ahead of what has been deleted by less than this
_HOW_TO_MOVE = "in Settings under Models, with `voicedesk models move FOLDER`, or in VOICEDESK_MODELS."
_MAKE_ROOM = f"Free some space, or choose a folder on another disk {_HOW_TO_MOVE}"


def install(
    model: Model,
    store: ModelStore,
    on_progress: Callable[[Progress], None],
    on_notice: Callable[[str], None],
    cancel: CancelToken,
    check: Callable[[Path], object] | None = None,
) -> None:
    """Installs the model, unless it is installed. After any interruption, it resumes from the downloads.

    `check` is given the built folder, and raises to reject it. The default is the check on the CPU.
    """
    if store.is_installed(model):
        return
    notify_once = functools.cache(on_notice)

    def check_on_cpu(folder: Path) -> None:
        validation_job.check(model, store, folder, CPU, on_progress, cancel)
        Measurements(store).add_smoke_test(model)

    def wait_for_other_installer() -> None:
        notify_once(f"Waiting for another copy of voicedesk, which is installing {model.name}.")
        cancel.check()

    try:
        with store.locked(model, wait_for_other_installer):
            if not store.is_installed(model):
                _install_locked(model, store, on_progress, on_notice, cancel, check or check_on_cpu)
    except OSError as error:
        raise disk_failure(error, model, store) from error


def bytes_to_download(model: Model, store: ModelStore) -> int:
    """Counts the model and its helpers, less what is installed, partly downloaded or in the hub's cache."""
    if store.is_installed(model):
        return 0
    own = bytes_to_fetch(_unconverted(model, store), store.downloads(model), store.root)
    # A model whose files are all here, as in an import, must not wait for the sentence encoder.
    return own + sum(
        bytes_to_download(each, store) for each in (model.helpers if own else model.engine_helpers)
    )


def room_needed(model: Model, store: ModelStore) -> int:
    """Returns the disk bytes that an install needs at its peak. Downloaded shards go once converted."""
    left, output = _unconverted(model, store), max(model.installed_bytes - store.converted_bytes(model), 0)
    shards = replace(left, files=tuple(file for file in left.files if file in model.shards))
    elsewhere = bytes_elsewhere(shards, store.downloads(model), store.root)
    if model.shards and not elsewhere:
        output = min(output, _SHARDS_OF_HEADROOM * max(file.size_bytes for file in model.shards))
    return bytes_to_download(model, store) + output


def _unconverted(model: Model, store: ModelStore) -> Model:
    spent = store.spent_sources(model) if model.shards else []
    return replace(model, files=tuple(file for file in model.files if file.name not in spent))


def _install_locked(
    model: Model,
    store: ModelStore,
    on_progress: Callable[[Progress], None],
    on_notice: Callable[[str], None],
    cancel: CancelToken,
    check: Callable[[Path], object],
) -> None:
    with store.staging(model) as staging:
        require_room(model, store)
        for helper in model.engine_helpers:
            try:
                install(helper, store, on_progress, on_notice, cancel)
            except VoicedeskError as error:
                on_notice(f"Going on without {helper.name}. {error}")
        gather(_unconverted(model, store), store.downloads(model), on_progress, cancel, store.root)
        try:
            for notice in builder.build(model, store, staging, on_progress, cancel):
                on_notice(notice)
            check(staging)
        except VoicedeskError as error:
            if model.imported:
                raise
            raise VoicedeskError(
                f"{error} Its download of {format_size(model.download_bytes)} is kept for another try; "
                f"`voicedesk models remove {model.id}` deletes it."
            ) from error
        if moved := store.commit(model, staging):
            on_notice(f"Other files were in the place of {model.name}. They are now in {moved}.")
    store.delete_work_files(model)


def require_room(model: Model, store: ModelStore) -> None:
    if store.unreachable:
        raise StoreError(store.unreachable)
    needed, free = room_needed(model, store), store.free_bytes
    if free < needed:
        raise StoreError(
            f"Installing {model.name} needs {format_size(needed)}, "
            f"but only {format_size(free)} is free in {store.root}. {_MAKE_ROOM}"
        )


def disk_failure(error: OSError, model: Model, store: ModelStore) -> StoreError:
    """Returns the error, with advice, for an `OSError` during an install."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StoreError(f"The disk filled up while installing {model.name} in {store.root}. {_MAKE_ROOM}")
    advice = "Check the permissions there, or set VOICEDESK_MODELS to another folder."
    if isinstance(error, PermissionError) and store.holds(model):  # Windows renames no folder that is in use
        advice = "Quit any voicedesk that has it loaded, check the permissions there, and try again."
    return StoreError(
        f"Cannot install {model.name}: {error.strerror or error} ({error.filename or store.root}). {advice}"
    )
