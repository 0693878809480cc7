"""Our graphs on WebGPU against the CPU."""

import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil

from tests.reference.cases import write_decoder, write_parakeet
from tests.support.software_gpu import on_software_gpu
from voicedesk.cancel import CancelToken
from voicedesk.engines import decoder, parakeet
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.ort.session import nodes_left_to_cpu
from voicedesk.runtime.weights import Weights, WeightWriter


def installed(engine, source, options):
    (target := source / "installed").mkdir()
    engine.build(source, target, options, lambda done: None)
    return target


def difference(result, expected):
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


def chat_logits(model):
    """A prompt, captured and replayed steps, a rewind, and steps again."""
    tokens = list(range(10, 40))
    runs = [tokens[:end] for end in (9, 10, 11, 12, 20)] + [[*tokens[:10], 7], [*tokens[:10], 7, 8]]
    return np.stack([model.read(run, CancelToken()) for run in runs])


def encoded(model):
    features = np.random.default_rng(0).standard_normal((90, 128), np.float32)
    return np.concatenate([model.encoder.encode(features[:frames], CancelToken()) for frames in (90, 41)])


def compare_on_webgpu(folder):
    webgpu = backends()["webgpu"]
    asr = installed(parakeet, write_parakeet(folder / "asr"), {"bits": 8})
    recognizer = Parakeet(asr, webgpu)
    assert recognizer.encoder.session.nodes_elsewhere == []
    recognizer.encoder.compile_kernels()
    for family, bits in (("qwen3", 4), ("llama-tied", 8)):
        chat = installed(decoder, write_decoder(folder / family, family), {"bits": bits, "block": 32})
        llm = Decoder(chat, 64, webgpu)
        assert llm.transformer.session.nodes_elsewhere == []
        llm.compile_kernels()
        with ThreadPoolExecutor() as pool:  # unguarded, two threads in WebGPU kill the process
            logits, frames = pool.submit(chat_logits, llm), pool.submit(encoded, recognizer)
        assert difference(logits.result(), chat_logits(Decoder(chat, 64))) < 0.05
        assert difference(frames.result(), encoded(Parakeet(asr))) < 0.05


def test_webgpu_agrees_with_the_cpu_and_leaves_it_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)


def leave_a_node_to_the_cpu(folder):
    with WeightWriter(folder):
        pass
    graph = Graph(Weights(folder), backends()["webgpu"])
    graph.output("y", graph.op("Relu", graph.op("Det", graph.input("x", np.float32, [2, 2, 2]))))
    session = graph.session(Workload.CLIPS)
    assert nodes_left_to_cpu() == 1
    del session
    gc.collect()
    assert nodes_left_to_cpu() == 0


def test_an_operation_that_webgpu_lacks_is_counted(tmp_path):
    on_software_gpu(leave_a_node_to_the_cpu, tmp_path)


def change_models(folder):
    """A software device's memory is the process's own."""

    def session(name):
        graph = Graph(Weights(folder), backends()["webgpu"])
        graph.output("y", graph.op("Gather", graph.weight(name), graph.input("row", np.int32, [1])))
        (made := graph.session(Workload.CLIPS)).run({"row": np.zeros(1, np.int32)})
        return made

    with WeightWriter(folder) as writer:
        writer.add("small", np.ones(4, np.float32))
        writer.add("large", large := np.ones(20_000_000, np.float32))
    staying, used = session("small"), []
    for _ in range(4):
        session("large")
        used.append(psutil.Process().memory_info().rss)
    assert used[-1] - used[0] < 1.5 * large.nbytes
    assert staying.run({"row": np.zeros(1, np.int32)}) == [1]


def test_a_dropped_models_weights_leave_the_device(tmp_path):
    on_software_gpu(change_models, tmp_path)


def test_the_form_for_backends_without_integer_products_computes_the_same(tmp_path):
    foreign = replace(CPU, integer_matmul=False)
    asr = installed(parakeet, write_parakeet(tmp_path / "asr"), {"bits": 8})
    assert 0 < difference(encoded(Parakeet(asr, foreign)), encoded(Parakeet(asr))) < 0.05
