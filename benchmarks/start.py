"""Start to ready, the window's longest stall and the cost of a quiet room, in the real window with `light`.

The window starts twice, with its files in the page cache. The first time it listens hands-free to faint hiss,
with the devices' standby cut short. The second time, one question is asked the moment that it is ready, and
then again. Typed requests fill the transcript, and the question is asked once more. A stall is how late a
10 ms timer fires.
"""

import time

from benchmarks.material import installed, spoken_questions
from benchmarks.report import Table
from benchmarks.stopwatch import timed_window
from benchmarks.watched import STALLS_VARIABLE, STANDBY_VARIABLE
from tests.support.devices import wait_until
from voicedesk.gui.conversation.transcript import MAX_VISIBLE_TURNS

_QUESTION, _TYPED = "What is the capital of Australia?", "What time is it?"
_SETTLING_S, _IDLE_S = 10, 8  # the detector rests once the noise has been steady for a while


def measure() -> Table:
    for model_id in ("parakeet", "smollm2-360m", "piper-ljspeech", "minilm"):
        installed(model_id)
    return [("", "measured"), *_at_rest(), *_in_use()]


def _in_use() -> Table:
    (clip,) = spoken_questions([_QUESTION])
    with timed_window(**{STALLS_VARIABLE: "1"}) as watch:
        loaded = len(watch.events)
        first = watch.ask(clip)
        watch.start_afresh()
        second = watch.ask(clip)
        for _ in range(MAX_VISIBLE_TURNS):
            watch.type(_TYPED)
        wait_until(lambda: len(_all("ended", watch.events)) == 2 + MAX_VISIBLE_TURNS, 30)
        watch.ask(clip)
    return [
        ("the wait for a question asked at once; again", f"{first.wait_ms:.0f} ms; {second.wait_ms:.0f} ms"),
        (f"longest stall in {len(_all('ended', watch.events))} turns", _longest_stall(watch.events[loaded:])),
        ("the same while the models load", _longest_stall(watch.events[:loaded])),
    ]


def _at_rest() -> Table:
    with timed_window("--hands-free", **{STANDBY_VARIABLE: "5"}) as watch:
        watch.wait_for("awake")
        with watch.in_noise(0.001):
            time.sleep(_SETTLING_S)
            share = watch.processor_share(_IDLE_S)
    return [
        ("start to window; **to ready**", f"{watch.shown_s:.1f} s; **{watch.ready_s:.1f} s**"),
        ("hands-free in a quiet room", f"{share:.1f} % of a core"),
    ]


def _all(kind: str, events: list[dict]) -> list[dict]:
    return [event for event in events if event["kind"] == kind]


def _longest_stall(events: list[dict]) -> str:
    stalls_ms = [event["ms"] for event in _all("stall", events)]
    return f"{max(stalls_ms):.0f} ms" if stalls_ms else "under 10 ms"
