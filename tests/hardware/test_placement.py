"""Placement from recorded facts alone."""

from dataclasses import replace

import pytest

from tests.support.machines import GB, card, pretend
from tests.support.toy_engine import TOY
from tests.support.toy_executor import TOY_BACKEND
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import assign_backends
from voicedesk.hardware.results import Trial
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore
from voicedesk.runtime import backends

FAST, FASTER, WRONG = Trial(ms=4, cpu_ms=8), Trial(ms=2, cpu_ms=8), Trial("It is wrong.")


@pytest.mark.parametrize(
    ("wanted", "trials", "failed", "expected"),
    [
        ("auto", {"gpu": FASTER, "npu": FAST}, {}, ("gpu", "4.0 times as fast as the CPU")),
        ("auto", {"gpu": FASTER, "npu": FAST}, {"gpu": "Lost."}, ("npu", "2.0 times as fast as the CPU")),
        ("auto", {"gpu": FASTER}, {"gpu": "Lost."}, ("cpu", "Lost.")),
        ("auto", {"gpu": Trial(ms=8, cpu_ms=8)}, {"gpu": "Lost."}, ("cpu", "the fastest here")),
        ("auto", {"gpu": WRONG}, {}, ("cpu", "It is wrong.")),
        ("npu", {"gpu": FASTER, "npu": FAST}, {}, ("npu", "chosen by you")),
        ("npu", {"gpu": FASTER, "npu": WRONG}, {}, ("cpu", "It is wrong.")),
        ("gpu", {"gpu": FASTER}, {"gpu": "Lost."}, ("cpu", "Lost.")),
        ("cpu", {"gpu": FASTER}, {}, ("cpu", "chosen by you")),
    ],
)
def test_the_backend_and_its_reason(tmp_path, monkeypatch, wanted, trials, failed, expected):
    measurements = pretend(ModelStore(tmp_path), monkeypatch, 16, gpu=card(8)).measurements
    measurements.add_trial(None, "npu", Trial(ms=1))
    for backend, trial in trials.items():
        measurements.add_trial(TOY, backend, trial)
    device_map = assign_backends({"llm": TOY}, Machine(measurements, {"llm": wanted}, failed))
    assert (device_map.backends[TOY], device_map.reason(TOY)) == expected


@pytest.mark.parametrize("gpu", [None, card(2)])
def test_a_second_executor_on_the_processor_is_not_taken_for_an_accelerator(tmp_path, monkeypatch, gpu):
    monkeypatch.setattr(backends, "KNOWN", (*backends.KNOWN, TOY_BACKEND))
    measurements = pretend(ModelStore(tmp_path), monkeypatch, 16, gpu=gpu).measurements
    larger_than_the_gpu = replace(TOY, memory_bytes=5 * GB)
    measurements.add_trial(None, TOY_BACKEND.id, Trial(ms=1))
    measurements.add_trial(larger_than_the_gpu, TOY_BACKEND.id, FASTER)
    device_map = assign_backends({"llm": larger_than_the_gpu}, Machine(measurements))
    assert (device_map.backends[larger_than_the_gpu], device_map.excess_bytes) == (TOY_BACKEND.id, 0)
    assert not device_map.machine.gpu_is_unknown


STUDIO = {"asr": find_model("parakeet"), "llm": find_model("llama-omni"), "tts": find_model("drama3")}


def with_cuda(tmp_path, monkeypatch, memory_gb, card_gib):
    measurements = pretend(ModelStore(tmp_path), monkeypatch, memory_gb, gpu=card(card_gib)).measurements
    measurements.add_trial(None, "cuda", Trial(ms=1, gpu=card(card_gib)))
    return measurements


@pytest.mark.parametrize("wanted", ["auto", "cuda"])
def test_models_without_kernels_run_beside_those_on_cuda(tmp_path, monkeypatch, wanted):
    measurements, wishes = with_cuda(tmp_path, monkeypatch, 64, 80), dict.fromkeys(STUDIO, wanted)
    device_map = assign_backends(STUDIO, Machine(measurements, wishes))
    assert list(device_map.backends.values()) == ["gpu", "cuda", "cuda"]
    assert (device_map.beside(STUDIO["llm"]), device_map.spilled_bytes) == ("gpu", 0)
    device_map = assign_backends(STUDIO, Machine(measurements, wishes, {"gpu": "Lost."}))
    assert [*device_map.backends.values(), device_map.beside(STUDIO["llm"])] == ["cpu", "cuda", "cuda", "cpu"]


def test_experts_that_a_card_has_no_room_for_count_against_the_machines_memory(tmp_path, monkeypatch):
    device_map = assign_backends(STUDIO, Machine(with_cuda(tmp_path, monkeypatch, 32, 24)))
    assert (list(device_map.backends.values()), device_map.excess_bytes) == (["gpu", "cuda", "cuda"], 0)
    assert [bool(device_map.spare_bytes(model)) for model in STUDIO.values()] == [False, False, True]
    assert "in the machine's memory" in device_map.reason(STUDIO["tts"])
    voice = {"tts": STUDIO["tts"]}
    assert not assign_backends(voice, Machine(with_cuda(tmp_path, monkeypatch, 32, 8))).excess_bytes
    short = assign_backends(voice, Machine(with_cuda(tmp_path, monkeypatch, 16, 8)))
    assert "Drama 3 takes 16.7 GB of memory, and this machine has 16" in short.explain_excess()
