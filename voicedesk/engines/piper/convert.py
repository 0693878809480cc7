"""Splits the published graph into a front end, which predicts latents and durations, and a vocoder."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx.utils import Extractor

from voicedesk.engines.protocols import Options
from voicedesk.runtime.convert.checkpoint import CheckpointError
from voicedesk.runtime.ort.session import save_simplified

CONFIG_FILE = "voice.json"
FRONT_FILE = "front.onnx"
VOCODER_FILE = "vocoder.onnx"
_NOISE_LENGTH = 1021


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    (published,) = source.glob("*.onnx")
    model = onnx.load(published)
    nodes = {node.name: node for node in model.graph.node}
    if not {"/dec/conv_pre/Conv", "/Ceil"} <= nodes.keys() or len(model.graph.input) != 3:
        raise CheckpointError(f"{published.name} is not a single-speaker Piper voice. Choose another.")
    _expose(model, nodes["/dec/conv_pre/Conv"].input[0], "latents")
    _expose(model, nodes["/Ceil"].output[0], "durations")
    _fix_noise(model.graph)
    extractor = Extractor(model)
    front = extractor.extract_model(["input", "input_lengths", "scales"], ["latents", "durations"])
    save_simplified(front.SerializeToString(), target / FRONT_FILE)
    report(0.5)
    onnx.save(extractor.extract_model(["latents"], ["output"]), target / VOCODER_FILE)
    shutil.copyfile(f"{published}.json", target / CONFIG_FILE)


def _expose(model: onnx.ModelProto, value: str, name: str) -> None:
    """Renames an intermediate value and declares its type, so that the graph can be split there."""
    for node in model.graph.node:
        node.input[:] = [name if each == value else each for each in node.input]
        node.output[:] = [name if each == value else each for each in node.output]
    shape: list[int | str] = [1, f"{name}_channels", f"{name}_length"]
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))


def _fix_noise(graph: onnx.GraphProto) -> None:
    """Replaces the random nodes with a fixed table, so that the same words always sound the same."""
    channels = {tensor.name: tensor.dims[1] for tensor in graph.initializer if len(tensor.dims) == 3}
    rows = {"/dp/RandomNormalLike": 2, "/RandomNormalLike": channels["dec.conv_pre.weight"]}
    random, nodes = np.random.default_rng(0), []
    for node in graph.node:
        if node.name not in rows:
            nodes.append(node)
            continue
        table = random.standard_normal((1, rows[node.name], _NOISE_LENGTH), np.float32)
        constants = {"table": table, "zero": 0, "one": 1, "time": 2, "period": _NOISE_LENGTH}
        name = f"{node.name}/{{}}".format
        graph.initializer.extend(
            onnx.numpy_helper.from_array(np.asarray(v), name(k)) for k, v in constants.items()
        )
        make = onnx.helper.make_node
        nodes += [
            make("Shape", node.input, [name("shape")]),
            make("Gather", [name("shape"), name("time")], [name("length")]),
            make("Range", [name("zero"), name("length"), name("one")], [name("steps")]),
            make("Mod", [name("steps"), name("period")], [name("columns")]),
            make("Gather", [name("table"), name("columns")], node.output, axis=2),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
