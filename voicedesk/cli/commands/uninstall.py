"""`uninstall`: what removing the program's own files would leave behind. Windows's uninstaller runs this."""

import logging
import os
import shutil
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from voicedesk import paths
from voicedesk.cli.console import inquire, show, warn
from voicedesk.config import addresses, api_keys, secrets
from voicedesk.config.settings import SettingsStore
from voicedesk.desktop import autostart, entries
from voicedesk.desktop.control import NotRunningError, send_command
from voicedesk.errors import VoicedeskError
from voicedesk.install.hub_token import forget_token
from voicedesk.models.catalogue import MODELS, ROLES, list_imported
from voicedesk.models.progress import format_size
from voicedesk.models.store import RECORD_AREAS, WORK_AREAS, ModelStore


def run(options: Namespace) -> int:
    _refuse_if_in_use()
    store = ModelStore()
    list_imported(store.root)
    removes_data = options.remove_data or (not options.keep_data and _user_agrees(store))
    autostart.set_enabled(on=False)
    entries.remove_menu_entry()
    if removes_data:
        _remove_models(store)
        _forget_keys()
        _remove_folders()
        show("Your settings, history, voices and models are removed.")
    else:
        show(f"Your settings, history, voices and models are kept, in {_places(store)}.")
    show("voicedesk no longer starts at login. Its own files can now be removed.")
    return 0


def _refuse_if_in_use() -> None:
    if os.environ.get("VOICEDESK_HOME"):  # which may hold other things, and shares its models with others
        raise VoicedeskError(f"VOICEDESK_HOME is set. Delete {paths.home()} yourself, or unset it first.")
    with suppress(NotRunningError):
        send_command("status")
        raise VoicedeskError("voicedesk is still running. End it with `voicedesk ctl quit`, and try again.")


def _user_agrees(store: ModelStore) -> bool:
    size = format_size(sum(map(store.size_on_disk, MODELS.values())))
    question = f"Delete your settings, history, saved voices and {size} of models, in {_places(store)}? [y/N]"
    return inquire(question).lower() in ("y", "yes")


def _places(store: ModelStore) -> str:
    elsewhere = [] if store.root.is_relative_to(paths.data()) else [store.root]
    return " and ".join(map(str, dict.fromkeys([paths.home(), paths.data(), *elsewhere])))


def _remove_models(store: ModelStore) -> None:
    """Removes the models one at a time, since their folder may hold other things of the user's."""
    if store.unreachable:
        warn(f"The models in {store.root} are left, because its disk is not there.")
        return
    for model in list(MODELS.values()):
        store.remove(model)
    for area in (*WORK_AREAS, *RECORD_AREAS, ".locks"):
        _remove_folder(store.root / area)
    with suppress(OSError):
        store.root.rmdir()


def _forget_keys() -> None:
    settings = SettingsStore().current
    chosen = [getattr(settings, role) for role in ROLES]
    origins = [addresses.parse_address(each).origin for each in chosen if addresses.is_address(each)]
    try:
        forget_token()
        for name in (api_keys.SERVE, *origins):
            secrets.delete_secret(name)
    except secrets.KeyringError:
        warn("The keyring did not answer. Any keys of yours are still there, under “voicedesk”.")


def _remove_folders() -> None:
    logging.shutdown()  # Windows deletes no open file
    for folder in (paths.logs(), paths.data(), paths.home()):
        _remove_folder(folder)
    if paths.logs().parent.name == "voicedesk":  # on Linux, where it holds nothing else
        _remove_folder(paths.logs().parent)


def _remove_folder(folder: Path) -> None:
    try:
        if folder.is_symlink():  # as into someone's dotfiles, which are not ours to delete
            folder.unlink()
        elif folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise VoicedeskError(
            f"Cannot remove {error.filename}: {error.strerror}. Delete it by hand."
        ) from error
