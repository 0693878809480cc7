"""From the published checkpoint to installed weights."""

import shutil
from collections.abc import Callable
from pathlib import Path

from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import convert_layer
from voicedesk.engines.protocols import Options
from voicedesk.runtime.checkpoint import Checkpoint
from voicedesk.runtime.quantise import Precision
from voicedesk.runtime.weights import WeightWriter

_KEPT_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json")


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config, checkpoint = Config.read(source), Checkpoint(source)
    with WeightWriter(target) as writer:
        convert_decoder(
            config, checkpoint, writer, Precision(options["bits"], options.get("block", 0)), report
        )
    checkpoint.require_all_read(ignoring=("lm_head.weight",))  # some tied checkpoints store it again
    for name in _KEPT_FILES:
        shutil.copyfile(source / name, target / name)


def convert_decoder(
    config: Config,
    checkpoint: Checkpoint,
    writer: WeightWriter,
    precision: Precision,
    report: Callable[[float], None],
) -> None:
    # The vocabulary suffers most from rounding, so it keeps 8 bits.
    table_precision = Precision(max(precision.bits, 8), precision.block)
    tables = {"embedding": "model.embed_tokens"} | ({} if config.tied_head else {"head": "lm_head"})
    for name, published in tables.items():
        shape = config.vocabulary, config.width
        writer.add_matrix(name, checkpoint.read(f"{published}.weight", *shape), table_precision)
    for layer in range(config.layers):
        convert_layer(config, checkpoint, writer, precision, f"model.layers.{layer}")
        report((layer + 1) / config.layers)
    writer.add("model.norm.weight", checkpoint.read("model.norm.weight", config.width))
