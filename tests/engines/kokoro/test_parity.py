"""The rebuilt graphs against the published one."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from voicedesk.cancel import CancelToken
from voicedesk.engines import kokoro as engine
from voicedesk.engines.kokoro.model import Kokoro
from voicedesk.engines.kokoro.spectra import synthesise
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.ort.session import OrtSession

KOKORO = find_model("kokoro")
SYMBOLS, SPEAKER, RATE = "ɡˈʊd mˈɔɹnɪŋ.", "af_heart", 1.25


def difference(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def loudness(audio):
    return audio.reshape(-1, 600).std(axis=1)


@pytest.fixture(scope="module")
def exact(published, tmp_path_factory):
    """The model in float, and its plan for the symbols."""
    folder = tmp_path_factory.mktemp("float")
    engine.build(published, folder, {"bits": 32, "speakers": [SPEAKER]}, print)
    model = Kokoro(folder)
    return model, model.plan(SYMBOLS, SPEAKER, RATE, CancelToken())


@pytest.fixture(scope="module")
def expected(published, exact):
    """The published graph's sound, and the source that it made it from."""
    model = onnx.load(published / "model.onnx")
    model.graph.output.add().name = "/decoder/decoder/generator/Concat_3_output_0"
    styles = np.fromfile(published / f"{SPEAKER}.bin", np.float32).reshape(-1, 1, 256)
    audio, source = OrtSession(model.SerializeToString(), Workload.STEPS).run(
        {
            "input_ids": np.array([[0, *map(exact[0].vocabulary.get, SYMBOLS), 0]]),
            "style": styles[len(SYMBOLS) - 1],
            "speed": np.array([RATE], np.float32),
        }
    )
    return audio.ravel(), np.ascontiguousarray(source.transpose(0, 2, 1))


def test_in_float_and_from_the_same_source_it_gives_the_published_samples(exact, expected):
    (model, plan), (audio, source) = exact, expected
    same_source = replace(plan, inputs=plan.inputs | {"source": source})
    assert difference(synthesise(model.spectrum(same_source, CancelToken())), audio) < 1e-3


def test_in_8_bits_and_with_its_own_source_it_is_as_loud_at_each_moment(store, exact, expected):
    audio = synthesise(Kokoro(store.folder(KOKORO)).spectrum(exact[1], CancelToken()))
    assert difference(loudness(audio), loudness(expected[0])) < 0.15


def test_the_graph_for_other_backends_would_pass_its_trial(store):
    reference, other = (
        engine.trial_workload(store.folder(KOKORO), KOKORO.options, backend)()
        for backend in (CPU, replace(CPU, integer_matmul=False))
    )
    assert 0 < difference(other, reference) < 0.15
