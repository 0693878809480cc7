"""`voicedesk transcribe` on six minutes and on an hour.

The audio is read books, and start-up is included.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from benchmarks.material import english_clips, installed, samples_of
from benchmarks.report import Table
from benchmarks.timing import seconds_and_peak_mb
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter


def measure() -> Table:
    installed("parakeet")
    (_, short_mb), (seconds, long_mb) = _transcribe(6), _transcribe(60)
    return [
        ("", "voicedesk"),
        ("speed on an hour", f"{3600 / seconds:.1f} times real time"),
        ("peak memory: an hour, six minutes", f"{long_mb:.0f} MB, {short_mb:.0f} MB"),
    ]


def _transcribe(minutes: int) -> tuple[float, float]:
    clips = itertools.cycle(samples_of(clip) for clip in english_clips() if "librispeech" in clip.name)
    with tempfile.TemporaryDirectory() as folder:
        path, left = Path(folder, "long.wav"), minutes * 60 * SPEECH_RATE_HZ
        with AudioWriter(path) as file:
            while left:
                file.write(clip := next(clips)[:left], SPEECH_RATE_HZ)
                left -= len(clip)
        return seconds_and_peak_mb(
            [sys.executable, "-m", "voicedesk", "transcribe", "--backend", "cpu", path]
        )
