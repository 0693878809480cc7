import re

import numpy as np
import pytest

from tests.reference.cases import TOKENS, expected, worst_error
from tests.support.checkpoints import TINY_DECODERS, tensor_shapes, write_checkpoint
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder import build
from voicedesk.errors import VoicedeskError

LAYER = "model.layers.1"


@pytest.fixture
def error_from(build_decoder, open_decoder):
    """How far a checkpoint's last logits are from those that transformers gave for its family."""

    def error(source, family):
        logits = open_decoder(build_decoder(source)).read(TOKENS, CancelToken())
        return worst_error(logits, expected(f"logits {family}")[-1:])

    return error


def test_progress_is_reported_by_layer(tmp_path):
    source, shares = write_checkpoint(tmp_path / "source", TINY_DECODERS["qwen3"]), []
    build(source, tmp_path, {"bits": 8, "block": 64}, shares.append)
    assert shares == [1 / 3, 2 / 3, 1]


def test_fewer_bits_take_less_room(installed):
    def size(*precision):
        return sum(path.stat().st_size for path in installed("qwen3", *precision).iterdir())

    assert size(8, 64) < 0.3 * size(32)
    assert size(4, 64) < 0.18 * size(32)


def test_the_newer_way_to_state_rotary_positions_is_read(error_from, tmp_path):
    config = dict(TINY_DECODERS["qwen3"])
    del config["rope_scaling"]
    config["rope_parameters"] = {"rope_type": "default", "rope_theta": config.pop("rope_theta")}
    assert error_from(write_checkpoint(tmp_path, config), "qwen3") < 1e-4


def test_a_tied_model_that_stores_a_head_too_uses_its_embedding(error_from, tmp_path):
    changes = {"lm_head.weight": np.ones((320, 192), np.float32)}
    source = write_checkpoint(tmp_path, TINY_DECODERS["llama-tied"], changes=changes)
    assert error_from(source, "llama-tied") < 1e-4


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("llama-tied", f"{LAYER}.mlp.up_proj.weight"),
        ("llama-untied", "lm_head.weight"),
        ("qwen3", f"{LAYER}.self_attn.k_norm.weight"),
        ("qwen3", f"{LAYER}.self_attn.q_norm.weight"),
        ("qwen2", f"{LAYER}.self_attn.v_proj.bias"),
    ],
)
def test_a_missing_tensor_is_named(build_decoder, tmp_path, family, name):
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        build_decoder(write_checkpoint(tmp_path, TINY_DECODERS[family], changes={name: None}))


@pytest.mark.parametrize("name", [f"{LAYER}.pre_feedforward_layernorm.weight", "model.layers.2.mlp.bias"])
def test_an_extra_tensor_is_named(build_decoder, tmp_path, name):
    changes = {name: np.ones(192, np.float32)}
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        build_decoder(write_checkpoint(tmp_path, TINY_DECODERS["llama-tied"], changes=changes))


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("llama-tied", "model.embed_tokens.weight"),
        ("llama-tied", "model.norm.weight"),
        ("qwen3", f"{LAYER}.self_attn.k_proj.weight"),
        ("qwen3", f"{LAYER}.mlp.down_proj.weight"),
        ("qwen3", f"{LAYER}.self_attn.q_norm.weight"),
        ("qwen2", f"{LAYER}.self_attn.q_proj.bias"),
    ],
)
def test_a_tensor_of_the_wrong_shape_is_named(build_decoder, tmp_path, family, name):
    rows, *rest = tensor_shapes(TINY_DECODERS[family])[name]
    changes = {name: np.ones((2 * rows, *rest), np.float32)}
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        build_decoder(write_checkpoint(tmp_path, TINY_DECODERS[family], changes=changes))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"model_type": "gemma"}, "gemma"),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4}}, "yarn"),
        ({"rope_scaling": {"type": "linear", "factor": 4}}, "linear"),
        ({"rope_parameters": {"rope_type": "dynamic", "rope_theta": 10_000}}, "dynamic"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"use_sliding_window": True, "sliding_window": 8}, "sliding_window"),
    ],
)
def test_a_setting_that_is_not_supported_is_named(build_decoder, tmp_path, settings, named):
    with pytest.raises(VoicedeskError, match=named):
        build_decoder(write_checkpoint(tmp_path, TINY_DECODERS["qwen2"] | settings))
