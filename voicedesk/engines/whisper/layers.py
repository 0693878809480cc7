"""What the layers of Whisper's encoder and decoder have in common, under both published namings."""

from dataclasses import dataclass, replace

import numpy as np

from voicedesk.runtime.blocks import gelu, layer_norm, linear
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import WeightWriter

_BLOCK = 64


@dataclass(frozen=True)
class Names:
    """What a checkpoint calls its tensors."""

    positions: str
    layers: str
    attention: str
    attention_norm: str
    projections: tuple[str, str, str, str]
    """Query, key, value and output."""
    mlp_norm: str
    mlp: tuple[str, str]
    last_norm: str


TRANSFORMERS_NAMES = Names(
    positions="embed_positions.weight",
    layers="layers",
    attention="self_attn",
    attention_norm="self_attn_layer_norm",
    projections=("q_proj", "k_proj", "v_proj", "out_proj"),
    mlp_norm="final_layer_norm",
    mlp=("fc1", "fc2"),
    last_norm="layer_norm",
)
OPENAI_NAMES = Names(
    positions="positional_embedding",
    layers="blocks",
    attention="attn",
    attention_norm="attn_ln",
    projections=("query", "key", "value", "out"),
    mlp_norm="mlp_ln",
    mlp=("mlp.0", "mlp.2"),
    last_norm="ln_post",
)


@dataclass(frozen=True)
class Converter:
    """Converts layers. Each method installs the published tensors `source` under the name `target`."""

    checkpoint: Checkpoint
    writer: WeightWriter
    precision: Precision
    names: Names
    width: int
    feed_forward_width: int

    def layer(self, source: str, target: str) -> None:
        """Converts a layer's self-attention and feed-forward block."""
        names, width = self.names, self.width
        *projections, out = (f"{source}.{names.attention}.{part}" for part in names.projections)
        self.copy(f"{source}.{names.attention_norm}", f"{target}.attention.norm", width)
        self.fused_linear(projections, f"{target}.attention.qkv")
        self.linear(out, f"{target}.attention.out", width, width)
        self.copy(f"{source}.{names.mlp_norm}", f"{target}.mlp.norm", width)
        self.linear(f"{source}.{names.mlp[0]}", f"{target}.mlp.up", self.feed_forward_width, width)
        # A few of this matrix's inputs are so large that, quantised on one scale, the rest would vanish.
        in_blocks = replace(self, precision=blocked(self.precision))
        in_blocks.linear(f"{source}.{names.mlp[1]}", f"{target}.mlp.down", width, self.feed_forward_width)

    def fused_linear(self, sources: list[str], target: str) -> None:
        """Fuses projections of the same input into one matrix."""
        weight = np.vstack([self.checkpoint.read(f"{name}.weight", *[self.width] * 2) for name in sources])
        self.writer.add_matrix(target, weight, self.precision, np.hstack([*map(self._bias, sources)]))

    def linear(self, source: str, target: str, outputs: int, inputs: int) -> None:
        weight = self.checkpoint.read(f"{source}.weight", outputs, inputs)
        self.writer.add_matrix(
            target, weight, self.precision, self.checkpoint.read(f"{source}.bias", outputs)
        )

    def copy(self, source: str, target: str, *shape: int) -> None:
        self.writer.add(f"{target}.weight", self.checkpoint.read(f"{source}.weight", *shape))
        self.writer.add(f"{target}.bias", self.checkpoint.read(f"{source}.bias", shape[0]))

    def _bias(self, projection: str) -> Floats:
        if projection.endswith(self.names.projections[1]):  # keys have none
            return np.zeros(self.width, np.float32)
        return self.checkpoint.read(f"{projection}.bias", self.width)


def blocked(precision: Precision) -> Precision:
    """Returns the precision with block-wise scales, unless it is float."""
    return precision if precision == FLOAT else replace(precision, block=precision.block or _BLOCK)


def feed_forward(graph: Graph, x: Value, name: str) -> Value:
    inner = gelu(graph, linear(graph, layer_norm(graph, x, f"{name}.norm"), f"{name}.up"))
    return linear(graph, inner, f"{name}.down")
