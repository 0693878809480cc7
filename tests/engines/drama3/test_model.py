"""The language model against mlx-audio's, as tests/reference/drama3.py stored it."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from tests.reference.drama3 import EXPECTED, SPOKEN_CODES
from tests.support.drama3 import (
    TINY,
    TINY_RESIDUAL_CODES,
    random_tensor,
    resized,
    tensor_shapes,
    write_drama3,
)
from tests.support.drama3_runs import FLOAT, QUANTISED, converted
from tests.support.software_gpu import on_software_gpu
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.drama3 import backbone
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.model import Drama3
from voicedesk.engines.drama3.sampling import other_codes_sampler, sample_first_code
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights

STORED = dict(np.load(EXPECTED))
CANCEL = CancelToken()


def install(folder, options, *, coarse):
    return converted(write_drama3(folder, coarse=coarse), options)


def load(folder, backend=CPU):
    return Drama3(Config.read(folder), Weights(folder), backend, capacity=256)


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    """A float model whose experts are exact in 4 bits, so that their operator meets the float bound too."""
    return install(tmp_path_factory.mktemp("exact"), FLOAT, coarse=True)


@pytest.fixture(scope="module")
def model(exact):
    return load(exact)


def with_frames(model, codes):
    frames = np.hstack([codes[:, :1] + model.config.first_audio_token, codes])
    return np.vstack([STORED["prompt"], frames]).astype(np.int32)


def logits(model, *, stepwise, codes=SPOKEN_CODES):
    rows = with_frames(model, codes)
    model.reset()
    first_step = len(rows) - len(codes) - 1 if stepwise else len(rows) - 1
    scores = [*model.read(rows[: first_step + 1], CANCEL)]
    scores += [model.score(rows[start : start + 2], CANCEL) for start in range(first_step, len(rows) - 1)]
    return [np.concatenate(each)[-len(codes) :] for each in zip(*scores, strict=True)]


def expected(case):
    return STORED[f"{case}.first"], STORED[f"{case}.others"][..., :TINY_RESIDUAL_CODES]


def largest_error(results, references):
    return max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(results, references, strict=True))


def typical_error(results, references):
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(results, references, strict=True))


def spoken(model, seed, frames=6):
    model.reset()
    deque(model.read(STORED["prompt"], CANCEL))
    generated = model.frames(STORED["prompt"], np.random.default_rng(seed), CANCEL)
    return np.array([codes for _, codes in zip(range(frames), generated, strict=False)])


@pytest.mark.parametrize("stepwise", [True, False])
def test_float_logits_match(model, stepwise):
    assert largest_error(logits(model, stepwise=stepwise), expected("coarse")) < 1e-4


def test_the_graph_capture_form_matches(exact):
    model = load(exact, replace(CPU, graph_capture=True))
    assert list(model.networks.run_lengths) == [1, 4, 16]
    assert largest_error(logits(model, stepwise=True), expected("coarse")) < 1e-4


@pytest.mark.parametrize(("case", "bound"), [("coarse", 0.1), ("fine", 0.15)])
def test_quantised_logits_stay_close(tmp_path, case, bound):
    model = load(install(tmp_path, QUANTISED, coarse=case == "coarse"))
    assert typical_error(logits(model, stepwise=True), expected(case)) < bound


def error_beside_outliers(folder, backend):
    """One channel in 64 of the tower's feed-forward layers is huge, and the down projection ignores it."""
    shapes, changes = tensor_shapes(TINY), {}
    for name in (name for name in shapes if name.endswith("feed_forward.w3.weight")):
        up, down = (
            random_tensor(each, shapes[each]).astype(np.float32) for each in (name, name.replace("w3", "w2"))
        )
        up[::64], down[:, ::64] = up[::64] * 1e5, 0
        changes |= {name: up, name.replace("w3", "w2"): down}
    exact, rounded = (
        converted(write_drama3(folder / str(each["bits"]), changes=changes), each)
        for each in (FLOAT, QUANTISED)
    )
    return typical_error(logits(load(rounded, backend), stepwise=True), logits(load(exact), stepwise=True))


def test_an_outlier_in_the_tower_costs_no_precision(tmp_path):
    assert error_beside_outliers(tmp_path, CPU) < 0.1


def test_each_code_is_drawn_from_the_logits_that_follow_those_before_it(model, exact):
    frames = spoken(model, seed=3)
    first, others = logits(model, stepwise=False, codes=frames)
    random = np.random.default_rng(3)
    recent = deque(STORED["prompt"][model.config.is_audio(STORED["prompt"][:, 0]), 1], 16)
    sampler = other_codes_sampler(Weights(exact))
    assert len(frames) == 6
    for codes, first_logits, other_logits in zip(frames, first, others, strict=True):
        draws = random.random(11, np.float32)
        recent.append(sample_first_code(first_logits, recent, draws))
        assert codes.tolist() == [recent[-1], *map(sampler.pick, other_logits, draws[2:])]


def test_restoring_brings_back_the_state_after_the_prompt(model):
    rows, start = with_frames(model, SPOKEN_CODES), len(STORED["prompt"]) - 1
    model.reset()
    deque(model.read(rows[: start + 1], CANCEL))
    saved = model.save()
    deque(model.read(rows[:30], CANCEL))
    model.restore(saved)
    assert largest_error(model.score(rows[start:], CANCEL), expected("coarse")) < 1e-4


def test_a_full_context_stops_the_voice(model):
    model.reset()
    with pytest.raises(VoiceError, match="ran on"):
        deque(model.read(np.zeros((model.capacity + 2, 11), np.int32), CANCEL))


def frequencies(probabilities, recent):
    random, scores = np.random.default_rng(0), np.log(probabilities, dtype=np.float32)
    codes = [sample_first_code(scores, recent, random.random(2)) for _ in range(2000)]
    return np.bincount(codes, minlength=len(probabilities)) / len(codes)


def test_a_recent_code_is_drawn_once_more_but_the_end_never_is():
    np.testing.assert_allclose(frequencies([0.5, 0.25, 0.25], []), [0.5, 0.25, 0.25], atol=0.03)
    np.testing.assert_allclose(frequencies([0.5, 0.25, 0.25], [0, 2]), [0.25, 0.375, 0.375], atol=0.03)


def test_the_first_code_is_not_limited_to_the_likeliest_thirty():
    assert np.count_nonzero(frequencies(np.linspace(1.01, 1, 100), [])) == 90


def compare_on_webgpu(folder):
    """One layer of each kind, and short runs, since a software device is slow."""
    backbone._FIXED_RUNS = (1, 4)
    short = resized(
        TINY,
        text={"layer_types": TINY["text_config"]["layer_types"][2:]},
        tower={"shared_enrichment_layers": 1, "num_codebooks": 3},
    )
    installed = converted(write_drama3(folder, short))
    model, rows = load(installed, backends()["webgpu"]), STORED["prompt"][-6:, :4]
    for session in (*model.networks.backbone.sessions.values(), model.networks.tower.session):
        assert session.nodes_elsewhere == []
    on_gpu, on_cpu = (
        [np.concatenate(each) for each in zip(*either.read(rows, CANCEL), strict=True)]
        for either in (model, load(installed))
    )
    assert typical_error(on_gpu, on_cpu) < 0.05  # its experts always round their inputs to 8 bits


def test_webgpu_agrees_and_leaves_the_cpu_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
