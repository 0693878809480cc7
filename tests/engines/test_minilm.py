"""The sentence encoder, against a BERT in plain NumPy on random weights, and on its real weights."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from voicedesk.engines import minilm

WIDTH, INNER, HEADS, LAYERS, VOCABULARY = 16, 24, 4, 2, 32
TEXT = "set a timer for the eggs ж"


def random_weights():
    shapes = {
        "embeddings.word_embeddings.weight": (VOCABULARY, WIDTH),
        "embeddings.position_embeddings.weight": (128, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    parts = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        squares = ("self.query", "self.key", "self.value", "output.dense")
        parts |= {f"{layer}.attention.{name}": (WIDTH, WIDTH) for name in squares}
        parts |= {f"{layer}.intermediate.dense": (INNER, WIDTH), f"{layer}.output.dense": (WIDTH, INNER)}
        parts |= {f"{layer}.attention.output.LayerNorm": (WIDTH,), f"{layer}.output.LayerNorm": (WIDTH,)}
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def bert(weights, ids):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        scaled = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    x = norm(
        sum(weights[f"embeddings.{name}_embeddings.weight"][list(at)] for name, at in rows.items()),
        "embeddings",
    )
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        query, key, value = (
            dense(x, f"{layer}.attention.self.{part}").reshape(len(ids), HEADS, -1)
            for part in ("query", "key", "value")
        )
        shares = softmax(np.einsum("qhd,khd->hqk", query, key) / np.sqrt(WIDTH / HEADS), axis=-1)
        attended = np.einsum("hqk,khd->qhd", shares, value).reshape(x.shape)
        x = norm(x + dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        up = dense(x, f"{layer}.intermediate.dense")
        x = norm(x + dense(up * (1 + erf(up / np.sqrt(2))) / 2, f"{layer}.output.dense"), f"{layer}.output")
        yield x.mean(axis=0)


def test_each_layer_s_mean_agrees_with_numpy(tmp_path):
    (source := tmp_path / "source").mkdir()
    (target := tmp_path / "target").mkdir()
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 128,
        "type_vocab_size": 2,
    }
    (source / "config.json").write_text(json.dumps(config))
    save_file(weights := random_weights(), source / "model.safetensors")
    with (source / "sentencepiece.bpe.model").open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter([TEXT[:-2]]), model_writer=file, model_type="char", minloglevel=2
        )
    minilm.build(source, target, {}, lambda share: None)
    pieces = SentencePieceProcessor(str(source / "sentencepiece.bpe.model")).encode(TEXT)
    ids = [0, *(piece + 1 for piece in pieces[:-1]), 3, 2]  # XLM-RoBERTa's start, unknown and end
    np.testing.assert_allclose(minilm.load(target, {})(TEXT), list(bert(weights, ids)), atol=5e-3)


def test_a_translation_is_nearer_than_another_sentence(encoder):
    texts = ["The cat is asleep on the sofa.", "Die Katze schläft auf dem Sofa.", "The tax return is due."]
    english, german, other = (
        vector / np.linalg.norm(vector) for vector in (encoder(text)[-1] for text in texts)
    )
    assert english @ german > 0.85
    assert english @ other < 0.3
