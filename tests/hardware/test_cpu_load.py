from types import SimpleNamespace

import pytest

from voicedesk.hardware import cpu_load


@pytest.fixture
def passing(monkeypatch):
    """Lets seconds pass on four cores, of which this process may use the first two."""
    clock = SimpleNamespace(now_s=0.0, own_s=0.0)
    cores = [SimpleNamespace(user=0.0) for _ in range(4)]

    def passing(seconds, own, others):
        clock.now_s += seconds
        clock.own_s += 2 * seconds * own
        for core, share in zip(cores, [own + others] * 2 + [1] * 2, strict=True):
            core.user += seconds * share

    time = SimpleNamespace(monotonic=lambda: clock.now_s, process_time=lambda: clock.own_s)
    monkeypatch.setattr(cpu_load, "time", time)
    monkeypatch.setattr(cpu_load, "os", SimpleNamespace(sched_getaffinity=lambda pid: {0, 1}))
    monkeypatch.setattr(cpu_load.psutil, "cpu_times", lambda percpu: cores)
    return passing


@pytest.mark.parametrize(
    ("steps", "peak"),
    [
        ([(5, 1, 0)], 0),
        ([(5, 0.5, 0.5)], 0.5),
        ([(60, 1, 0), (2, 0.4, 0.6), (60, 1, 0)], 0.6),
        ([(0.95, 1, 0), (0.05, 0, 1), (5, 1, 0)], 0.05),
    ],
    ids=["only our own work", "shared", "a burst in one step", "a blip"],
)
def test_the_peak_is_other_programs_share_of_our_cores(passing, steps, peak):
    meter = cpu_load.LoadMeter()
    for step in steps:
        passing(*step)
        meter.mark()
    assert meter.peak() == pytest.approx(peak)
