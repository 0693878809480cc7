from types import SimpleNamespace

import pytest

from voicedesk.models import progress
from voicedesk.models.progress import Meter, format_size


def test_a_meter_reports_its_ends_and_ten_steps_a_second(monkeypatch):
    clock_s = (step / 1000 for step in range(2000))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock_s)))
    seen = []
    meter = Meter(seen.append, "toy", "download", 1000)
    for done in [*range(1001), 1000]:
        meter.reach(done)
    assert len(seen) == 11
    assert (seen[0].done, seen[-1].done) == (0, 1000)


@pytest.mark.parametrize(
    ("size", "text"), [(4972, "5 kB"), (999_999, "1 MB"), (63_531_379, "64 MB"), (999_999_999, "1.0 GB")]
)
def test_sizes_are_decimal_and_rounded(size, text):
    assert format_size(size) == text


def test_the_rate_is_recent_and_ignores_what_was_here_at_the_start(monkeypatch):
    clock_s = iter(range(1000))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock_s)))
    seen = []
    meter = Meter(seen.append, "toy", "download", 10_000)
    for done in [*range(5000, 6000, 100), *range(6000, 6400, 10)]:
        meter.reach(done)
    assert seen[0].left_s is None
    assert (seen[1].per_s, seen[1].left_s) == (100, 49)
    assert (seen[-1].per_s, seen[-1].left_s) == (10, 361)
