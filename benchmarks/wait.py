"""The headline: key release to first sound with the light profile, beside the peer stack."""

import sys
from statistics import median

from benchmarks.material import LONG_QUESTION, QUESTIONS, installed, samples_of, spoken_questions
from benchmarks.peers import peer_stack, unless_skipped
from benchmarks.report import DOCS, Table, against
from benchmarks.stopwatch import Turn, timed_window
from benchmarks.timeline import draw
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT

_ROUNDS = 3


def measure() -> Table:
    for model_id in ("parakeet", "smollm2-360m", "piper-ljspeech"):
        installed(model_id)
    *clips, long_clip = spoken_questions([*QUESTIONS, LONG_QUESTION])
    peer_runs = [unless_skipped(peer_stack, "--system", DEFAULT_SYSTEM_PROMPT, *clips)]
    with timed_window() as window:
        first = [_report(window.ask(clip)) for clip in clips]
    peer_runs.append(unless_skipped(peer_stack, "--system", DEFAULT_SYSTEM_PROMPT, *clips))
    with timed_window() as again:
        # These come first, so that their history is no longer than the headline's.
        hasty = [_report(again.ask(clip, release_after_s=0)) for clip in clips[:11]]
        with again.in_noise(samples_of(clips[0]).std() / 30):
            noisy = [_report(again.ask(clip)) for clip in clips[:11]]
        turns = [_report(again.ask(clip)) for clip in clips * _ROUNDS]
        long = []
        for _ in range(3):
            again.start_afresh()
            long.append(_report(again.ask(long_clip)))
        silenced_ms = max(again.interrupt(clip) for clip in clips[:5])
    hundred = [*hasty, *noisy, *turns, *long]
    every = [*first, *hundred]

    draw(sorted(first, key=lambda turn: turn.wait_ms)[len(first) // 2], DOCS / "images" / "timeline.svg")
    wait, worst, late = _wait(first), max(turn.wait_ms for turn in first), _wait(hundred[45:55])
    rows = [("", "measured", "target")]
    if all(peer_runs):
        peer = median(row["wait_ms"] for run in peer_runs for row in run[:-1])
        rows += [
            ("the peer's wait, median", f"{peer:.0f} ms", ""),
            (
                f"**our wait, median of {len(first)} questions**",
                f"**{wait:.0f} ms** ({wait / peer:.2f} of the peer's)",
                against(wait <= 0.3 * peer, "at most 0.3"),
            ),
            (
                "the worst of them",
                f"{worst:.0f} ms ({worst / peer:.2f})",
                against(worst <= 0.6 * peer, "at most 0.6"),
            ),
        ]
    else:
        rows.append((f"our wait: median, worst of {len(first)}", f"{wait:.0f} ms, {worst:.0f} ms", "no peer"))
    stall = max((event["ms"] for turn in every for event in turn.all("stall")), default=0)
    played = [event for turn in every for event in turn.all("played")]
    underruns, pauses, dropouts = (
        sum(event[kind] for event in played) for kind in ("underruns", "pauses", "dropouts")
    )
    memory = [hundred[index].memory_mb for index in (9, 49, 99)]
    shown_s, ready_s = max(window.shown_s, again.shown_s), max(window.ready_s, again.ready_s)
    return [
        *rows,
        ("turns 46 to 55", f"{late:.0f} ms", against(late <= 1.5 * wait, "1.5 times the median")),
        (
            "turns 23 to 97: median, worst",
            f"{_wait(turns):.0f} ms, {max(t.wait_ms for t in turns):.0f} ms",
            "",
        ),
        (
            "after a 20 s question",
            f"{_wait(long):.0f} ms",
            against(_wait(long) <= 2 * wait, "2 times the median"),
        ),
        ("key up on the last syllable, median of 11", f"{_wait(hasty):.0f} ms", ""),
        ("with hiss 30 dB under the voice, median of 11", f"{_wait(noisy):.0f} ms", ""),
        ("press to silence, worst of 5", f"{silenced_ms:.0f} ms", against(silenced_ms <= 100, "100 ms")),
        (
            f"underruns in all {len(every)} turns: the voice was late in a sentence",
            underruns,
            against(not underruns, "none"),
        ),
        ("the same: the audio callback was late", dropouts, against(not dropouts, "none")),
        ("pauses between sentences", pauses, ""),
        (
            "longest stall of the event loop",
            f"{stall:.0f} ms" if stall else "under 10 ms",
            against(stall < 50, "under 50 ms"),
        ),
        (
            "memory after 10, 50 and 100 turns",
            ", ".join(f"{mb:.0f} MB" for mb in memory),
            against(memory[2] < min(2000, 1.05 * memory[0]), "under 2 GB, and level"),
        ),
        ("start to window, the slower of two", f"{shown_s:.1f} s", against(shown_s <= 1.5, "1.5 s")),
        ("start to ready, likewise", f"{ready_s:.1f} s", against(ready_s < 5, "under 5 s")),
    ]


def _wait(turns: list[Turn]) -> float:
    return median(turn.wait_ms for turn in turns)


def _report(turn: Turn) -> Turn:
    (ended,) = turn.all("ended")
    print(
        f"{turn.wait_ms:5.0f} ms  {ended['heard'][:50]}  {ended['reply'][:60]}", file=sys.stderr, flush=True
    )
    return turn
