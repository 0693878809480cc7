import json
import logging
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.reference.omni_cases import UNITS, expected
from tests.support.omni import (
    PUBLISHED,
    REPLY,
    TINY,
    tensor_shapes,
    vocoder_shapes,
    vocoder_tensors,
    write_checkpoint,
)
from tests.support.pickles import Call, write_pickle
from voicedesk.cancel import CancelToken
from voicedesk.engines import omni
from voicedesk.engines.omni import convert
from voicedesk.engines.omni.config import Config, VocoderConfig
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.engines.protocols import Message, VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.convert.checkpoint import Checkpoint, read_json
from voicedesk.runtime.weights import WeightWriter

KNOWN_SOUND = {
    "units": UNITS,
    "first_log_durations": expected("log durations")[:5].tolist(),
    "samples": len(expected("samples")),
    "first_samples": expected("samples")[:4].tolist(),
}


@pytest.fixture
def published(shared):
    return shared.parent / "facts" / "data" / "llama-omni"


class ShapesOnlyCheckpoint(Checkpoint):
    """A list of tensors without their values. Each reads as a single number, once its shape is checked."""

    def __init__(self, shapes):
        self._shapes, self.unread = {name: tuple(shape) for name, shape in shapes.items()}, set(shapes)

    def shape(self, name):
        return self._shapes[name]

    def read(self, name, *shape):
        assert shape == self._shapes[name], name
        self.unread.remove(name)
        return np.ones([1] * len(shape), np.float32)


def test_the_converter_reads_every_published_tensor_once_at_its_shape(published, tmp_path, monkeypatch):
    shapes, vocoder = (read_json(published / f"{kind}tensor_shapes.json") for kind in ("", "vocoder_"))
    assert shapes.keys() == read_json(published / "model.safetensors.index.json")["weight_map"].keys()
    lists = (
        ShapesOnlyCheckpoint(shapes),
        ShapesOnlyCheckpoint({f"generator.{name}": shape for name, shape in vocoder.items()}),
    )
    assert [len(each.unread) for each in lists] == [804, 302]
    monkeypatch.setattr("voicedesk.runtime.convert.steps.Checkpoint", lambda folder: lists[0])
    monkeypatch.setattr(convert, "TorchCheckpoint", lambda path: lists[1])
    monkeypatch.setattr(convert, "_KEPT_FILES", ())
    monkeypatch.setattr(WeightWriter, "add_matrix", lambda *arguments: None)
    omni.build(published, tmp_path, {"bits": 4, "block": 64}, lambda done: None)
    assert [each.unread for each in lists] == [set(), set()]


def test_the_random_checkpoints_have_the_published_layout(published):
    for kind, shapes in (("", tensor_shapes(PUBLISHED)), ("vocoder_", vocoder_shapes(PUBLISHED))):
        assert json.loads(json.dumps(shapes)) == read_json(published / f"{kind}tensor_shapes.json")


def test_the_published_sizes_are_understood(published):
    config, vocoder = Config.read(published), VocoderConfig.read(published)
    assert (config.language.attention.kv_heads, config.generator.attention.kv_heads) == (8, 32)
    assert config.generator.rope_scaling == config.language.rope_scaling is not None
    assert (vocoder.frame_samples, vocoder.context_frames, vocoder.context_units) == (320, 21, 2)


def test_progress_rises_to_the_end(tmp_path):
    shares = []
    omni.build(
        write_checkpoint(tmp_path / "source"), tmp_path, find_model("llama-omni").options, shares.append
    )
    assert shares == sorted(set(shares))
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("model.speech_encoder.positional_embedding", None),
        ("model.speech_projector.linear2.weight", np.ones((192, 32), np.float16)),
        ("speech_generator.layers.1.self_attn.k_proj.weight", np.ones((64, 256), np.float16)),
        ("speech_generator.norm.weight", np.ones(256, np.float16)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_missing_misshapen_or_extra_tensor_is_named(build_omni, name, tensor):
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        build_omni(changes={name: tensor})


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        (TINY.changed(speech_generator_type="ar"), "speech_generator_type"),
        (TINY.changed(speech_normalize=True), "speech_normalize"),
    ],
)
def test_another_kind_of_model_is_refused(build_omni, sizes, named):
    with pytest.raises(VoicedeskError, match=named):
        build_omni(sizes=sizes)


def test_the_vocoder_may_be_in_the_older_format(random_model, tmp_path):
    source = write_checkpoint(tmp_path / "source", answers=False)
    write_pickle(source / "vocoder.pt", {"generator": vocoder_tensors(TINY)}, old=True)
    omni.build(source, tmp_path, {"bits": 32}, lambda done: None)
    assert (tmp_path / "weights.bin").read_bytes() == (random_model() / "weights.bin").read_bytes()


def test_a_vocoder_that_would_run_code_is_refused(tmp_path):
    source = write_checkpoint(tmp_path / "source")
    write_pickle(source / "vocoder.pt", {"generator": Call("os.mkdir", (str(tmp_path / "ran"),))})
    omni.build(source, tmp_path, {"bits": 32}, lambda done: None)
    with pytest.raises(VoicedeskError, match=r"vocoder\.pt"):
        Vocoder(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_the_known_answer_check_passes_without_a_warning(build_omni, caplog):
    Vocoder(build_omni(known_sound=KNOWN_SOUND))
    assert caplog.messages == []


def test_other_weights_than_those_of_the_known_sound_install_with_a_warning(build_omni, caplog):
    with caplog.at_level(logging.WARNING):
        build_omni(known_sound=KNOWN_SOUND | {"first_log_durations": [1.0] * 5, "samples": 320})
    assert "not compared" in caplog.text


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"changes": {"generator.ups.2.weight_g": None}}, "generator.ups.2.weight_g"),
        ({"changes": {"generator.spkr.weight": np.ones((2, 8), np.float32)}}, "generator.spkr.weight"),
        ({"sizes": replace(TINY, vocoder=TINY.vocoder | {"num_embeddings": 30})}, "vocoder knows 30"),
        ({"known_sound": KNOWN_SOUND | {"samples": 320}}, "wrong sound"),
        ({"known_sound": KNOWN_SOUND | {"first_samples": [0.5] * 4}}, "wrong sound"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_the_vocoder_is_named_and_costs_only_the_voice(build_omni, fault, named):
    model = omni.load(build_omni(**{"known_sound": KNOWN_SOUND} | fault), {})
    assert "".join(model.reply([Message("user", "Well?")], seed=0, cancel=CancelToken())) == REPLY
    with pytest.raises(VoicedeskError, match=re.escape(named)):
        model.open(VoiceOptions(), CancelToken())
