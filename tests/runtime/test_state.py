from dataclasses import replace

import numpy as np
import pytest

from tests.support.software_gpu import on_software_gpu
from voicedesk.runtime.backends import CPU, BackendError
from voicedesk.runtime.executor import InferenceError, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.kv_cache import AttentionShape, KVCache
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights, WeightWriter


def new_graph(folder, backend):
    with WeightWriter(folder):
        pass
    return Graph(Weights(folder), backend)


def check_recurrence(folder, backend):
    graph = new_graph(folder, backend)
    total, gain = graph.recurrent((1, 4)), graph.held("gain", (1, 4))
    added = graph.op("ReduceSum", graph.input("x", np.float32, ["rows", 4]), graph.integers(0))
    graph.update_state(total, updated := graph.op("Add", total, added))
    graph.output("y", y := graph.op("Mul", updated, gain))
    graph.output("whole", graph.cast(y, np.int32), np.int32)
    session = graph.session(Workload.STEPS)
    first, second = session.state, session.new_state()
    first.write("gain", np.full((1, 4), 1, np.float32))
    second.write("gain", np.full((1, 4), 10, np.float32))

    def add(rows, state, static_shapes=True):
        y, whole = session.run(
            {"x": np.ones((rows, 4), np.float32)}, static_shapes=static_shapes, state=state
        )
        assert (whole.dtype, whole.tolist()) == (np.int32, y.tolist())
        return y[0, 0]

    assert [add(1, first), add(1, first), add(3, first), add(2, first, static_shapes=False)] == [1, 2, 5, 7]
    saved = first.save()
    assert [add(1, second), add(1, first), add(3, second), add(3, first)] == [10, 8, 40, 11]
    first.restore(saved)
    second.reset()
    assert [add(1, first), add(1, second)] == [8, 10]
    second.restore(saved)
    assert add(1, second) == 80


def check_attention(folder, backend):
    """Interleaved rotation of half of each head, against plain numpy."""
    size, frequencies = 32, 0.7 ** np.arange(8)
    graph = new_graph(folder, backend)
    cache = KVCache(graph, AttentionShape(1, 1, size), 16, frequencies, interleaved=True)
    parts = [graph.input(name, np.float32, [1, "new", size]) for name in "qkv"]
    graph.output("y", cache.attend(graph, *parts))
    session = graph.session(Workload.STEPS)
    q, k, v = values = np.random.default_rng(0).standard_normal((3, 9, size), np.float32)
    results = []
    for start, end in ((0, 4), (4, 5), (5, 6), (6, 9)):
        inputs = dict(zip("qkv", values[:, None, start:end], strict=True)) | cache.inputs(end)
        results.append(session.run(inputs, static_shapes=end - start == 1)[0][0])

    def rotated(x):
        turned = x[:, :16].copy().view(np.complex64) * np.exp(1j * np.outer(np.arange(9), frequencies))
        return np.hstack([turned.view(np.float64), x[:, 16:]])

    weights = np.exp(rotated(q) @ rotated(k).T / size**0.5) * np.tri(9)
    np.testing.assert_allclose(np.vstack(results), weights @ v / weights.sum(1, keepdims=True), atol=1e-3)


def check_on_webgpu(folder):
    check_recurrence(folder, backends()["webgpu"])
    check_attention(folder, backends()["webgpu"])


def test_states_are_separate_and_can_be_saved_and_reset(tmp_path):
    check_recurrence(tmp_path, CPU)


def test_attention_with_partial_rotation(tmp_path):
    check_attention(tmp_path, CPU)


def test_replayed_runs_keep_their_state_too(tmp_path):
    on_software_gpu(check_on_webgpu, tmp_path)


def ask_for_too_much_memory(folder):
    graph = new_graph(folder, backends()["webgpu"])
    x = graph.input("x", np.float32, ["rows", 1])
    graph.output("y", graph.op("ReduceSum", graph.op("MatMul", x, graph.op("Transpose", x))))
    session = graph.session(Workload.CLIPS)
    with pytest.raises(BackendError, match="memory ran out"):
        session.run({"x": np.ones((2**15, 1), np.float32)})
    assert session.run({"x": np.ones((2, 1), np.float32)})[0].item() == 4


def test_a_gpu_whose_memory_runs_out_says_so_and_goes_on(tmp_path):
    on_software_gpu(ask_for_too_much_memory, tmp_path)


def test_invalid_numbers_are_blamed_on_a_device_only_twice_running(tmp_path):
    graph = new_graph(tmp_path, replace(CPU, id="gpu"))
    graph.output("root", graph.op("Sqrt", graph.input("x", np.float32, [1])))
    session, good, bad = graph.session(Workload.TINY), *({"x": np.float32([x])} for x in (4, -4))
    for _ in range(2):
        assert session.run(good) == [2]
        with pytest.raises(InferenceError, match="invalid numbers on gpu"):
            session.run(bad)
    with pytest.raises(BackendError, match="invalid numbers"):
        session.run(bad)
