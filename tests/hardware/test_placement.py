"""Placement from recorded facts alone."""

from dataclasses import replace

import pytest

from tests.support.machines import GB, card, pretend
from tests.support.toy_engine import TOY
from tests.support.toy_executor import TOY_BACKEND
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import assign_backends
from voicedesk.hardware.results import Trial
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
