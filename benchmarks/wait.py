"""The headline: key release to first sound with the light profile, beside the peer stack.

The real window is timed from outside, up to the first audible 10 ms at a virtual speaker, which includes the
sound card's buffer. The questions are synthetic speech, cut 30 ms after the last word, and the key comes up
150 ms later. They are one conversation. A second start takes 100 more turns. Start-up is the slower of the
two.

A run fails if a question goes unanswered, a skill takes it, or anything sounds before the key comes up. An
underrun is the speaker running dry inside a sentence; between sentences it counts as a pause. Speech is
played from a file, since on a closed pipe `pacat` and `paplay` spin on a whole core.

The peer is onnx-asr, llama.cpp at Q4_0 and Piper, with the same weights and prompt, run before and after. It
begins each turn afresh, and its wait ends when samples exist. Check what it heard: without VNNI, onnx-asr's
int8 model saturates and mishears unless `session.x64quantprecision` is set.
"""

import sys
from statistics import median

from benchmarks.material import LONG_QUESTION, QUESTIONS, installed, samples_of, spoken_questions
from benchmarks.peers import peer_stack, unless_skipped
from benchmarks.report import DOCS, Table, as_markdown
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
    stall = max((event["ms"] for turn in every for event in turn.all("stall")), default=0)
    played = [event for turn in every for event in turn.all("played")]
    underruns, pauses, dropouts = (
        sum(event[kind] for event in played) for kind in ("underruns", "pauses", "dropouts")
    )
    memory = [hundred[index].memory_mb for index in (9, 49, 99)]
    shown_s, ready_s = max(window.shown_s, again.shown_s), max(window.ready_s, again.ready_s)
    details = [
        ("details", "measured"),
        ("turns 46 to 55", f"{late:.0f} ms"),
        ("after a 20 s question", f"{_wait(long):.0f} ms"),
        ("key up on the last syllable, median of 11", f"{_wait(hasty):.0f} ms"),
        ("with hiss 30 dB under the voice, median of 11", f"{_wait(noisy):.0f} ms"),
        ("late audio callbacks", dropouts),
        ("pauses between sentences", pauses),
        ("longest stall of the event loop", f"{stall:.0f} ms" if stall else "under 10 ms"),
    ]
    if all(peer_runs):
        peer = median(row["wait_ms"] for run in peer_runs for row in run[:-1])
        details.append(("the peer's median; ours as a share of it", f"{peer:.0f} ms; {wait / peer:.2f}"))
    print(as_markdown(details), end="\n\n")
    return [
        ("", "measured"),
        (f"**the wait, median of {len(first)} questions**", f"**{wait:.0f} ms**"),
        ("the worst of them", f"{worst:.0f} ms"),
        (
            "turns 23 to 97 of a long conversation: median, worst",
            f"{_wait(turns):.0f} ms, {max(turn.wait_ms for turn in turns):.0f} ms",
        ),
        ("press to silence, worst of 5", f"{silenced_ms:.0f} ms"),
        (f"underruns in {len(every)} turns", underruns),
        ("memory after 10, 50 and 100 turns", ", ".join(f"{mb:.0f} MB" for mb in memory)),
        ("start to window; to ready", f"{shown_s:.1f} s; {ready_s:.1f} s"),
    ]


def _wait(turns: list[Turn]) -> float:
    return median(turn.wait_ms for turn in turns)


def _report(turn: Turn) -> Turn:
    (ended,) = turn.all("ended")
    print(
        f"{turn.wait_ms:5.0f} ms  {ended['heard'][:50]}  {ended['reply'][:60]}", file=sys.stderr, flush=True
    )
    return turn
