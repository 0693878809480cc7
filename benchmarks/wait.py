"""The headline: key release to first sound with the light profile, beside the peer stack.

The real window is timed from outside, up to the first audible 10 ms at a virtual speaker, which includes the
sound card's buffer. The questions are synthetic speech, cut 30 ms after the last word, and the key comes up
150 ms later. They are asked four times over, in one conversation, and the headline is the first round.

A run fails if a question goes unanswered, a skill takes it, or anything sounds before the key comes up. An
underrun is the speaker running dry inside a sentence; between sentences it counts as a pause. Speech is
played from a file, since on a closed pipe `pacat` and `paplay` spin on a whole core.

The peer is onnx-asr, llama.cpp at Q4_0 and Piper, with the same weights and prompt, run before and after. It
begins each turn afresh, and its wait ends when samples exist.
"""

from statistics import median

from benchmarks.material import LONG_QUESTION, QUESTIONS, installed, samples_of, spoken_questions
from benchmarks.peers import peer_wait_ms
from benchmarks.report import DOCS, Table
from benchmarks.stopwatch import Turn, timed_window
from benchmarks.timeline import draw

ROUNDS = 4
_SPECIAL_TURNS = 5


def measure() -> Table:
    for model_id in ("parakeet", "smollm2-360m", "piper-ljspeech"):
        installed(model_id)
    *clips, long_clip = spoken_questions([*QUESTIONS, LONG_QUESTION])
    peer_before, few = peer_wait_ms(clips), clips[:_SPECIAL_TURNS]
    with timed_window() as window:
        turns = [window.ask(clip) for clip in clips * ROUNDS]
        window.start_afresh()
        hasty = [window.ask(clip, release_after_s=0) for clip in few]
        with window.in_noise(samples_of(clips[0]).std() / 30):
            noisy = [window.ask(clip) for clip in few]
        long = window.ask(long_clip)
        silenced_ms = max(map(window.interrupt, few))
    peer = peer_before and (peer_before + peer_wait_ms(clips)) / 2

    first, last = turns[: len(clips)], turns[-len(clips) :]
    draw(sorted(first, key=lambda turn: turn.wait_ms)[len(first) // 2], DOCS / "images" / "timeline.svg")
    memory = (f"{turns[index].memory_mb:.0f} MB" for index in (9, 49, 99))
    return [
        ("", "measured"),
        (f"**the wait, median of {len(first)} questions**", f"**{beside(median_wait(first), peer)}**"),
        ("the worst of them", beside(worst_wait(first), peer)),
        ("the peer's median", f"{peer:.0f} ms" if peer else "not run"),
        (
            "the same questions as turns 76 to 100: median; worst",
            f"{median_wait(last):.0f} ms; {worst_wait(last):.0f} ms",
        ),
        (f"key up on the last syllable, median of {len(hasty)}", f"{median_wait(hasty):.0f} ms"),
        (f"with hiss 30 dB under the voice, median of {len(noisy)}", f"{median_wait(noisy):.0f} ms"),
        ("after a 20 s question", f"{long.wait_ms:.0f} ms"),
        (f"press to silence, worst of {len(few)}", f"{silenced_ms:.0f} ms"),
        (
            f"in {len(turns)} turns: underruns; pauses; late audio callbacks",
            "; ".join(str(played(turns, kind)) for kind in ("underruns", "pauses", "dropouts")),
        ),
        ("memory after 10, 50 and 100 turns", ", ".join(memory)),
    ]


def median_wait(turns: list[Turn]) -> float:
    return median(turn.wait_ms for turn in turns)


def worst_wait(turns: list[Turn]) -> float:
    return max(turn.wait_ms for turn in turns)


def played(turns: list[Turn], kind: str) -> int:
    """Returns how many underruns, pauses or dropouts the turns' playbacks counted."""
    return sum(event[kind] for turn in turns for event in turn.all("played"))


def beside(wait_ms: float, peer_ms: float | None) -> str:
    return f"{wait_ms:.0f} ms" + (f" ({wait_ms / peer_ms:.2f} of the peer's)" if peer_ms else "")
