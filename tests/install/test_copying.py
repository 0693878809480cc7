import errno
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.toy_engine import TOY
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.install import copying
from voicedesk.install.copying import move
from voicedesk.models.catalogue import MODELS
from voicedesk.models.manifest import write_manifest
from voicedesk.models.store import ModelStore, StoreError


@pytest.fixture(autouse=True)
def _stocked(store, monkeypatch):
    monkeypatch.setitem(MODELS, "toy", TOY)
    with store.staging(TOY) as built:
        (built / "weights").write_bytes(b"1234")
        write_manifest(TOY, built)
        store.commit(TOY, built)
    store.downloads(TOY).mkdir(parents=True)
    (store.downloads(TOY) / "next.part").write_bytes(b"half")
    (store.root / "notes.txt").write_text("mine")


@pytest.fixture
def across_disks(monkeypatch):
    def refuse(path, target):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(Path, "hardlink_to", refuse)


def is_whole_in(store, folder):
    fresh = ModelStore(store.home)
    is_sound = fresh.is_installed(TOY) and not fresh.verify(TOY, print, CancelToken())
    return is_sound and fresh.root == folder and (fresh.downloads(TOY) / "next.part").read_bytes() == b"half"


@pytest.mark.parametrize("disks", [1, 2])
def test_models_and_partial_downloads_move_on_and_back_and_other_files_stay(store, tmp_path, request, disks):
    if disks == 2:
        request.getfixturevalue("across_disks")
    for folder in (tmp_path / "a", tmp_path / "a", tmp_path / "b" / "c", store.home):
        assert move(store, folder, print, CancelToken()) == []
        assert is_whole_in(store, folder)
        assert list(tmp_path.rglob("weights")) == [folder / "toy" / "weights"]
        assert (store.home / "notes.txt").exists()


def test_a_move_that_is_cancelled_or_fills_the_disk_changes_nothing(
    store, tmp_path, across_disks, monkeypatch
):
    def fill(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    cancel = CancelToken()
    with pytest.raises(Cancelled):
        move(store, tmp_path / "new", lambda progress: cancel.cancel(), cancel)
    monkeypatch.setattr(copying, "os", SimpleNamespace(fsync=fill, path=os.path))
    with pytest.raises(StoreError, match=r"No space left.*where they were"):
        move(store, tmp_path / "new", print, CancelToken())
    assert is_whole_in(store, store.home)
    assert list((tmp_path / "new").iterdir()) == []


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_moving_to_another_name_of_the_same_folder_deletes_nothing(store, tmp_path, monkeypatch):
    (alias := tmp_path / "alias").symlink_to(store.root)
    monkeypatch.setattr(Path, "resolve", Path.absolute)  # as with a bind mount, or other capitals on macOS
    move(store, alias, print, CancelToken())
    assert is_whole_in(store, alias)


def test_a_move_that_was_killed_after_copying_can_be_made_again(store, tmp_path):
    shutil.copytree(store.root, tmp_path / "new")
    move(store, tmp_path / "new", print, CancelToken())
    assert is_whole_in(store, tmp_path / "new")


def test_a_place_that_will_not_do_is_refused(store, tmp_path):
    (tmp_path / "namesake" / "toy").mkdir(parents=True)
    (tmp_path / "namesake" / "toy" / "installed.json").write_text('{"id": "toy", "revision": "another"}')
    (tmp_path / "taken" / "toy").mkdir(parents=True)
    for folder, reason in {
        tmp_path / "taken": "in the way",
        tmp_path / "namesake": "in the way",
        store.folder(TOY) / "inside": "is inside",
        store.root / "notes.txt": "Cannot move",
    }.items():
        with pytest.raises(StoreError, match=reason):
            move(store, folder, print, CancelToken())
    with store.locked(TOY, pytest.fail), pytest.raises(StoreError, match="being installed"):
        move(store, tmp_path / "new", print, CancelToken())
    assert is_whole_in(store, store.home)
