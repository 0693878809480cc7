"""`models import` of GGUF files."""

import pytest

from tests.support import installing, toy_check
from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from tests.support.gguf_files import write_gguf
from voicedesk.models.catalogue import MODELS


@pytest.fixture(autouse=True)
def _offline(no_models):
    listed = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(listed)
    assert no_models.requests == []


@pytest.fixture
def published(tmp_path):
    return write_checkpoint(tmp_path / "published", TINY_DECODERS["qwen3"])


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "My [files] é").mkdir()
    return path


def test_an_ollama_blob_is_known_by_its_content_and_left_as_it_was(run, published, folder, monkeypatch):
    toy_check.use_check(monkeypatch, installing.check_model)
    described = {"general.name": "My Qwen", "general.license": "mit"}
    blob = write_gguf(folder / "sha256-0123", published, "Q4_1", metadata=described)
    before = blob.read_bytes()
    result = run("models", "import", blob, "--json")
    assert result.status == 0, result.err
    (model,) = result.json
    assert (model["id"], model["licence"], model["installed"]) == ("my-qwen", "mit", True)
    assert "imported already" in run("models", "import", blob).cause
    assert run("models", "remove", "my-qwen").status == 0
    assert [each.read_bytes() for each in folder.iterdir()] == [before]


def test_a_split_model_is_found_from_its_folder_or_any_part(run, published, folder, monkeypatch):
    toy_check.use_check(monkeypatch, installing.check_model)
    write_gguf(folder / "Tiny-Q8_0.gguf", published, "Q8_0", split_max_tensors=10)
    first, second, third = sorted(folder.iterdir())
    (folder / "mmproj-F16.gguf").write_bytes(b"GGUF")
    assert run("models", "import", folder, "--json").json[0]["id"] == "tiny-q8_0"
    assert "imported already" in run("models", "import", second).cause
    first.rename(folder / "renamed.gguf")
    assert f"lacks {first.name}" in run("models", "import", third).cause
    assert "one part of a split model" in run("models", "import", folder / "renamed.gguf").cause
    assert "several GGUF models" in run("models", "import", folder).cause


def test_what_is_wrong_with_a_file_is_named_and_nothing_is_left(run, published, folder, tmp_path):
    path = write_gguf(folder / "mine.gguf", published, metadata={"tokenizer.chat_template": "{% if"})
    assert "mine.gguf has a chat template or tokenizer that fails" in run("models", "import", path).err
    assert list((tmp_path / "models").rglob("mine")) == []
    path.write_bytes(path.read_bytes()[:-1000])
    assert "cut short" in run("models", "import", path).cause
    path.write_text("<!doctype html>")
    assert "not a GGUF file" in run("models", "import", path).cause
