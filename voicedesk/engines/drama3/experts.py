"""The mixture of experts: a few that the router chooses for each row, and one that all rows share."""

from voicedesk.engines.drama3.config import Experts
from voicedesk.runtime.blocks import linear, silu, split
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.graph import ABSENT, Graph, Value

EXPERT_PRECISION = Precision(4, 64)
_PARTS = ("up.codes", "up.scales", "down.codes", "down.scales")
_BRANCHES = 4  # a shader can bind only a few buffers


def mixture(graph: Graph, x: Value, name: str, experts: Experts, rows: int | None) -> Value:
    """Adds a mixture-of-experts layer.

    With a fixed number of `rows`, which is a power of four, each row gathers just its own experts. That is
    for WebGPU, whose operator takes 3 ms to choose among 256 experts, and for several rows waits for the host
    and then runs the experts one by one.
    """
    sizes = [experts.shared_width, experts.shared_width, experts.count, 1]
    padding = graph.weights.matrices[f"{name}.in"].outputs - sum(sizes)
    gate, up, scores, share, *_ = split(
        graph, linear(graph, x, f"{name}.in"), *sizes, *filter(None, [padding])
    )
    shared = linear(graph, graph.op("Mul", silu(graph, gate), up), f"{name}.shared_down")
    scores = graph.reshape(scores, -1, experts.count)
    if rows:
        best, chosen = graph.op_with_outputs(2, "TopK", scores, graph.integers(experts.chosen))
        routed = _row_by_row(graph, x, best, graph.cast(chosen, "int32"), name, experts, rows)
    else:
        routed = _routed(
            graph, x, scores, [graph.weight(f"{name}.experts.{part}") for part in _PARTS], name, experts
        )
    return graph.op("ms.GatedAdd", routed, shared, graph.op("Sigmoid", share))


def _row_by_row(
    graph: Graph, x: Value, scores: Value, chosen: Value, name: str, experts: Experts, rows: int
) -> Value:
    if rows == 1:
        chosen = graph.reshape(chosen, -1)
        weights = [_gathered(graph, f"{name}.experts.{part}", chosen) for part in _PARTS]
        return _routed(graph, x, scores, weights, name, experts)
    parts = [
        graph.op_with_outputs(_BRANCHES, "Split", value, axis=-2, num_outputs=_BRANCHES)
        for value in (x, scores, chosen)
    ]
    results = [
        _row_by_row(graph, some, their_scores, their_choice, name, experts, rows // _BRANCHES)
        for some, their_scores, their_choice in zip(*parts, strict=True)
    ]
    return graph.op("Concat", *results, axis=1)


def _gathered(graph: Graph, name: str, chosen: Value) -> Value:
    count, outputs, size = graph.weights.tensors[name].shape
    flat = graph.op("Gather", graph.weight(name, [count, outputs * size]), chosen)
    return graph.reshape(flat, -1, outputs, size)


def _routed(
    graph: Graph, x: Value, scores: Value, weights: list[Value], name: str, experts: Experts
) -> Value:
    quantised = graph.weights.matrices[f"{name}.in"].bits < 32
    return graph.op(
        "ms.QMoE",
        *(x, scores, *weights[:2], ABSENT, *weights[2:]),
        k=experts.chosen,
        normalize_routing_weights=1,
        activation_type="swiglu",
        swiglu_fusion=1,
        activation_alpha=1.0,
        activation_beta=0.0,
        expert_weight_bits=EXPERT_PRECISION.bits,
        block_size=EXPERT_PRECISION.block,
        weights_prepacked=0,
        accuracy_level=4 if quantised else 0,  # 8-bit activations, where the other matrices take them too
    )
