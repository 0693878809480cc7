"""`models import`, with no hub to fall back on."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support import installing, toy_check, toy_engine
from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from tests.support.hub import pin
from voicedesk.models.catalogue import MODELS


@pytest.fixture(autouse=True)
def _offline(no_models):
    listed = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(listed)
    assert no_models.requests == []


@pytest.fixture
def checkpoint(tmp_path):
    return write_checkpoint(tmp_path / "My Qwen (v2) é", TINY_DECODERS["qwen3"], shard_bytes=99_999)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_checkpoint_that_is_not_listed_becomes_a_model_like_any_other(
    run, checkpoint, tmp_path, monkeypatch
):
    toy_check.use_check(monkeypatch, installing.check_model)
    described = json.loads((checkpoint / "tokenizer_config.json").read_text())
    (checkpoint / "chat_template.jinja").write_text(described.pop("chat_template"))
    (checkpoint / "tokenizer_config.json").write_text(json.dumps(described))
    (checkpoint / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    (checkpoint / "._model.safetensors").write_text("what macOS leaves")
    before = contents(checkpoint)
    result = run("models", "import", checkpoint / "config.json", "--json")
    assert result.status == 0, result.err
    (model,) = result.json
    assert (model["id"], model["role"], model["licence"]) == ("my-qwen-v2-e", "llm", "apache-2.0")
    assert model["installed"]
    assert model["speed_measured"]
    assert contents(checkpoint) == before
    assert "imported already" in run("models", "import", checkpoint).cause

    shutil.rmtree(checkpoint)
    (tmp_path / "models").rename(tmp_path / "from another machine")
    del MODELS[model["id"]]
    assert run("models", "import", tmp_path / "from another machine").status == 0
    manifest = tmp_path / "from another machine" / model["id"] / "installed.json"
    manifest.write_text(manifest.read_text().replace("apache-2.0", "mit"))
    assert "Another model is called" in run("models", "import", manifest).cause
    find = f"from voicedesk.models.catalogue import find_model; find_model({model['id']!r}, 'llm')"
    subprocess.run([sys.executable, "-c", find], check=True)
    assert run("models", "remove", model["id"]).status == 0
    assert model["id"] not in run("models", "list").out


def test_one_that_fails_its_check_leaves_nothing(run, checkpoint, tmp_path, monkeypatch):
    toy_check.use_check(monkeypatch, None)  # so the check raises
    assert run("models", "import", checkpoint, "--name", "mine").status == 1
    assert "mine" not in MODELS
    assert list((tmp_path / "models").rglob("mine")) == []


def test_a_listed_models_files_are_known_by_their_hash(run, tmp_path, monkeypatch):
    toy_check.use_check(monkeypatch)
    MODELS["toy"] = replace(toy_engine.TOY, files=(pin("deep/weights.bin", b"1234"),))
    (snapshot := tmp_path / "models--maker--toy" / "snapshots" / "abc").mkdir(parents=True)
    (snapshot / "weights.bin").write_bytes(b"4321")
    assert "Choose the folder of one of these" in run("models", "import", snapshot.parents[1]).err
    (snapshot / "weights.bin").write_bytes(b"1234")
    assert run("models", "import", snapshot.parents[1], "--json").json[0]["installed"]
    shutil.move(tmp_path / "models" / "toy", tmp_path / "copy")
    (tmp_path / "copy" / "graph" / "weights").write_bytes(b"31")
    assert "graph/weights has changed" in run("models", "import", tmp_path / "copy").err.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", '{"model_type": "mamba"}', "of the type 'mamba'"),
        ("config.json", "[", "not the JSON"),
        ("tokenizer.json", None, "without tokenizer.json"),
        ("extra.safetensors", "version https://git-lfs.github.com/spec/v1", "extra.safetensors is damaged"),
        ("installed.json", '{"id": "../up"}', "does not know"),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(run, checkpoint, name, content, cause):
    (checkpoint / name).write_text(content) if content else (checkpoint / name).unlink()
    assert cause in run("models", "import", checkpoint).cause


def test_a_bad_path_or_name_is_refused(run, checkpoint):
    with pytest.raises(FileNotFoundError) as absent:  # each system words it in its own way
        (checkpoint / "nothing").stat()
    assert absent.value.strerror in run("models", "import", checkpoint / "nothing").cause
    assert "called parakeet already" in run("models", "import", checkpoint, "--name", "Parakeet").cause
    assert [run("models", "import", checkpoint, "--name", name).status for name in ("..", "x" * 65)] == [2, 2]
