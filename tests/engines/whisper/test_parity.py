import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.reference.cases import clip, typical_error, worst_error
from tests.reference.whisper import CLIP_SAMPLES, FEATURE_CASES, TOKENS, WINDOW_SAMPLES, expected
from tests.support.software_gpu import on_software_gpu
from tests.support.whisper import CONFIG, random_tensors, write_whisper
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.mel import HOP
from voicedesk.engines.whisper import build
from voicedesk.engines.whisper.encoder import add_encoder, convert_encoder, encoder_inputs
from voicedesk.engines.whisper.features import features
from voicedesk.engines.whisper.layers import OPENAI_NAMES, TRANSFORMERS_NAMES
from voicedesk.engines.whisper.model import Whisper
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.quantise import FLOAT
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.ort.session import Workload
from voicedesk.runtime.weights import Weights, WeightWriter

TO_OPENAI = {
    "embed_positions.weight": "positional_embedding",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "final_layer_norm": "mlp_ln",
    "layer_norm": "ln_post",
    "self_attn": "attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def predictions(model, samples=CLIP_SAMPLES, tokens=TOKENS):
    """The logits and the attention after each token."""
    model.network.encode(clip(samples), CancelToken())
    steps = [model.network.step(token, position, CancelToken()) for position, token in enumerate(tokens)]
    return np.stack([step.logits for step in steps]), np.stack([step.attention for step in steps])


@pytest.mark.parametrize(("bins", "samples"), FEATURE_CASES)
def test_features_match_transformers(bins, samples):
    actual = features(clip(samples), bins, WINDOW_SAMPLES // HOP)
    np.testing.assert_allclose(actual, expected(f"features {bins} {samples}"), rtol=0, atol=5e-5, strict=True)


def test_a_clip_longer_than_the_window_is_not_cut_silently(whisper):
    with pytest.raises(ValueError, match="do not fit"):
        whisper.recognize(clip(WINDOW_SAMPLES + 1), CancelToken())


@pytest.mark.parametrize(
    ("names", "renamed"),
    [(TRANSFORMERS_NAMES, {}), (OPENAI_NAMES, TO_OPENAI)],
    ids=["transformers", "openai"],
)
def test_the_encoder_matches_transformers_under_both_namings(whisper, tmp_path, names, renamed):
    tensors = random_tensors(CONFIG)
    for old, new in {"model.encoder": "outer.speech_encoder", **renamed}.items():
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    save_file(tensors, tmp_path / "model.safetensors")
    shape, checkpoint = whisper.config.encoder, Checkpoint(tmp_path)
    with WeightWriter(tmp_path) as writer:
        convert_encoder(
            shape, checkpoint, writer, FLOAT, prefix="outer.speech_encoder", names=names, report=print
        )
    assert all(name.startswith("model.decoder") for name in checkpoint.unread)
    graph = Graph(Weights(tmp_path))
    graph.output("encoded", add_encoder(graph, shape))
    (encoded,) = graph.session(Workload.CLIPS).run(encoder_inputs(clip(CLIP_SAMPLES), shape))
    assert worst_error(encoded[0], expected("encoded")) < 1e-4


def test_cached_steps_match_transformers_whatever_was_encoded_before(whisper):
    predictions(whisper, 5_000, TOKENS[::-1])
    logits, attention = predictions(whisper)
    assert worst_error(logits, expected("logits")) < 1e-4
    assert worst_error(attention, expected("attention")) < 1e-4


def test_the_language_and_the_text_are_those_of_transformers(whisper):
    decoded = whisper.decode(clip(CLIP_SAMPLES), CancelToken())
    assert [*whisper.config.tokens.prompt(decoded.language), *decoded.tokens] == list(expected("generated"))


def test_eight_bits_stay_close(whisper_from, whisper_source):
    logits, _ = predictions(whisper_from(whisper_source))
    assert 0.001 < typical_error(logits, expected("logits")) < 0.03


def compare_on_webgpu(folder):
    for options, bound in (({"bits": 32}, 1e-4), ({}, 0.03)):
        (target := folder / str(bound)).mkdir()
        build(write_whisper(folder / "published"), target, options, lambda share: None)
        model = Whisper(target, backends()["webgpu"])
        assert model.network.encoder.nodes_elsewhere == model.network.decoder.nodes_elsewhere == []
        predictions(model, 5_000, TOKENS[:2])  # a captured step must not keep to the clip that it first saw
        logits, attention = predictions(model, tokens=TOKENS[:4])
        assert typical_error(logits, expected("logits")[:4]) < bound
        assert typical_error(attention, expected("attention")[:4]) < bound


def test_webgpu_matches_transformers_and_leaves_the_cpu_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
