import math
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("jeepney", reason="needs Linux")

from voicedesk.desktop.gesture import HoldOrTap
from voicedesk.desktop.wayland.key_repeat import RepeatFilter, RepeatTiming, repeat_timing

GNOME = RepeatTiming(0.5, 0.03)


def held(start_s, length_s, timing=GNOME, *, is_release_lost=True):
    """Returns GNOME's signals for one press, as pairs of a time and whether it is Activated."""
    count = max(0, math.ceil((length_s - timing.delay_s) / timing.interval_s))
    repeats = [(start_s + timing.delay_s + n * timing.interval_s, True) for n in range(count)]
    return [(start_s, True), *repeats, *([] if is_release_lost else [(start_s + length_s, False)])]


def recordings(signals, timing=GNOME):
    """Returns the times at which recording starts and finishes, in turn."""
    key, times_s, now_s = RepeatFilter(timing), [], 0
    gesture = HoldOrTap(lambda: times_s.append(now_s), lambda: times_s.append(now_s))
    for at_s, is_activated in [*signals, (math.inf, None)]:
        if (now_s := key.release_due_s) < at_s:
            gesture.key_changed(*key.released(now_s)[0])
        if is_activated is not None:
            now_s = at_s
            for change in (key.activated if is_activated else key.released)(now_s):
                gesture.key_changed(*change)
    return times_s


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0.6, 8), st.booleans(), st.booleans()), max_size=4))
def test_each_hold_or_pair_of_taps_is_one_recording_whichever_releases_are_lost(gestures):
    signals, expected = [], []
    for number, (length_s, is_hold, is_lost) in enumerate(gestures):
        start_s = 20 * number
        presses = [(start_s, length_s)] if is_hold else [(start_s, 0.1), (start_s + length_s, 0.1)]
        signals += [signal for press in presses for signal in held(*press, is_release_lost=is_lost)]
        expected += [start_s, start_s + length_s]
    assert recordings(signals) == pytest.approx(expected, abs=0.45)


def test_slow_repeats_do_not_cut_a_hold():
    slow = RepeatTiming(2, 1)
    assert recordings(held(0, 9.5, slow, is_release_lost=False), slow) == [0, 9.5]


def test_where_keys_do_not_repeat_a_hold_lasts_until_its_release():
    assert recordings([(0, True), (60, False)]) == [0, 60]


def test_gnomes_own_timing_is_read(tmp_path, monkeypatch):
    if not shutil.which("gsettings") or not shutil.which("glib-compile-schemas"):
        pytest.skip("needs GLib's gsettings")
    keys = '<key name="{}" type="u"><default>{}</default></key>'
    (tmp_path / "keyboard.gschema.xml").write_text(
        '<schemalist><schema id="org.gnome.desktop.peripherals.keyboard" path="/keyboard/">'
        f"{keys.format('delay', 1500)}{keys.format('repeat-interval', 200)}</schema></schemalist>"
    )
    subprocess.run(["glib-compile-schemas", tmp_path], check=True)
    monkeypatch.setenv("GSETTINGS_SCHEMA_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    assert repeat_timing() == RepeatTiming(1.5, 0.2)
