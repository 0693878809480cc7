"""Installing a model: make sure of room, gather its sources, build it, check it, and put it in place."""

import errno
import functools
import shutil
from collections.abc import Callable
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.models import builder
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import Progress, format_size
from voicedesk.models.sources import bytes_to_fetch, gather
from voicedesk.models.store import ModelStore, StoreError
from voicedesk.runtime.backends import CPU

_MAKE_ROOM = "Free some space, or set VOICEDESK_MODELS to a folder on another disk."


def install(
    model: Model,
    store: ModelStore,
    on_progress: Callable[[Progress], None],
    on_notice: Callable[[str], None],
    cancel: CancelToken,
    check: Callable[[Path], object] | None = None,
) -> None:
    """Does nothing if the model is installed. After a break of any kind, it goes on from the downloads.

    `check` is given the built folder, and raises if it is no good. By default that is tried on the CPU.
    """
    if store.is_installed(model):
        return
    check = check or functools.partial(builder.check, model, store, backend=CPU, cancel=cancel)
    notify_once = functools.cache(on_notice)

    def wait_for_other_installer() -> None:
        notify_once(f"Waiting for another copy of voicedesk, which is installing {model.name}.")
        cancel.check()

    try:
        with store.locked(model, wait_for_other_installer):
            if not store.is_installed(model):
                _install_alone(model, store, on_progress, on_notice, cancel, check)
    except OSError as error:
        raise _disk_failure(error, model, store) from error


def bytes_to_download(model: Model, store: ModelStore) -> int:
    """For the model and its helpers, less what is installed, partly downloaded or in the hub's cache."""
    if store.is_installed(model):
        return 0
    helpers = sum(bytes_to_download(helper, store) for helper in model.helpers)
    return helpers + bytes_to_fetch(model, store.downloads(model))


def _install_alone(
    model: Model,
    store: ModelStore,
    on_progress: Callable[[Progress], None],
    on_notice: Callable[[str], None],
    cancel: CancelToken,
    check: Callable[[Path], object],
) -> None:
    with store.staging(model) as staging:
        require_room(model, store)
        for helper in model.helpers:
            try:
                install(helper, store, on_progress, on_notice, cancel)
            except VoicedeskError as error:
                on_notice(f"Going on without {helper.name}. {error}")
        gather(model, store.downloads(model), on_progress, cancel)
        try:
            for remark in builder.build(model, store, staging, on_progress, cancel):
                on_notice(remark)
            on_progress(Progress(model.id, "check", 0, 0))
            check(staging)
        except VoicedeskError as error:
            raise VoicedeskError(
                f"{error} Its download of {format_size(model.download_bytes)} is kept for another try; "
                f"`voicedesk models remove {model.id}` deletes it."
            ) from error
        if moved := store.commit(model, staging):
            on_notice(f"Other files were in the place of {model.name}. They are now in {moved}.")
    store.tidy(model)


def require_room(model: Model, store: ModelStore) -> None:
    needed = bytes_to_download(model, store) + model.installed_bytes
    nearest = next(folder for folder in (store.root, *store.root.parents) if folder.exists())
    free = shutil.disk_usage(nearest).free
    if free < needed:
        raise StoreError(
            f"Installing {model.name} needs {format_size(needed)}, "
            f"but only {format_size(free)} is free in {store.root}. {_MAKE_ROOM}"
        )


def _disk_failure(error: OSError, model: Model, store: ModelStore) -> StoreError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StoreError(f"The disk filled up while installing {model.name} in {store.root}. {_MAKE_ROOM}")
    return StoreError(
        f"Cannot install {model.name}: {error.strerror or error} ({error.filename or store.root}). "
        "Check the permissions there, or set VOICEDESK_MODELS to another folder."
    )
