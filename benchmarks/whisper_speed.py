"""Whisper base against faster-whisper in int8. Both detect the language and decode greedily.

faster-whisper encodes a clip once more to detect its language, so it is also timed without that.
"""

import time
from pathlib import Path

import numpy as np

from benchmarks.material import engine, english_clips, published_files, samples_of
from benchmarks.peers import peer_job, unless_skipped
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.engines.common.transcription import transcribe

_MODEL = "whisper-base"
_LENGTHS_S = ((2.5, 3.5), (8, 20))
_CLIPS, _ROUNDS = 5, 3


def measure() -> Table:
    groups = [_clips_between(*lengths_s) for lengths_s in _LENGTHS_S]
    recognizer, clips = engine(_MODEL), [clip for group in groups for clip in group]

    def our_ms(clip: Path) -> float:
        samples, start = samples_of(clip), time.perf_counter()
        transcribe(recognizer, [samples])
        return 1000 * (time.perf_counter() - start)

    our_ms(clips[0])  # to warm up
    rounds = []
    for _ in range(_ROUNDS):  # interleaved, so that drift in the machine's speed affects both
        peer = unless_skipped(peer_job, "faster_whisper_ms", published_files(_MODEL), *clips)
        rounds.append([[*map(our_ms, clips)], *(peer or ())])
    medians = dict(zip(clips, np.median(rounds, axis=0).T, strict=True))
    rows = [(_MODEL, "voicedesk, with word times", "faster-whisper, int8", "told the language")]
    for (shortest_s, longest_s), group in zip(_LENGTHS_S, groups, strict=True):
        ours, *theirs = np.mean([medians[clip] for clip in group], axis=0)
        compared = ("not measured", "")
        if theirs:
            compared = tuple(f"{ms:.0f} ms" for ms in theirs)
        rows.append((f"{len(group)} clips of {shortest_s} to {longest_s} s", f"{ours:.0f} ms", *compared))
    return rows


def _clips_between(shortest_s: float, longest_s: float) -> list[Path]:
    lengths_s = {clip: len(samples_of(clip)) / SPEECH_RATE_HZ for clip in english_clips()}
    return [clip for clip, length_s in lengths_s.items() if shortest_s <= length_s <= longest_s][:_CLIPS]
