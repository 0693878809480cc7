"""Against transformers, on random weights. tests/reference/vibevoice_expected.py made its side."""

import numpy as np
import pytest

from tests.reference.cases import typical_error, worst_error
from tests.reference.vibevoice_cases import CASES, NOISE, Case, expected
from tests.support.software_gpu import on_software_gpu
from tests.support.vibevoice import END, FRAME, START, TINY, tensors, write_checkpoint
from tests.support.vibevoice_runs import OPTIONS, begin, converted, forced, unforced
from voicedesk.cancel import CancelToken
from voicedesk.engines import vibevoice
from voicedesk.engines.vibevoice import language_model
from voicedesk.engines.vibevoice.codec import connector
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.engines.vibevoice.prompt import Control
from voicedesk.engines.vibevoice.solver import schedule
from voicedesk.engines.vibevoice.synthesis import VibeVoiceStream
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.ort.session import Workload
from voicedesk.runtime.weights import Weights

DIALOGUE = CASES["dialogue"]


def model_for(case, folder, backend=CPU):
    return VibeVoice(folder, OPTIONS | {"steps": case.steps, "context": 512}, backend)


@pytest.mark.parametrize("name", ["dialogue", "no voice"])
def test_floats_match(exact, name):
    results = forced(model_for(CASES[name], exact), CASES[name])
    for part in ("audio", "hidden"):
        assert worst_error(results[part], expected(name, part)) < 1e-4
    for ours, theirs in zip(results["logits"].T, expected(name, "logits").T, strict=True):
        assert worst_error(ours, theirs) < 1e-4


def test_without_forced_tokens_it_stops_at_the_same_frame(exact):
    case = CASES[name := "to its own end"]
    assert worst_error(unforced(model_for(case, exact), case), expected(name, "audio")) < 1e-4


def test_samples_are_clipped_for_the_speaker_but_not_for_the_model(tmp_path):
    """The decoder's gain is raised and the semantic encoder's lowered to match, so nothing else changes."""
    weights, case, gain = tensors(), CASES["no voice"], 64
    for part in ("weight", "bias"):
        weights[f"model.acoustic_tokenizer.decoder.head.conv.conv.{part}"] *= gain
    weights["model.semantic_tokenizer.encoder.downsample_layers.0.0.conv.conv.weight"] /= gain
    folder = converted(write_checkpoint(tmp_path / "source", weights), tmp_path / "loud", bits=32, block=0)
    model = model_for(case, folder)
    assert worst_error(forced(model, case)["audio"], gain * expected("no voice", "audio")) < 1e-4
    chunks = VibeVoiceStream(model, [], 1.0, CancelToken()).speak("Go.")
    assert np.abs(next(chunk.samples for chunk in chunks if len(chunk.samples))).max() == 1


def test_a_connectors_epsilon_shows_on_a_faint_input(tmp_path):
    name, faint = "model.acoustic_connector", NOISE[:1] / 1000
    weights = tensors()
    weights[f"{name}.fc1.bias"][:] = 0
    folder = converted(write_checkpoint(tmp_path / "source", weights), tmp_path / "float", bits=32, block=0)
    graph = Graph(Weights(folder))
    graph.output("y", connector(graph, graph.input("x", np.float32, list(faint.shape)), "acoustic"))
    fc1, norm, fc2, bias = (
        weights[f"{name}.{part}"].astype(float)
        for part in ("fc1.weight", "norm.weight", "fc2.weight", "fc2.bias")
    )
    inner = faint @ fc1.T
    wanted = (inner / np.sqrt(np.mean(inner**2) + 1e-6) * norm) @ fc2.T + bias
    assert worst_error(graph.session(Workload.TINY).run({"x": faint})[0], wanted) < 1e-4


def test_eight_bits_stay_within_five_percent(installed):
    for part, result in forced(model_for(DIALOGUE, installed), DIALOGUE).items():
        assert 1e-4 < typical_error(result, expected("dialogue", part)) < 0.05


def test_nothing_is_left_of_earlier_generations(exact, monkeypatch):
    monkeypatch.setattr(language_model, "ROWS_PER_RUN", 50)
    model = model_for(DIALOGUE, exact)
    forced(model, CASES["no voice"])
    for _ in ("read", "cached"):
        assert worst_error(forced(model, DIALOGUE)["audio"], expected("dialogue", "audio")) < 1e-4


def test_rewinding_returns_to_a_frame(exact):
    generation = begin(model_for(DIALOGUE, exact), DIALOGUE)
    for noise in NOISE[:4]:
        generation.advance(Control.FRAME, generation.predict()[0], noise)
    generation.rewind(2 * 3200)
    assert worst_error(generation.predict()[0][0], expected("dialogue", "hidden")[2]) < 1e-4


@pytest.mark.parametrize(("steps", "end"), [(5, -0.104757), (10, -0.027883), (20, -0.015208)])
def test_the_solver_ends_where_the_makers_scheduler_does(steps, end):
    latent, estimate = 1.0, 0.0
    for step in schedule(steps, 1000):
        latent, estimate = step.update @ [latent, estimate, 0.5 * latent + step.time / 1000]
    assert latent == pytest.approx(end, abs=2e-6)


def test_the_trial_workload_repeats_and_tells_rounding_from_a_fault(exact, installed, tmp_path):
    def trial_workload(folder):
        (folder / "speakers.npz").write_bytes(speakers)
        return vibevoice.trial_workload(folder, OPTIONS, CPU)

    speakers = (installed / "speakers.npz").read_bytes()
    run = trial_workload(exact)
    assert np.array_equal(result := run(), run())
    assert typical_error(trial_workload(installed)(), result) < 0.05
    broken = {"model.acoustic_tokenizer.decoder.head.conv.conv.weight": np.ones((1, 8, 7), np.float32)}
    faulty = converted(write_checkpoint(tmp_path / "source", broken), tmp_path / "faulty")
    assert typical_error(trial_workload(faulty)(), result) > 0.3


def compare_on_webgpu(folder):
    # The software device is slow, and its attention is wrong for runs of 32 rows or more.
    language_model.ROWS_PER_RUN = 30
    short = {"encoder_depths": "1-1-1", "encoder_ratios": [8, 5], "encoder_n_filters": 16}
    config = TINY | {
        "acoustic_tokenizer_config": TINY["acoustic_tokenizer_config"]
        | short
        | {"decoder_ratios": [8, 5], "decoder_n_filters": 16},
        "semantic_tokenizer_config": TINY["semantic_tokenizer_config"] | short,
    }
    installed = converted(write_checkpoint(folder / "source", config=config), folder / "installed")
    case = Case((500,), ((0, "Hello."),), steps=2, forced=(FRAME, FRAME, END, START, FRAME))
    model = model_for(case, installed, backends()["webgpu"])
    assert model.frames.nodes_elsewhere == model.language.session.nodes_elsewhere == []
    on_cpu = forced(model_for(case, installed), case)
    for part, result in forced(model, case).items():
        assert typical_error(result, on_cpu[part]) < 0.05, part


def test_webgpu_agrees_with_the_cpu_and_leaves_it_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
