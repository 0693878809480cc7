import json
import re

import numpy as np
import pytest

from tests.reference.cases import clip
from tests.support.checkpoints import PARAKEET, TINY_PARAKEET, tensor_shapes, write_checkpoint
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.parakeet import build, load
from voicedesk.errors import VoicedeskError

LAYER = "encoder.layers.1"


def test_a_built_model_loads_and_transcribes(parakeet_source, tmp_path):
    shares = []
    build(parakeet_source, tmp_path, {"bits": 8}, shares.append)
    assert shares == [0.5, 1]
    assert transcribe(load(tmp_path, {}), [clip(48_000)]).text


@pytest.mark.parametrize(
    "name", [f"{LAYER}.conv.norm.running_var", f"{LAYER}.self_attn.bias_v", "decoder.lstm.bias_hh_l1"]
)
def test_a_missing_tensor_is_named(parakeet_from, tmp_path, name):
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        parakeet_from(write_checkpoint(tmp_path, TINY_PARAKEET, changes={name: None}))


def test_a_missing_bias_is_named(parakeet_from, tmp_path):
    with pytest.raises(VoicedeskError, match=r"joint\.head\.bias"):
        parakeet_from(write_checkpoint(tmp_path, TINY_PARAKEET, changes={"joint.head.bias": None}))


@pytest.mark.parametrize("name", [f"{LAYER}.self_attn.q_proj.bias", "encoder.layers.2.norm_out.weight"])
def test_an_extra_tensor_is_named(parakeet_from, tmp_path, name):
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        parakeet_from(write_checkpoint(tmp_path, TINY_PARAKEET, changes={name: np.ones(192, np.float32)}))


@pytest.mark.parametrize(
    "name",
    [
        f"{LAYER}.self_attn.k_proj.weight",
        f"{LAYER}.feed_forward1.linear2.weight",
        f"{LAYER}.conv.depthwise_conv.weight",
        "joint.head.weight",
    ],
)
def test_a_tensor_of_the_wrong_shape_is_named(parakeet_from, tmp_path, name):
    rows, *rest = tensor_shapes(TINY_PARAKEET)[name]
    changes = {name: np.ones((rows - 1, *rest), np.float32)}
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        parakeet_from(write_checkpoint(tmp_path, TINY_PARAKEET, changes=changes))


@pytest.mark.parametrize(
    ("key", "value"), [("scale_input", True), ("hidden_act", "relu"), ("subsampling_conv_stride", 1)]
)
def test_an_encoder_setting_that_is_not_supported_is_named(parakeet_from, tmp_path, key, value):
    config = TINY_PARAKEET | {"encoder_config": TINY_PARAKEET["encoder_config"] | {key: value}}
    with pytest.raises(VoicedeskError, match=key):
        parakeet_from(write_checkpoint(tmp_path, config))


def test_another_kind_of_parakeet_is_named(parakeet_from, tmp_path):
    with pytest.raises(VoicedeskError, match="parakeet_ctc"):
        parakeet_from(write_checkpoint(tmp_path, TINY_PARAKEET | {"model_type": "parakeet_ctc"}))


def test_the_full_size_random_checkpoint_has_the_published_tensors(published):
    rows = [line.split("\t") for line in (published / "tensors.tsv").read_text().splitlines()[1:]]
    assert tensor_shapes(PARAKEET) == {name: tuple(json.loads(shape)) for name, _, shape in rows}


def test_the_full_size_random_checkpoint_has_the_published_settings(published):
    real, ours = json.loads((published / "config.json").read_bytes()), dict(PARAKEET)
    assert ours.pop("torch_dtype") == real["dtype"]
    assert ours.pop("encoder_config").items() <= real["encoder_config"].items()
    assert ours.items() <= real.items()
