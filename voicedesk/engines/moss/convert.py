"""Extracts the weights of the rebuilt graphs from the published ones."""

from pathlib import Path

import numpy as np

from voicedesk.engines.moss.exported import ANY, ExportedGraph, Layer, UnrecognisedError
from voicedesk.engines.moss.layout import CODEC_STEP, FRAME_LOGITS, STEP, Layout, Stack
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.weights import WeightWriter


def convert_backbone(source: Path, layout: Layout, writer: WeightWriter, precision: Precision) -> None:
    graph, width = ExportedGraph(source / STEP).find_layers(), layout.backbone.width
    sizes = [layout.vocabulary, *[layout.codes] * layout.codebooks]
    tables = [graph.next_layer("table", size, width).weight for size in sizes]
    writer.add_matrix("embedding", np.vstack([np.zeros((1, width), np.float32), *tables]), precision)
    _convert_stack(graph, writer, "layers", layout.backbone, precision)
    _add_norm(writer, "norm", graph.next_layer("norm", width))
    graph.require_all_read()


def convert_frames(source: Path, layout: Layout, writer: WeightWriter, precision: Precision) -> None:
    graph, width = ExportedGraph(source / FRAME_LOGITS).find_layers(), layout.local.width
    # Of the text's whole vocabulary, a frame uses one embedding and the difference of two logits.
    slot = graph.next_layer("table", layout.vocabulary, width).weight[layout.speech_slot]
    tables = [graph.next_layer("table", layout.codes, width).weight for _ in range(layout.codebooks - 1)]
    writer.add_matrix("embedding", np.vstack([np.zeros_like(slot), slot, *tables]), precision)
    _convert_stack(graph, writer, "layers", layout.local, precision)
    _add_norm(writer, "norm", graph.next_layer("norm", width))
    text = graph.next_layer("linear", layout.vocabulary, width).weight
    writer.add_matrix("going_on", (text[layout.speech_slot] - text[layout.audio_end])[None], FLOAT)
    for book in range(layout.codebooks):
        _add_linear(writer, f"heads.{book}", graph.next_layer("linear", layout.codes, width), precision)
    graph.require_all_read()


def convert_codec(source: Path, layout: Layout, writer: WeightWriter, precision: Precision) -> None:
    graph = ExportedGraph(source / CODEC_STEP).find_layers()
    last = _convert_codebooks(graph, layout, writer)
    for index, stage in enumerate(layout.stages):
        entry = graph.next_layer("linear", stage.width, ANY)
        _add_linear(writer, f"stages.{index}.unpatch", _by_position(last, entry.weight.shape[1]), FLOAT)
        _add_linear(writer, f"stages.{index}.entry", entry, FLOAT)
        _convert_stack(graph, writer, f"stages.{index}", stage, precision)
        last = graph.next_layer("linear", ANY, stage.width)
    # The outputs are the samples of each channel in turn, and only their mean is played.
    if len(last.weight) % layout.channels:
        raise UnrecognisedError(f"{last.source} in {CODEC_STEP} does not give whole samples")
    writer.add_matrix(
        "samples", last.weight.reshape(-1, layout.channels, last.weight.shape[1]).mean(1), FLOAT
    )
    graph.require_all_read()


def _convert_codebooks(graph: ExportedGraph, layout: Layout, writer: WeightWriter) -> Layer:
    """Returns one layer that does the work of each codebook's projection, their sum, and its projection."""
    tables = [graph.next_layer("table", layout.codes, ANY).weight]
    tables += [graph.next_layer("table", *tables[0].shape).weight for _ in range(layout.codebooks - 1)]
    writer.add("codebooks", np.vstack(tables))
    each = [graph.next_layer("linear", ANY, tables[0].shape[1])]
    each += [graph.next_layer("linear", *each[0].weight.shape) for _ in range(layout.codebooks - 1)]
    joint = graph.next_layer("linear", ANY, len(each[0].weight))
    bias = joint.weight @ np.sum([layer.offset for layer in each], axis=0) + joint.offset
    return Layer(joint.source, joint.weight @ np.hstack([layer.weight for layer in each]), bias)


def _by_position(layer: Layer, channels: int) -> Layer:
    """Reorders a layer's outputs so that unpatching each position into several is a mere reshape."""
    if len(layer.weight) % channels:
        raise UnrecognisedError(f"{layer.source} in {CODEC_STEP} does not fit the next stage")
    order = np.arange(len(layer.weight)).reshape(channels, -1).T.ravel()
    return Layer(layer.source, layer.weight[order], None if layer.bias is None else layer.bias[order])


def _convert_stack(
    graph: ExportedGraph, writer: WeightWriter, name: str, stack: Stack, precision: Precision
) -> None:
    width = stack.width
    for layer in (f"{name}.{index}" for index in range(stack.layers)):
        _add_norm(writer, f"{layer}.attention_norm", graph.next_layer("norm", width))
        _add_linear(writer, f"{layer}.qkv", graph.next_layer("linear", 3 * width, width), precision)
        _add_linear(writer, f"{layer}.out", graph.next_layer("linear", width, width), precision)
        _add_norm(writer, f"{layer}.mlp_norm", graph.next_layer("norm", width))
        up = graph.next_layer("linear", ANY, width)
        _add_linear(writer, f"{layer}.up", up, precision)
        _add_linear(writer, f"{layer}.down", graph.next_layer("linear", width, len(up.weight)), precision)


def _add_linear(writer: WeightWriter, name: str, layer: Layer, precision: Precision) -> None:
    writer.add_matrix(name, np.ascontiguousarray(layer.weight), precision, layer.bias)


def _add_norm(writer: WeightWriter, name: str, layer: Layer) -> None:
    writer.add(f"{name}.weight", layer.weight)
    writer.add(f"{name}.bias", layer.offset)
