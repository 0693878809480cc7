"""Word error and speed against the peers."""

import statistics

from benchmarks.material import engine, english_clips, samples_of, word_error
from benchmarks.peers import peer_job, peer_stack, unless_skipped
from benchmarks.report import Table, against
from benchmarks.timing import median_ms
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import Recognizer
from voicedesk.models.catalogue import find_model

_ROUNDS = 3


def measure() -> Table:
    clips, recognizer = english_clips(), engine("parakeet")
    references = list(clips.values())
    ours = word_error(references, [transcribe(recognizer, [samples_of(clip)]).text for clip in clips])
    rows = [("", "voicedesk", "other", "target")]
    if floats := unless_skipped(
        peer_job, "transformers_transcripts", find_model("parakeet").repository, *clips
    ):
        theirs = word_error(references, floats)
        target = against(ours <= theirs + 0.5, "within 0.5 points")
        rows.append(
            (
                f"word error, {len(clips)} clips",
                f"{ours:.1f} %",
                f"transformers, float: {theirs:.1f} %",
                target,
            )
        )
    if peer := unless_skipped(peer_stack, "--hear", *clips):
        theirs = word_error(references, [row["heard"] for row in peer[:-1]])
        rows.append(
            (
                "the same",
                f"{ours:.1f} %",
                f"onnx-asr, int8: {theirs:.1f} %",
                against(ours <= theirs + 0.3, "the same, to 0.3"),
            )
        )
        rows.append(
            _speed(
                recognizer, [clip for clip in clips if 2.5 <= len(samples_of(clip)) / SPEECH_RATE_HZ <= 3.5]
            )
        )
    else:
        rows.append((f"word error, {len(clips)} clips", f"{ours:.1f} %", "not measured", ""))
    return rows


def _speed(recognizer: Recognizer, clips: list) -> tuple[str, ...]:
    """Turn about, so that a change in the machine's mood falls on both."""
    rounds = [
        (
            median_ms(lambda clip: transcribe(recognizer, [samples_of(clip)]), clips),
            peer_stack("--hear", *clips)[-1]["asr_ms"],
        )
        for _ in range(_ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    target = against(theirs >= 1.5 * ours, "1.5 times as fast")
    return (
        f"{len(clips)} clips of about 3 s, from scratch",
        f"{ours:.0f} ms ({theirs / ours:.2f} times as fast)",
        f"onnx-asr: {theirs:.0f} ms",
        target,
    )
