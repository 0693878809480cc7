"""Word error and speed against the peers.

The English clips hold 810 words, so 0.3 points is noise. Our time includes voice detection, and onnx-asr's
does not.
"""

import statistics

from benchmarks.material import engine, english_clips, samples_of, word_error
from benchmarks.peers import peer_job, peer_stack, unless_skipped
from benchmarks.report import Table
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
    rows = [("", "voicedesk", "other")]
    if floats := unless_skipped(
        peer_job, "transformers_transcripts", find_model("parakeet").repository, *clips
    ):
        theirs = word_error(references, floats)
        rows.append(
            (f"word error, {len(clips)} clips", f"{ours:.1f} %", f"transformers, float: {theirs:.1f} %")
        )
    if peer := unless_skipped(peer_stack, "--hear", *clips):
        theirs = word_error(references, [row["heard"] for row in peer[:-1]])
        rows.append(("the same", f"{ours:.1f} %", f"onnx-asr, int8: {theirs:.1f} %"))
        rows.append(
            _speed(
                recognizer, [clip for clip in clips if 2.5 <= len(samples_of(clip)) / SPEECH_RATE_HZ <= 3.5]
            )
        )
    else:
        rows.append((f"word error, {len(clips)} clips", f"{ours:.1f} %", "not measured"))
    return rows


def _speed(recognizer: Recognizer, clips: list) -> tuple[str, ...]:
    """Interleaved, so that drift in the machine's speed affects both sides."""
    rounds = [
        (
            median_ms(lambda clip: transcribe(recognizer, [samples_of(clip)]), clips),
            peer_stack("--hear", *clips)[-1]["asr_ms"],
        )
        for _ in range(_ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return (
        f"{len(clips)} clips of about 3 s, from scratch",
        f"{ours:.0f} ms ({theirs / ours:.2f} times as fast)",
        f"onnx-asr: {theirs:.0f} ms",
    )
