"""Converts the published checkpoint to installed weights."""

import shutil
from collections.abc import Callable
from pathlib import Path

from voicedesk.engines.protocols import Options
from voicedesk.engines.whisper.config import CONFIG_FILES, Config
from voicedesk.engines.whisper.encoder import convert_encoder
from voicedesk.engines.whisper.layers import TRANSFORMERS_NAMES, Converter, blocked
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.weights import WeightWriter

TOKENIZER_FILE = "tokenizer.json"


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config, checkpoint = Config.read(source), Checkpoint(source)
    precision, names = Precision(options.get("bits", 8)), TRANSFORMERS_NAMES
    with WeightWriter(target) as writer:
        convert_encoder(
            config.encoder,
            checkpoint,
            writer,
            precision,
            prefix="model.encoder",
            names=names,
            report=lambda done: report(done / 2),
        )
        converter = Converter(checkpoint, writer, precision, names, config.width, config.feed_forward_width)
        for layer in range(config.layers):
            _decoder_layer(converter, f"model.decoder.layers.{layer}", f"decoder.{layer}")
            report((1 + (layer + 1) / config.layers) / 2)
        converter.copy("model.decoder.layer_norm", "decoder.norm", config.width)
        positions = checkpoint.read("model.decoder.embed_positions.weight", config.positions, config.width)
        writer.add("decoder.positions", positions)
        table = checkpoint.read("model.decoder.embed_tokens.weight", config.vocabulary, config.width)
        writer.add_matrix("decoder.embedding", table, blocked(precision))  # only blocks can be looked up
    checkpoint.require_all_read()
    for name in (*CONFIG_FILES, TOKENIZER_FILE):
        shutil.copyfile(source / name, target / name)


def _decoder_layer(converter: Converter, source: str, target: str) -> None:
    converter.layer(source, target)
    query, key, value, out = (f"{source}.encoder_attn.{part}" for part in converter.names.projections)
    converter.copy(f"{source}.encoder_attn_layer_norm", f"{target}.cross.norm", converter.width)
    converter.fused_linear([key, value], f"{target}.cross.kv")
    for published, name in ((query, "query"), (out, "out")):
        converter.linear(published, f"{target}.cross.{name}", converter.width, converter.width)
