"""Against the makers' PyTorch models and their runtime, on the same random weights."""

from itertools import islice

import numpy as np
import pytest

from tests.reference.moss import CODEC_FRAMES, EXPECTED, SEED, TOKENS
from tests.support.moss import OPTIONS, install, write_published
from tests.support.software_gpu import on_software_gpu
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import moss
from voicedesk.engines.moss.layout import Layout
from voicedesk.engines.moss.model import Moss
from voicedesk.engines.moss.probes import frame_logits, sound
from voicedesk.engines.moss.rebuilt import sample_code
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.ort.providers import backends

expected = dict(np.load(EXPECTED))
FRAMES = expected["frames"].astype(np.int32)


def difference(result, wanted):
    assert result.shape == wanted.shape
    return np.abs(result - wanted).max() / np.abs(wanted).max()


def hidden_states(model, speaker="Ava", cancel=None):
    layout, cancel = model.layout, cancel or CancelToken()
    with model.stream() as stream:
        first = stream.backbone.begin(
            layout.voice_rows(layout.voices[speaker]), layout.request_rows(TOKENS), cancel
        )
        return np.stack(
            [first, *(stream.backbone.step(layout.speech_row(frame), cancel) for frame in FRAMES)]
        )


def speech(model, seed=SEED):
    return model.speak(model.layout.default_voice, TOKENS, np.random.default_rng(seed), CancelToken())


@pytest.fixture(params=["in_float", "as_published"])
def exact(request):
    return Moss(request.getfixturevalue(request.param))


def test_the_prompt_is_the_makers(installed):
    layout = Moss(installed).layout
    rows = np.vstack([layout.voice_rows(layout.voices["Ava"]), layout.request_rows(TOKENS)])
    assert np.array_equal(rows, expected["rows"])


def test_hidden_states_match_through_cached_steps(exact):
    assert difference(hidden_states(exact), expected["hidden"]) < 1e-4


def test_a_resumed_passage_goes_on_as_it_would_have(exact):
    voice, whole = exact.layout.default_voice, []
    wanted = np.concatenate([*exact.speak(voice, TOKENS, np.random.default_rng(SEED), CancelToken(), whole)])
    random, frames = np.random.default_rng(SEED), whole[:3]
    random.random(3 * (1 + exact.layout.codebooks))
    rest = np.concatenate([*exact.speak(voice, TOKENS, random, CancelToken(), frames)])
    assert np.array_equal(frames, whole)
    assert difference(rest, wanted[3 * exact.layout.frame_samples :]) < 1e-4


def test_a_frames_logits_match(in_float):
    _, logits = frame_logits(Moss(in_float).frames, expected["hidden"][0], FRAMES[0])
    assert difference(logits, expected["logits"]) < 1e-4


def test_eight_bits_stay_within_three_percent(installed):
    model = Moss(installed)
    assert 1e-4 < difference(hidden_states(model), expected["hidden"]) < 0.03
    _, logits = frame_logits(model.frames, expected["hidden"][0], FRAMES[0])
    assert 1e-4 < difference(logits, expected["logits"]) < 0.03


def test_the_same_draws_give_the_makers_frames_and_end(exact):
    assert 20 < len(FRAMES) < exact.layout.max_frames
    with exact.stream() as stream:
        random = np.random.default_rng(SEED)
        frames = list(exact.generate(stream, exact.layout.default_voice, TOKENS, random, CancelToken()))
    assert np.array_equal(frames, FRAMES)


@pytest.mark.parametrize("logits", [(5.0, 4.5), (-4.5, -5.0)])
def test_a_code_that_was_seen_is_penalised_whatever_its_sign(installed, logits):
    layout = Layout(installed)
    assert [sample_code(layout, np.float32(logits), np.array(seen), 0) for seen in ([0, 0], [1, 0])] == [0, 1]


def test_the_sound_matches_in_blocks_of_any_size_and_starts_afresh(exact):
    with exact.stream() as stream:
        for size in (1, 3, 8):
            stream.codec.reset()
            blocks = np.split(CODEC_FRAMES.astype(np.int32), range(size, len(CODEC_FRAMES), size))
            samples = np.concatenate([stream.codec.decode(block, CancelToken()) for block in blocks])
            assert difference(samples, expected["sound"]) < 1e-4


def test_speaking_decodes_every_frame_and_the_first_at_once(exact):
    with exact.stream() as stream:
        whole = sound(stream.codec, FRAMES)
    pieces = list(speech(exact))
    assert len(pieces[0]) == exact.layout.frame_samples
    assert difference(np.concatenate(pieces), whole) < 1e-4


def test_what_was_said_before_changes_nothing(installed):
    model = Moss(installed)
    first, other = hidden_states(model), hidden_states(model, "Bella")
    assert difference(other, first) > 0.05
    cancel = CancelToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        hidden_states(model, cancel=cancel)
    assert np.array_equal(hidden_states(model), first)
    assert np.array_equal(hidden_states(model), first)


def test_passages_that_overlap_leave_each_other_alone(exact):
    alone = [list(speech(exact, seed)) for seed in (SEED, SEED + 2)]
    together = list(zip(speech(exact, SEED), speech(exact, SEED + 2), strict=False))
    assert len(together) > 3
    for pieces, wanted in zip(together, zip(*alone, strict=False), strict=True):
        assert np.array_equal(np.concatenate(pieces), np.concatenate(wanted))


def compare_on_webgpu(folder):
    source, webgpu = write_published(folder / "source"), backends()["webgpu"]
    model = Moss(install(source, folder / "float", OPTIONS | {"bits": 32}), webgpu)
    assert (
        difference(
            np.concatenate(list(islice(speech(model), 20))),
            np.concatenate(list(islice(speech(Moss(model.folder)), 20))),
        )
        < 1e-3
    )
    model = Moss(install(source, folder / "rounded"), webgpu)
    with model.stream() as stream:
        for part in (stream.backbone, model.frames, stream.codec):
            assert part.session.nodes_elsewhere == []
    there, here = (moss.trial_workload(model.folder, OPTIONS, backend) for backend in (webgpu, CPU))
    assert np.linalg.norm(there() - here()) < 0.02 * np.linalg.norm(here())


def test_webgpu_agrees_with_the_cpu_and_leaves_it_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
