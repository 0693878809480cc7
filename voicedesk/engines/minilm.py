"""The multilingual MiniLM sentence encoder: a BERT whose mean hidden state stands for a text's meaning."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from voicedesk.engines.protocols import Options, SentenceEncoder
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import full_attention, gelu, layer_norm, linear, split
from voicedesk.runtime.convert.checkpoint import Checkpoint, read_json, require_settings
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Array, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights, WeightWriter

_CONFIG_FILE, _TOKENIZER_FILE = "config.json", "sentencepiece.bpe.model"
_START, _END, _UNKNOWN = 0, 2, 3  # as XLM-RoBERTa numbers them. Every other piece's id is shifted by one
_TOKENS_AT_EACH_END = 40  # a long text says what it wants at its start or its end
_MAX_CHARACTERS_AT_EACH_END = 1_000
_EPSILON = 1e-12


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config, checkpoint = read_json(source / _CONFIG_FILE), Checkpoint(source)
    require_settings(config, model_type="bert", hidden_act="gelu", layer_norm_eps=_EPSILON)
    width, inner = config["hidden_size"], config["intermediate_size"]
    precision = Precision(options["bits"], options["block"]) if "block" in options else Precision(32)

    def copy_norm(published: str, name: str) -> None:
        for part in ("weight", "bias"):
            writer.add(f"{name}.{part}", checkpoint.read(f"{published}.LayerNorm.{part}", width))

    def copy_linear(published: list[str], name: str, outputs: int, inputs: int) -> None:
        matrix = np.concatenate([checkpoint.read(f"{each}.weight", outputs, inputs) for each in published])
        bias = np.concatenate([checkpoint.read(f"{each}.bias", outputs) for each in published])
        writer.add_matrix(name, matrix, precision, bias)

    def table(name: str, rows: str) -> Array:
        return checkpoint.read(f"embeddings.{name}_embeddings.weight", config[rows], width)

    with WeightWriter(target) as writer:
        writer.add("words", table("word", "vocab_size").astype(np.float16))
        positions = table("position", "max_position_embeddings")
        writer.add("positions", positions + table("token_type", "type_vocab_size")[0])
        copy_norm("embeddings", "norm")
        for index in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            projections = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
            copy_linear(projections, f"{index}.qkv", width, width)
            copy_linear([f"{layer}.attention.output.dense"], f"{index}.out", width, width)
            copy_norm(f"{layer}.attention.output", f"{index}.attention_norm")
            copy_linear([f"{layer}.intermediate.dense"], f"{index}.up", inner, width)
            copy_linear([f"{layer}.output.dense"], f"{index}.down", width, inner)
            copy_norm(f"{layer}.output", f"{index}.mlp_norm")
            report((index + 1) / config["num_hidden_layers"])
    checkpoint.require_all_read(ignoring=("pooler.dense.weight", "pooler.dense.bias", "position_ids"))
    for name in (_CONFIG_FILE, _TOKENIZER_FILE):
        shutil.copyfile(source / name, target / name)


def load(folder: Path, options: Options, backend: Backend = CPU) -> SentenceEncoder:
    config, weights = read_json(folder / _CONFIG_FILE), Weights(folder)
    tokenizer = SentencePieceProcessor(model_proto=(folder / _TOKENIZER_FILE).read_bytes())
    graph, width = Graph(weights, backend), config["hidden_size"]
    x, means = layer_norm(graph, graph.input("x", np.float32, [1, "tokens", width]), "norm", _EPSILON), []
    for index in range(config["num_hidden_layers"]):
        x = _layer(graph, x, str(index), width, config["num_attention_heads"])
        means.append(graph.op("ReduceMean", x, graph.integers(1), keepdims=0))
    graph.output("means", graph.op("Concat", *means, axis=0))
    session = graph.session(Workload.TINY)
    # Looked up on the host, so that only the rows in use take memory.
    words, positions = weights.mapped("words"), weights.mapped("positions")

    def encode(text: str) -> Array:
        if len(text) > 2 * _MAX_CHARACTERS_AT_EACH_END:
            text = f"{text[:_MAX_CHARACTERS_AT_EACH_END]} {text[-_MAX_CHARACTERS_AT_EACH_END:]}"
        pieces = [piece + 1 if piece else _UNKNOWN for piece in tokenizer.encode(text)]
        del pieces[_TOKENS_AT_EACH_END:-_TOKENS_AT_EACH_END]
        ids = [_START, *pieces, _END]
        return session.run({"x": (words[ids] + positions[: len(ids)])[None]})[0]

    return encode


def _layer(graph: Graph, x: Value, name: str, width: int, heads: int) -> Value:
    query, key, value = split(graph, linear(graph, x, f"{name}.qkv"), width, width, width)
    attended = linear(graph, full_attention(graph, query, key, value, heads), f"{name}.out")
    x = layer_norm(graph, graph.op("Add", x, attended), f"{name}.attention_norm", _EPSILON)
    fed = linear(graph, gelu(graph, linear(graph, x, f"{name}.up")), f"{name}.down")
    return layer_norm(graph, graph.op("Add", x, fed), f"{name}.mlp_norm", _EPSILON)
