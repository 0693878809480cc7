"""A backend whose executor is not ONNX Runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.toy_executor import TOY_BACKEND, ToySession
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert.quantise import FLOAT
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights, WeightWriter

MATRIX = np.float32([[1, 2], [3, 4]])


def accumulator(folder, backend):
    """A session that adds MATRIX times its input to a recurrent total, and returns minus that total."""
    with WeightWriter(folder) as writer:
        writer.add_matrix("layer", MATRIX, FLOAT)
    graph = Graph(Weights(folder), backend)
    before = graph.recurrent((1, 2))
    total = graph.op("Add", before, linear(graph, graph.input("x", np.float32, [1, 2]), "layer"))
    graph.update_state(before, total)
    graph.output("y", graph.op("Neg", total))
    return graph.session(Workload.TINY)


@pytest.mark.parametrize("backend", [CPU, TOY_BACKEND], ids=lambda backend: backend.id)
def test_a_graph_with_weights_and_state_runs_alike_on_either_executor(tmp_path, backend):
    session = accumulator(tmp_path, backend)

    def step(state=None):
        return session.run({"x": np.float32([[1, 1]])}, state=state)[0].tolist()

    assert isinstance(session, ToySession) == (backend == TOY_BACKEND)
    assert step() == [[-3, -7]]
    snapshot = session.state.save()
    assert (step(), step(session.new_state())) == ([[-6, -14]], [[-3, -7]])
    session.state.restore(snapshot)
    assert step() == [[-6, -14]]
    session.state.reset()
    assert step() == [[-3, -7]]


def test_another_executor_runs_without_importing_onnx_runtime(tmp_path):
    script = """
import pathlib, sys
from tests.runtime.test_executor import TOY_BACKEND, accumulator
accumulator(pathlib.Path(sys.argv[1]), TOY_BACKEND)
sys.exit("onnxruntime" in sys.modules)
"""
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2]).returncode
        == 0
    )
