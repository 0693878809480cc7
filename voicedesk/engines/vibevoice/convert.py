"""From the published checkpoint to installed weights."""

import shutil
from collections.abc import Callable
from pathlib import Path

from voicedesk.engines.decoder.layers import convert_layer
from voicedesk.engines.protocols import Options
from voicedesk.engines.vibevoice import codec, language
from voicedesk.engines.vibevoice.config import FILES, Config
from voicedesk.engines.vibevoice.head import convert_head
from voicedesk.engines.vibevoice.prompt import TABLE, TOKENIZER_FILE
from voicedesk.runtime.checkpoint import Checkpoint
from voicedesk.runtime.quantise import Precision
from voicedesk.runtime.weights import WeightWriter


def convert(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config, checkpoint = Config.read(source), Checkpoint(source)
    with WeightWriter(target) as writer:
        write_weights(config, checkpoint, writer, Precision(options["bits"], options.get("block", 0)), report)
    checkpoint.require_all_read()
    for name in (*FILES, TOKENIZER_FILE):
        shutil.copyfile(source / name, target / name)


def write_weights(
    config: Config,
    checkpoint: Checkpoint,
    writer: WeightWriter,
    precision: Precision,
    report: Callable[[float], None],
) -> None:
    width = config.language.width
    networks = config.acoustic_encoder, config.acoustic_decoder, config.semantic_encoder
    writer.add_matrix(TABLE, checkpoint.read(f"{TABLE}.weight", config.language.vocabulary, width), precision)
    writer.add(f"{language.NAME}.norm.weight", checkpoint.read(f"{language.NAME}.norm.weight", width))
    for factor in (codec.SHIFT, codec.SCALE):
        writer.add(factor, checkpoint.read(factor).reshape(1))
    converter = codec.CodecConverter(checkpoint, writer, precision)
    converter.connector("acoustic", config.acoustic_encoder.outputs, width)
    converter.connector("semantic", config.semantic_encoder.outputs, width)
    convert_head(config.head, checkpoint, writer, precision)
    for index in range(config.language.layers):
        convert_layer(config.language, checkpoint, writer, precision, f"{language.NAME}.layers.{index}")
        report((index + 1) / config.language.layers / 2)
    for index, network in enumerate(networks):
        converter.network(network)
        report((1 + (index + 1) / len(networks)) / 2)
