"""What the real catalogue recommends to a new user, and offers to an existing one."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machines import pretend
from voicedesk.config.settings import Settings
from voicedesk.install.offers import better_offer, may_offer_better, offers
from voicedesk.install.profiles import Choice, chosen, missing, plan_for, preferences
from voicedesk.models.catalogue import MODELS, ROLES
from voicedesk.models.manifest import write_manifest

LIGHT = ("parakeet", "smollm2-360m", "piper-ljspeech")


@pytest.fixture
def machine(store, monkeypatch):
    return partial(pretend, store, monkeypatch)


def put_in(store, *ids):
    for model in map(MODELS.get, ids):
        store.folder(model).mkdir(parents=True)
        write_manifest(model, store.folder(model))


def recommended(store, machine):
    return next((offer for offer in offers(store, machine) if offer.recommended), None)


def test_each_faster_machine_gets_better_answers_before_a_better_voice(store, machine):
    ladder = [form for model in preferences(Choice())["llm"] for form in model.forms]
    rungs, voices = [], []
    for gb_per_s in range(6, 70, 2):
        offer = recommended(store, machine(32, gb_per_s))
        _, chat, voice = offer.models
        assert round(offer.wait_s, 1) <= 1
        rungs.append([(each.id, each.form) for each in ladder].index((chat.id, chat.form)))
        voices.append(voice.id)
    assert rungs == sorted(rungs, reverse=True)
    assert (rungs[0], rungs[-1], voices[-1]) == (len(ladder) - 1, 0, "kokoro")
    assert "piper-ljspeech" in voices[rungs.index(rungs[0] - 1) :]
    assert any(ladder[rung].form == "compact" for rung in rungs)


@settings(max_examples=25)
@given(memory_gb=st.integers(4, 32), gb_per_s=st.integers(10, 100), prompt_share=st.floats(0.2, 1))
def test_commands_without_a_profile_get_what_first_run_recommends(
    store, machine, memory_gb, gb_per_s, prompt_share
):
    here = machine(memory_gb, gb_per_s, prompt_gb_per_s=gb_per_s * prompt_share)
    assert tuple(missing(Choice(), ROLES, store)) == recommended(store, here).models


def test_a_machine_that_multiplies_slowly_gets_a_smaller_model(store, machine):
    quick, slow = (recommended(store, machine(32, 24, prompt_gb_per_s=rate)).models[1] for rate in (16, 6))
    assert slow.download_bytes < quick.download_bytes


def test_a_machine_that_is_not_yet_timed_is_expected_to_run_the_light_models(store):
    assert tuple(model.id for model in missing(Choice(), ROLES, store)) == LIGHT


@pytest.mark.parametrize(
    ("saved", "installed", "gb_per_s", "expected"),
    [
        (Settings(), LIGHT, 100, ("auto", "qwen3-4b", "kokoro")),
        (Settings(profile="light"), LIGHT, 100, ("auto", "qwen3-4b", "kokoro")),
        (Settings(profile="light", llm="smollm2-360m"), LIGHT, 100, ("auto", "kokoro")),
        (Settings(profile="standard"), ("parakeet", "qwen3-4b", "moss-nano"), 100, ("standard", "kokoro")),
        (Settings(profile="standard"), ("parakeet", "qwen3-4b", "kokoro"), 100, None),
        (Settings(profile="studio"), ("parakeet", "qwen3-4b", "moss-nano"), 100, None),
        (Settings(profile="tiny"), ("whisper-tiny", "smollm2-135m", "piper-ljspeech"), 4, None),
        (Settings(), LIGHT, 4, None),
    ],
)
def test_an_install_keeps_its_models_and_is_offered_only_a_gain(
    store, machine, saved, installed, gb_per_s, expected
):
    put_in(store, *installed)
    here, choice = machine(32, gb_per_s), chosen(Choice(), saved)
    in_use = plan_for(choice, store, here).models
    assert tuple(model.id for model in in_use.values()) == installed
    assert may_offer_better(choice, saved)
    offer = better_offer(choice, in_use, store, here)
    assert (offer and (offer.profile.id, *(model.id for model in offer.models))) == expected


def test_an_installed_model_is_kept_although_its_replies_start_late(store, machine):
    put_in(store, "parakeet", "smollm3-3b", "piper-ljspeech")
    plan = plan_for(Choice(), store, machine(32, 10))
    assert (plan.models["llm"].id, plan.device_map.wait_s > 1.3) == ("smollm3-3b", True)


@pytest.mark.parametrize(
    ("options", "saved"),
    [
        (Choice(), Settings(better_models_offered=True)),
        (Choice(), Settings(profile="light", keep_models=False)),
        (Choice("light"), Settings()),
    ],
)
def test_whoever_has_declined_or_has_just_chosen_is_not_asked(options, saved):
    assert not may_offer_better(chosen(options, saved), saved)
