import shutil
import wave

import numpy as np
import pytest

from tests.support.installing import only_hub, serve_random
from tests.support.vibevoice import FULL, tensor_shapes, write_checkpoint
from tests.support.vibevoice_runs import OPTIONS, converted
from voicedesk.cli import main
from voicedesk.engines import vibevoice
from voicedesk.engines.vibevoice.config import Config
from voicedesk.engines.vibevoice.convert import conversion_steps
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json
from voicedesk.runtime.convert.quantise import Precision

GAIN = "model.semantic_tokenizer.encoder.stages.4.2.ffn_gamma"
LAST_LAYER = "model.acoustic_tokenizer.decoder.head.conv.conv"


class ShapeRecorder:
    """A fake checkpoint and writer in one, which records the shapes that are read and stores nothing."""

    def __init__(self):
        self.shapes = {}

    def read(self, name, *shape):
        self.shapes[name] = list(shape)
        return np.broadcast_to(False, shape)

    def read_blocks(self, shapes):
        return None

    def add(self, name, array):
        pass

    def add_matrix(self, name, matrix, precision, bias=None, hessian=None):
        assert matrix.shape[1] % (precision.block or 1) == 0, name


def test_every_published_tensor_is_used(shared):
    folder, recorder = shared.parent / "facts/data/vibevoice", ShapeRecorder()
    precision = Precision(OPTIONS["bits"], OPTIONS["block"])
    for step in conversion_steps(Config.read(folder), recorder, recorder, precision):
        step()
    assert recorder.shapes.keys() == read_json(folder / "model.safetensors.index.json")["weight_map"].keys()
    assert recorder.shapes == read_json(folder / "tensor_shapes.json")
    assert recorder.shapes == {name: list(shape) for name, shape in tensor_shapes(FULL).items()}
    assert len(recorder.shapes) == 1204


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({GAIN: None}, f"no tensor {GAIN}"),
        ({GAIN: np.ones(3, np.float32)}, f"{GAIN} in model-0000.-of-00003.safetensors has shape"),
        ({"lm_head.weight": np.ones(3, np.float32)}, "does not know, such as lm_head.weight"),
    ],
)
def test_a_wrong_tensor_is_named(tmp_path, changes, message):
    with pytest.raises(CheckpointError, match=message):
        converted(write_checkpoint(tmp_path / "source", changes), tmp_path / "target")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", '"vibevoice"', '"vibevoice_streaming"', "model_type to vibevoice_streaming"),
        ("config.json", "v_prediction", "epsilon", "prediction_type to epsilon"),
        ("config.json", '"constant"', '"reflect"', "pad_mode to reflect"),
        ("config.json", "head_layers", "layers", "have no 'head_layers'"),
        ("tokenizer.json", "vision_pad", "other", r"tokenizer.json has no token <\|vision_pad\|>"),
    ],
)
def test_another_model_is_refused(published, tmp_path, file, old, new, message):
    source = shutil.copytree(published, tmp_path / "source")
    (source / file).write_text((source / file).read_text().replace(old, new))
    with pytest.raises(CheckpointError, match=message):
        vibevoice.build(source, tmp_path, OPTIONS, lambda done: None)


def test_a_model_that_makes_no_sound_is_not_installed(tmp_path):
    broken = {f"{LAST_LAYER}.bias": np.full(1, np.nan, np.float32)}
    with pytest.raises(VoicedeskError, match="could not read a plain sentence"):
        vibevoice.build(write_checkpoint(tmp_path / "source", broken), tmp_path, OPTIONS, lambda done: None)


def test_it_installs_from_two_repositories_and_reads_a_script(published, tmp_path, monkeypatch):
    source = shutil.copytree(published, tmp_path / "source", ignore=shutil.ignore_patterns("*.index.json"))
    with only_hub(monkeypatch, tmp_path) as hub:
        serve_random(hub, "vibevoice", source, monkeypatch, options=OPTIONS | {"steps": 2})
        assert main(["models", "install", "vibevoice", "--backend", "cpu", "--yes"]) == 0
    repositories = {request.path.partition("/resolve")[0] for request in hub.requests}
    assert repositories >= {"/microsoft/VibeVoice-1.5B", "/Qwen/Qwen2.5-1.5B"}
    for text in ("It is a fine day.", "Speaker 1: Who is there?\nSpeaker 2: Only me."):
        out = tmp_path / "speech.wav"
        assert main(["say", text, "--tts", "vibevoice", "--backend", "cpu", "--out", str(out)]) == 0
        with wave.open(str(out)) as speech:
            assert speech.getnframes() > speech.getframerate()
        out.unlink()
