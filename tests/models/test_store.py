from dataclasses import replace

import pytest

from tests.support.toy_engine import TOY
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.manifest import seal
from voicedesk.models.store import ModelStore


@pytest.fixture
def folder(store):
    with store.staging(TOY) as built:
        (built / "weights").write_bytes(b"1234")
        seal(TOY, built)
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
