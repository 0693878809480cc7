"""Converts the published checkpoint to installed weights."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from voicedesk.engines.decoder.layers import convert_layer
from voicedesk.engines.protocols import Options
from voicedesk.engines.vibevoice import codec, language_model
from voicedesk.engines.vibevoice.config import FILES, Config
from voicedesk.engines.vibevoice.head import convert_head
from voicedesk.engines.vibevoice.prompt import TABLE, TOKENIZER_FILE
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.convert.steps import ConversionStep, convert_in_steps
from voicedesk.runtime.weights import WeightWriter


def convert(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    precision = Precision(options["bits"], options.get("block", 0))
    plan = partial(conversion_steps, Config.read(source), precision=precision)
    convert_in_steps(source, target, plan, report).require_all_read()
    for name in (*FILES, TOKENIZER_FILE):
        shutil.copyfile(source / name, target / name)


def conversion_steps(
    config: Config, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision
) -> list[ConversionStep]:
    width, converter = config.language.width, codec.CodecConverter(checkpoint, writer, precision)

    def outside_layers() -> None:
        writer.add_matrix(
            TABLE, checkpoint.read(f"{TABLE}.weight", config.language.vocabulary, width), precision
        )
        writer.add(
            f"{language_model.NAME}.norm.weight", checkpoint.read(f"{language_model.NAME}.norm.weight", width)
        )
        for factor in (codec.SHIFT, codec.SCALE):
            writer.add(factor, checkpoint.read(factor).reshape(1))
        converter.connector("acoustic", config.acoustic_encoder.outputs, width)
        converter.connector("semantic", config.semantic_encoder.outputs, width)
        convert_head(config.head, checkpoint, writer, precision)

    layer = partial(convert_layer, config.language, checkpoint, writer, precision)
    networks = config.acoustic_encoder, config.acoustic_decoder, config.semantic_encoder
    return [
        outside_layers,
        *(partial(layer, f"{language_model.NAME}.layers.{index}") for index in range(config.language.layers)),
        *(partial(converter.network, network) for network in networks),
    ]
