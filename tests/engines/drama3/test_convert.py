import json
import re
import wave
from collections import Counter

import numpy as np
import pytest

from tests.support.drama3 import BACKBONE, FULL, TINY, tensor_shapes, write_drama3, write_speaker
from tests.support.drama3_runs import converted
from tests.support.installing import only_hub, serve_random
from voicedesk.cli import main
from voicedesk.engines.drama3.codec import RATE_HZ
from voicedesk.engines.drama3.config import Config
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore
from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json

SCALES = f"{BACKBONE}.layers.2.mlp.experts.5.up_proj.weight_scale_inv"


def test_the_random_checkpoints_have_the_published_tensors(shared):
    """Converting one must use all its tensors, so the published ones are all used too."""
    facts = shared.parent / "facts/data/drama3"
    census = Counter()
    for line in (facts / "tensor_census.txt").read_text().splitlines():
        count, name, _, shape = line.split(maxsplit=3)
        census[name, tuple(json.loads(shape))] = int(count)
    shapes = tensor_shapes(read_json(facts / "config.json"))
    assert Counter((re.sub(r"\.\d+\.", ".N.", name), shape) for name, shape in shapes.items()) == census
    assert len(shapes) == 62_245


def test_the_published_configuration_is_the_one_that_is_measured(shared, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(FULL))
    assert Config.read(shared.parent / "facts/data/drama3") == Config.read(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({SCALES: None}, f"model-00001-of-00003.safetensors to .* has no tensor {SCALES}"),
        ({SCALES: np.ones(3, np.float32)}, f"{SCALES} in model-0000.-of-00003.safetensors has shape"),
        ({"audio_decoder.norm.weight": np.ones(3, np.float32)}, "does not know, such as audio_decoder.norm"),
    ],
)
def test_a_wrong_tensor_is_named(tmp_path, changes, message):
    with pytest.raises(CheckpointError, match=message):
        converted(write_drama3(tmp_path, changes=changes))


def test_an_unknown_template_version_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(TINY | {"speech_template_version": "bracket-v2"}))
    with pytest.raises(CheckpointError, match=r"config\.json sets speech_template_version to bracket-v2"):
        converted(tmp_path)


def test_it_installs_and_speaks_from_the_command_line(tmp_path, monkeypatch, capsys):
    with only_hub(monkeypatch, tmp_path) as hub:
        serve_random(hub, "drama3", write_speaker(tmp_path / "source"), monkeypatch)
        assert main(["models", "install", "drama3", "--yes"]) == 0
        assert "Built with Fish Audio" in capsys.readouterr().err
        folder = ModelStore().folder(find_model("drama3"))
        assert {"LICENSE", "Notice"} <= {path.name for path in folder.iterdir()}
        assert main(["say", "Good morning to you.", "--tts", "drama3", "--out", str(tmp_path / "a.wav")]) == 0
    with wave.open(str(tmp_path / "a.wav")) as sound:
        assert sound.getnframes() / sound.getframerate() == pytest.approx(63 * 2048 / RATE_HZ, abs=0.1)
