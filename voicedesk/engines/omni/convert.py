"""Converts the four published shards and the vocoder's pickle to installed weights."""

import shutil
from collections.abc import Callable
from itertools import count, product
from pathlib import Path

from voicedesk.engines.decoder.calibration import sample_prompts
from voicedesk.engines.decoder.convert import decoder_steps
from voicedesk.engines.decoder.layers import convert_layer
from voicedesk.engines.omni.config import OUTER_KERNEL, VOCODER_CONFIG_FILE, Config, VocoderConfig
from voicedesk.engines.omni.known_sound import check_known_sound
from voicedesk.engines.omni.prompt import TextPrompter
from voicedesk.engines.omni.speech_encoder import encoder_shape
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.engines.omni.vocoder_fault import recording_vocoder_fault
from voicedesk.engines.protocols import Options
from voicedesk.engines.whisper.encoder import convert_encoder
from voicedesk.engines.whisper.layers import OPENAI_NAMES
from voicedesk.runtime.convert.checkpoint import Checkpoint, CheckpointError
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.convert.steps import ConversionStep, convert_in_steps
from voicedesk.runtime.convert.torch_checkpoint import TorchCheckpoint
from voicedesk.runtime.convolutions import add_kernel, fold_weight_norm
from voicedesk.runtime.weights import WeightWriter

_VOCODER_FILE = "vocoder.pt"
_KEPT_FILES = ("config.json", "tokenizer.json", VOCODER_CONFIG_FILE)
_ENCODER, _PROJECTOR = "model.speech_encoder", "model.speech_projector"


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config = Config.read(source)
    precision = Precision.of(options)
    # The speech encoder and generator are small, and nothing shows that they would bear fewer bits.
    fine = precision.fine
    tokens = options.get("calibration_tokens")
    prompts = sample_prompts(TextPrompter(source, config.stop_tokens), tokens) if tokens else []

    @recording_vocoder_fault(target)
    def convert_vocoder(writer: WeightWriter) -> None:
        if (vocoder := VocoderConfig.read(source)).units != config.units:
            raise CheckpointError(
                f"The model writes {config.units} kinds of speech unit, but the vocoder knows "
                f"{vocoder.units}. Use the vocoder that it was trained for."
            )
        _convert_vocoder(vocoder, TorchCheckpoint(source / _VOCODER_FILE), writer)

    def plan(checkpoint: Checkpoint, writer: WeightWriter) -> list[ConversionStep]:
        return [
            lambda: convert_vocoder(writer),
            *decoder_steps(config.language, checkpoint, writer, precision, prompts),
            lambda: _convert_speech_encoder(config, checkpoint, writer, fine),
            lambda: _convert_generator(config, checkpoint, writer, fine),
        ]

    convert_in_steps(source, target, plan, report).require_all_read()
    for name in _KEPT_FILES:
        shutil.copyfile(source / name, target / name)
    if known := options.get("known_sound"):
        with recording_vocoder_fault(target):
            check_known_sound(Vocoder(target), **known)


def _convert_speech_encoder(
    config: Config, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision
) -> None:
    shape = encoder_shape(
        positions=checkpoint.shape(f"{_ENCODER}.positional_embedding"),
        mel_bins=checkpoint.shape(f"{_ENCODER}.conv1.weight")[1],
        feed_forward_width=checkpoint.shape(f"{_ENCODER}.blocks.0.mlp.0.weight")[0],
        layers=next(n for n in count() if f"{_ENCODER}.blocks.{n}.mlp.0.weight" not in checkpoint.unread),
    )
    convert_encoder(
        shape, checkpoint, writer, precision, prefix=_ENCODER, names=OPENAI_NAMES, report=lambda done: None
    )
    joined, inner = (
        config.frames_per_embedding * shape.width,
        checkpoint.shape(f"{_PROJECTOR}.linear1.bias")[0],
    )
    _linear(checkpoint, writer, precision, f"{_PROJECTOR}.linear1", inner, joined)
    _linear(checkpoint, writer, precision, f"{_PROJECTOR}.linear2", config.language.width, inner)


def _convert_generator(
    config: Config, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision
) -> None:
    width = config.generator.width
    _linear(checkpoint, writer, precision, "speech_generator.input_proj", width, config.language.width)
    for layer in range(config.generator.layers):
        convert_layer(config.generator, checkpoint, writer, precision, f"speech_generator.layers.{layer}")
    # No norm comes before it, so its input may have outliers that would not survive quantisation.
    _linear(checkpoint, writer, FLOAT, "speech_generator.output_proj", config.units + 1, width)


def _linear(
    checkpoint: Checkpoint, writer: WeightWriter, precision: Precision, name: str, outputs: int, inputs: int
) -> None:
    weight, bias = (
        checkpoint.read(f"{name}.weight", outputs, inputs),
        checkpoint.read(f"{name}.bias", outputs),
    )
    writer.add_matrix(name, weight, precision, bias)


def _convert_vocoder(config: VocoderConfig, checkpoint: Checkpoint, writer: WeightWriter) -> None:
    """Converts the vocoder in float, since quantisation would be audible."""

    def copy(name: str, *shape: int) -> None:
        weight = checkpoint.read(f"generator.{name}.weight", *shape)
        add_kernel(writer, f"vocoder.{name}", weight, checkpoint.read(f"generator.{name}.bias", shape[0]))

    def fold(name: str, *shape: int, transposed: bool = False) -> None:
        gain = checkpoint.read(f"generator.{name}.weight_g", shape[0], 1, 1)
        weight = fold_weight_norm(gain, checkpoint.read(f"generator.{name}.weight_v", *shape))
        bias = checkpoint.read(f"generator.{name}.bias", shape[1] if transposed else shape[0])
        add_kernel(writer, f"vocoder.{name}", weight, bias)

    writer.add("vocoder.units", checkpoint.read("generator.dict.weight", config.units, config.width))
    inner = config.duration_width
    for layer, inputs in ((1, config.width), (2, inner)):
        copy(f"dur_predictor.conv{layer}.0", inner, inputs, config.duration_kernel)
        copy(f"dur_predictor.ln{layer}", inner)
    weight = checkpoint.read("generator.dur_predictor.proj.weight", 1, inner)
    bias = checkpoint.read("generator.dur_predictor.proj.bias", 1)
    writer.add_matrix("vocoder.dur_predictor.proj", weight, FLOAT, bias)
    fold("conv_pre", config.channels, config.width, OUTER_KERNEL)
    for index, stage in enumerate(config.stages):
        fold(f"ups.{index}", 2 * stage.channels, stage.channels, stage.kernel, transposed=True)
        for number, block in enumerate(config.blocks, index * len(config.blocks)):
            for half, layer in product((1, 2), range(len(block.dilations))):
                fold(f"resblocks.{number}.convs{half}.{layer}", stage.channels, stage.channels, block.kernel)
    fold("conv_post", 1, config.stages[-1].channels, OUTER_KERNEL)
    checkpoint.require_all_read()
