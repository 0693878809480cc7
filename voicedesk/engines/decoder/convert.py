"""Converting a published decoder checkpoint to installed weights."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from voicedesk.engines.decoder.calibration import Calibration, sample_prompts
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import convert_layer
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Options
from voicedesk.runtime.convert.checkpoint import Checkpoint, read_json
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.convert.steps import ConversionStep, convert_in_steps
from voicedesk.runtime.weights import WeightWriter
from voicedesk.storage.text import decode

_KEPT_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json")


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    checkpoint, config = _open_checkpoint(source), Config.read(source)
    for name in _KEPT_FILES:
        shutil.copyfile(source / name, target / name)
    if (template := source / "chat_template.jinja").exists():  # transformers 5 saves it apart
        described = read_json(source / "tokenizer_config.json") | {
            "chat_template": decode(template.read_bytes())
        }
        (target / "tokenizer_config.json").write_text(json.dumps(described))
    tokens = options.get("calibration_tokens")
    prompts = sample_prompts(Prompter(target), tokens) if tokens else []
    plan = partial(decoder_steps, config, precision=Precision.of(options), prompts=prompts)
    convert_in_steps(source, target, plan, report, checkpoint)
    checkpoint.require_all_read(ignoring=("lm_head.weight",))  # some tied checkpoints store it again


def _open_checkpoint(source: Path) -> Checkpoint:
    if not (parts := sorted(source.glob("*.gguf"))):
        return Checkpoint(source)
    from voicedesk.engines.decoder.gguf.checkpoint import open_gguf  # its library is slow to import

    return open_gguf(parts, source)


def decoder_steps(
    config: Config,
    checkpoint: Checkpoint,
    writer: WeightWriter,
    precision: Precision,
    prompts: list[list[int]],
) -> list[ConversionStep]:
    """Returns the resumable steps of the conversion: the vocabulary's tables, then each layer.

    The layers are calibrated on the `prompts`, if there are any.
    """

    def tables() -> None:
        # The vocabulary suffers most from rounding, so it keeps 8 bits.
        shape = config.vocabulary, config.width
        names = {"embedding": "model.embed_tokens"} | ({} if config.tied_head else {"head": "lm_head"})
        for name, published in names.items():
            writer.add_matrix(name, checkpoint.read(f"{published}.weight", *shape), precision.fine)
        writer.add("model.norm.weight", checkpoint.read("model.norm.weight", config.width))

    calibration = Calibration(config, checkpoint, writer, prompts)

    def layer(index: int) -> None:
        if prompts:
            calibration.convert_layer(index, precision)
        else:
            convert_layer(config, checkpoint, writer, precision, f"model.layers.{index}")

    return [tables, *(partial(layer, index) for index in range(config.layers))]
