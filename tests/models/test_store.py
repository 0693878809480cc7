import hashlib
import json
import os
from dataclasses import replace

import numpy as np
import pytest

from tests.support.toy_engine import TOY
from voicedesk.cancel import CancelToken
from voicedesk.hardware.results import Placement
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.manifest import write_manifest
from voicedesk.models.store import ModelStore
from voicedesk.pipeline import pool
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.weights import Weights


@pytest.fixture
def folder(store):
    with store.staging(TOY) as built:
        (built / "weights").write_bytes(b"1234")
        write_manifest(TOY, built)
        assert not store.is_installed(TOY)
        store.commit(TOY, built)
    assert store.is_installed(TOY)
    return store.folder(TOY)


def test_asking_creates_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "moved"))
    store = ModelStore()
    assert store.folder(TOY) == tmp_path / "moved" / "toy"
    assert not store.is_installed(TOY)
    assert store.size_on_disk(TOY) == 0
    assert not store.root.exists()


@pytest.mark.parametrize("manifest", [b"", b'{"format": 1, "id', b"[]", b"{}", b"\xff\xfe\xfd"])
def test_a_damaged_manifest_means_not_installed(store, folder, manifest):
    (folder / MANIFEST_NAME).write_bytes(manifest)
    assert not store.is_installed(TOY)


def test_a_missing_file_means_not_installed(store, folder):
    (folder / "weights").unlink()
    assert not store.is_installed(TOY)


@pytest.mark.parametrize("change", [{"revision": "1" * 40}, {"options": {"step": 3}}])
def test_a_model_stays_installed_when_its_catalogue_entry_moves_on(store, folder, change):
    assert store.is_installed(replace(TOY, **change))


def test_removing_takes_partial_downloads_too(store, folder):
    store.downloads(TOY).mkdir(parents=True)
    (store.downloads(TOY) / "weights.part").write_bytes(bytes(5000))
    assert store.size_on_disk(TOY) > 5000
    store.remove(TOY)
    assert not folder.exists()
    assert store.size_on_disk(TOY) == 0


def verify(store):
    return store.verify(TOY, print, CancelToken())


def test_a_changed_byte_counts_from_when_it_is_found_until_it_is_put_right(store, folder):
    (folder / "weights").write_bytes(b"1235")
    assert store.is_installed(TOY)
    assert verify(store) == store.fault(TOY) == "Toy is damaged: weights has changed or gone."
    assert not store.is_installed(TOY)
    (folder / "weights").write_bytes(b"1234")
    assert verify(store) == ""
    assert store.is_installed(TOY)


def test_a_folder_as_the_first_release_wrote_it_still_runs(store):
    """These bytes must never change."""
    tensors = '{"gain": {"dtype": "float32", "shape": [1], "offset": 0, "length": 4}}'
    files = {
        "weights.bin": b"\x00\x00\x20\x40",
        "weights.json": b'{"format": 1, "tensors": %s, "matrices": {}}' % tensors.encode(),
    }
    listed = [
        {"path": name, "size_bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in files.items()
    ]
    manifest = {"format": 1, "id": "toy", "revision": "an earlier one", "options": {}, "files": listed}
    store.folder(TOY).mkdir(parents=True)
    for name, data in {**files, "installed.json": json.dumps(manifest).encode()}.items():
        (store.folder(TOY) / name).write_bytes(data)
    assert (store.is_installed(TOY), verify(store)) == (True, "")
    assert Weights(store.folder(TOY)).mapped("gain") == np.float32(2.5)


def test_a_later_releases_folder_is_named_as_that_and_left_as_it_is(store, folder):
    (folder / MANIFEST_NAME).write_text('{"format": 2}')
    assert "later voicedesk" in verify(store) == store.fault(TOY)
    assert sorted(path.name for path in folder.iterdir()) == [MANIFEST_NAME, "weights"]


def test_a_loaded_model_is_loaded_afresh_once_it_has_been_repaired(store, folder, monkeypatch):
    monkeypatch.setattr(pool, "load", lambda *_: object())
    loaded, placements = pool.ModelPool(store, print, forgiving=True), {TOY: Placement(CPU, "")}

    def engine():
        loaded.switch(placements, {})
        return loaded.loaded[TOY.role].engine

    os.utime(folder / MANIFEST_NAME, (1, 1))
    first = engine()
    assert loaded.holds(placements)
    assert engine() is first
    with store.staging(TOY) as built:
        write_manifest(TOY, built)
        store.commit(TOY, built)
    assert not loaded.holds(placements)
    assert engine() is not first
