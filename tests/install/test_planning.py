"""What the real catalogue comes to on machines of many kinds."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machines import GB, GPU, card, pretend
from voicedesk.hardware.estimate import RESERVED_GPU_BYTES, Machine, memory_bytes
from voicedesk.hardware.placement import assign_backends
from voicedesk.hardware.results import CheckResult
from voicedesk.install.offers import offers
from voicedesk.install.profiles import Choice, plan_for, preferences
from voicedesk.models.catalogue import MODELS, PROFILES
from voicedesk.runtime.gpu import Gpu

STUDIO = Choice("studio")


@pytest.fixture
def machine(store, monkeypatch):
    return partial(pretend, store, monkeypatch)


def placements(plan):
    return ", ".join(f"{model.id} {backend}" for model, backend in plan.device_map.backends.items())


@pytest.mark.parametrize(
    ("gpu", "cpu_gb_per_s", "expected"),
    [
        (card(48), 30, "parakeet gpu, llama-omni gpu, drama3 gpu"),
        (card(24), 60, "parakeet gpu, llama-omni cpu, drama3 gpu"),
        (card(24), 25, "parakeet gpu, llama-omni gpu, vibevoice gpu"),
        (card(12), 60, "parakeet gpu, llama-omni cpu, vibevoice gpu"),
        (card(12), 30, "parakeet gpu, qwen3-4b gpu, vibevoice gpu"),
        (None, 30, "parakeet cpu, llama-omni cpu, kokoro cpu"),
        ("unknown", 30, "parakeet cpu, llama-omni cpu, kokoro cpu"),
    ],
)
def test_what_a_card_gets_of_the_studio_profile(store, machine, gpu, cpu_gb_per_s, expected):
    assert placements(plan_for(STUDIO, store, machine(32, cpu_gb_per_s, gpu))) == expected


def test_naming_the_largest_voice_keeps_it_on_a_24_gb_card(store, machine):
    plan = plan_for(Choice("studio", tts="drama3"), store, machine(32, 27, card(24)))
    assert placements(plan) == "parakeet gpu, smollm3-3b cpu, drama3 gpu"


def test_a_move_and_a_step_down_give_their_reasons(store, machine):
    plan = plan_for(STUDIO, store, machine(32, 60, card(24)))
    assert "of GPU memory, and the GPU has 25.8 GB" in plan.device_map.explain_move(MODELS["llama-omni"])
    assert plan.steps == ()
    [step] = plan_for(STUDIO, store, machine(64, 25, card(24))).steps
    assert str(step).startswith("Stepping down from Fish Audio Drama 3 to VibeVoice")
    assert "the GPU has 25.8 GB. On cpu, Fish Audio Drama 3 would reach about 0." in step.reason


@pytest.mark.parametrize(
    ("cpu_gb_per_s", "id", "backend", "speed", "voice"),
    [(60, "drama3", GPU.id, 0.9, "vibevoice"), (30, "llama-omni", "cpu", 3.5, "drama3")],
)
def test_measured_speed_overrules_the_forecast(store, machine, cpu_gb_per_s, id, backend, speed, voice):
    measurements = machine(32, cpu_gb_per_s, card(24)).measurements
    measurements.add_findings(MODELS[id], backend, {MODELS[id].role: CheckResult(speed=speed)})
    assert plan_for(STUDIO, store, Machine(measurements)).models["tts"].id == voice


def test_shared_memory_is_not_counted_twice(store, machine):
    def voice(shared):
        return plan_for(STUDIO, store, machine(27, 200, Gpu("", 27 * GB, shared))).models["tts"].id

    assert (voice(shared=False), voice(shared=True)) == ("drama3", "vibevoice")


def test_restrictive_terms_are_offered_but_never_recommended(store, machine):
    *_, best, studio = offers(store, machine(128, 400, card(48)))
    assert studio.wait_s < 1
    assert (best.recommended, studio.recommended) == (True, False)


@settings(max_examples=100)
@given(
    profile=st.sampled_from(list(PROFILES)),
    memory_gb=st.integers(2, 70),
    cpu_gb_per_s=st.integers(3, 150),
    gpu=st.none() | st.just("unknown") | st.builds(Gpu, st.just(""), st.integers(GB, 40 * GB), st.booleans()),
)
def test_any_machine_gets_a_plan_that_holds_and_is_explained(
    store, machine, profile, memory_gb, cpu_gb_per_s, gpu
):
    here, lists = machine(memory_gb, cpu_gb_per_s, gpu), preferences(Choice(profile))
    plan = plan_for(Choice(profile), store, here)
    device_map, smallest = (
        plan.device_map,
        assign_backends({role: models[-1] for role, models in lists.items()}, here),
    )
    assert (device_map.excess_bytes, bool(device_map.lags)) <= (smallest.excess_bytes, bool(smallest.lags))
    assert len(plan.steps) == sum(lists[role].index(model) for role, model in plan.models.items())
    assert all(step.reason for step in plan.steps)
    assert bool(plan.why_compact) == (plan.models["llm"].form == "compact")
    on_gpu = [model for model, backend in device_map.backends.items() if backend == GPU.id]
    if on_gpu and not device_map.excess_bytes:
        assert RESERVED_GPU_BYTES + memory_bytes(on_gpu) <= gpu.memory_bytes
    for model in filter(device_map.is_offloaded, device_map.backends):
        assert RESERVED_GPU_BYTES + memory_bytes([model, *on_gpu]) > gpu.memory_bytes


@pytest.mark.parametrize(("memory_gb", "expected"), [(32, "light"), (2.4, "tiny")])
def test_on_a_slow_machine_the_default_is_preselected_if_it_fits(store, machine, memory_gb, expected):
    offered = offers(store, machine(memory_gb, 2))
    assert [each.profile.id for each in offered if each.preselected or each.recommended] == [expected]
