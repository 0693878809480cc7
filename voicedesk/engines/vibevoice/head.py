"""The diffusion head: from noise and the language model's two hidden states to a frame's latent."""

import numpy as np

from voicedesk.engines.vibevoice.config import HeadConfig
from voicedesk.engines.vibevoice.solver import Step, schedule
from voicedesk.runtime.blocks import gated_mlp, linear, rms_norm, silu, split
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import WeightWriter

_HEAD = "model.prediction_head"
_FINAL = f"{_HEAD}.final_layer"
_TIME_FEATURES = 256
_MAX_PERIOD = 10_000


def denoise(
    graph: Graph, noise: Value, hidden: Value, config: HeadConfig, steps: int, guidance: float
) -> Value:
    """Adds all the solver's steps. `noise` and the result are [1, latent]; `hidden` is [1, 2, width]."""
    solver = schedule(steps, config.training_steps)
    condition = silu(
        graph,
        graph.op("Add", linear(graph, hidden, f"{_HEAD}.cond_proj"), _timestep_embeddings(graph, solver)),
    )
    # These do not depend on the latent, so one product serves every step.
    modulations = {
        name: linear(graph, condition, f"{name}.modulation") for name in [*_layers(config), _FINAL]
    }
    guided = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, guidance, 1 - guidance]])
    latent = estimate = noise  # the first step gives no weight to the estimate
    for index, step in enumerate(solver):
        now = graph.constant(np.array(index, np.int32))
        current = {name: graph.op("Gather", value, now) for name, value in modulations.items()}
        terms = graph.op("Concat", latent, estimate, _velocities(graph, latent, current, config), axis=0)
        updated = graph.op("MatMul", graph.constant((step.update @ guided).astype(np.float32)), terms)
        latent, estimate = graph.op_with_outputs(2, "Split", updated, num_outputs=2)
    return latent


def _velocities(graph: Graph, latent: Value, modulations: dict[str, Value], config: HeadConfig) -> Value:
    """Predicts the velocity, with a row for each guidance branch."""

    def modulated(x: Value, name: str, shift: Value, scale: Value) -> Value:
        normed = rms_norm(graph, x, f"{name}.norm", config.norm_epsilon)
        return graph.op("Add", graph.op("Mul", normed, scale), shift)

    x = linear(graph, latent, f"{_HEAD}.noisy_images_proj")
    for name in _layers(config):
        shift, scale, gate = split(graph, modulations[name], *[config.width] * 3)
        change = gated_mlp(graph, modulated(x, name, shift, scale), f"{name}.ffn")
        x = graph.op("Add", x, graph.op("Mul", gate, change))
    shift, scale = split(graph, modulations[_FINAL], *[config.width] * 2)
    return linear(graph, modulated(x, _FINAL, shift, scale), f"{_FINAL}.linear")


def _timestep_embeddings(graph: Graph, solver: list[Step]) -> Value:
    """Adds the timestep embeddings, [steps, 1, width]. The runtime folds them to a constant as it loads."""
    frequencies = _MAX_PERIOD ** -np.linspace(0, 1, _TIME_FEATURES // 2, endpoint=False)
    angles = np.outer([step.time for step in solver], frequencies)
    features = graph.constant(np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)[:, None])
    inner = silu(graph, linear(graph, features, f"{_HEAD}.t_embedder.mlp.0"))
    return linear(graph, inner, f"{_HEAD}.t_embedder.mlp.2")


def _layers(config: HeadConfig) -> list[str]:
    return [f"{_HEAD}.layers.{index}" for index in range(config.layers)]


def convert_head(
    config: HeadConfig, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision
) -> None:
    width = config.width

    def read(name: str, *shape: int) -> Floats:
        return checkpoint.read(f"{name}.weight", *shape)

    def modulation(name: str, parts: int) -> None:
        bias = np.zeros((parts, width), np.float32)
        bias[1] = 1  # the second part is a scale, and is published as its difference from one
        matrix = read(f"{name}.adaLN_modulation.1", parts * width, width)
        writer.add_matrix(f"{name}.modulation", matrix, precision, bias.ravel())

    for name, shape, kept_as in (
        (f"{_HEAD}.noisy_images_proj", (width, config.latent_size), FLOAT),
        (f"{_HEAD}.t_embedder.mlp.0", (width, _TIME_FEATURES), FLOAT),
        (f"{_HEAD}.t_embedder.mlp.2", (width, width), FLOAT),
        (f"{_HEAD}.cond_proj", (width, width), precision),
        (f"{_FINAL}.linear", (config.latent_size, width), FLOAT),
    ):
        writer.add_matrix(name, read(name, *shape), kept_as)
    for name in _layers(config):
        modulation(name, 3)
        writer.add(f"{name}.norm.weight", read(f"{name}.norm", width))
        gate, up = (read(f"{name}.ffn.{part}_proj", config.mlp_width, width) for part in ("gate", "up"))
        writer.add_matrix(f"{name}.ffn.gate_up", np.vstack([gate, up]), precision)
        writer.add_matrix(
            f"{name}.ffn.down", read(f"{name}.ffn.down_proj", width, config.mlp_width), precision
        )
    modulation(_FINAL, 2)
    writer.add(f"{_FINAL}.norm.weight", np.ones(width, np.float32))  # this norm has no weight of its own
