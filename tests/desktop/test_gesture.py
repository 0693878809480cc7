import pytest

from voicedesk.desktop.gesture import HoldOrTap


class Key:
    def __init__(self):
        self.calls = []
        self.gesture = HoldOrTap(lambda: self.calls.append("start"), lambda: self.calls.append("finish"))

    def move(self, *times_s):
        """Presses and releases the key alternately at the given times, and returns the calls so far."""
        for index, at_s in enumerate(times_s):
            self.gesture.key_changed(index % 2 == 0, at_s)
        return self.calls


@pytest.mark.parametrize(
    ("times_s", "calls"),
    [
        ((0, 2), "start finish"),
        ((0, 0.1), "start"),
        ((0, 0.1, 5), "start finish"),
        ((0, 0.1, 5, 7), "start finish"),
        ((0, 0.1, 5, 5.1, 9, 11), "start finish start finish"),
        ((0, 0.1, 0.11, 2), "start finish"),
        ((0, 0.1, 5, 5.5, 5.51, 6), "start finish"),
    ],
    ids=["hold", "tap", "two taps", "tap and hold", "taps, then hold", "early repeat", "last press repeats"],
)
def test_holding_talks_and_tapping_toggles(times_s, calls):
    assert Key().move(*times_s) == calls.split()


def test_auto_repeat_resumes_the_recording_after_every_release_but_the_last():
    key = Key()
    calls = key.move(0, *(step * 0.03 + gap for step in range(1, 100) for gap in (0, 0.001)), 3)
    assert calls == ["start", "finish"] * (len(calls) // 2) != []
    assert not key.gesture.is_latched


def test_late_repeats_are_not_taken_for_the_taps_that_start_and_finish():
    key = Key()
    assert key.move(0, 5, 5.12, 5.15, 5.27, 5.3, 5.31)[-1] == "start"
    assert key.move(5.31, 9)[-1] == "finish"


def test_after_a_recording_that_ended_by_itself_the_next_press_starts_one():
    key = Key()
    key.move(0, 0.1)
    key.gesture.recording_ended()
    assert key.move(5, 7) == ["start", "start", "finish"]


def test_a_tap_that_is_refused_before_the_key_is_up_does_not_cost_the_next_hold():
    key = Key()
    key.move(0)
    key.gesture.recording_ended()
    key.gesture.key_changed(False, 0.1)
    assert key.move(5)[-1] == "start"
