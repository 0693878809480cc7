"""Long recordings made of people's clips, and which of those clips a transcript has lost."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from benchmarks.material import plain, samples_of
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.engines.protocols import Transcript

_PEAKS_DB = (-30, -1)
_GAPS_S = (0.05, 2.5)
_ROOM_NOISE = 1e-4
_LATE_S = 0.3  # a word may be timed this far outside its clip


@dataclass(frozen=True)
class Placed:
    clip: Path
    start_s: float
    end_s: float


def mix(clips: list[Path], seconds: float, seed: int) -> tuple[Samples, list[Placed]]:
    """The clips in random order, at random levels and gaps. With an odd seed the gaps hold faint noise."""
    random = np.random.default_rng(seed)
    parts, placed, length, order = [], [], 0, []
    while length < seconds * SPEECH_RATE_HZ:
        order = order or list(random.permutation(len(clips)))
        clip = clips[order.pop()]
        speech = samples_of(clip)
        gain = 10 ** (random.uniform(*_PEAKS_DB) / 20) / np.abs(speech).max()
        gap = round(np.exp(random.uniform(*np.log(_GAPS_S))) * SPEECH_RATE_HZ)
        placed.append(Placed(clip, length / SPEECH_RATE_HZ, (length + len(speech)) / SPEECH_RATE_HZ))
        parts.append(np.pad(speech * gain, (0, gap)))
        length += len(parts[-1])
    audio = np.concatenate(parts) + seed % 2 * random.normal(0, _ROOM_NOISE, length)
    return audio.astype(np.float32), placed


def heard_during(place: Placed, transcript: Transcript) -> str:
    words = (word for word in transcript.words if place.start_s - _LATE_S <= word.start_s < place.end_s)
    return " ".join(word.text for word in words)


def letters_kept(said: str, heard: str) -> float:
    """The share of what was said that is in what was heard, in runs of two letters or more."""
    said, heard = ("".join(plain(text).split()) for text in (said, heard))
    runs = SequenceMatcher(None, said, heard, autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size > 1) / len(said)
