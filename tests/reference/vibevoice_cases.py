"""What both voicedesk and transformers are given of VibeVoice, and what transformers made of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.reference.cases import clip
from tests.support.checkpoints import uniform
from tests.support.vibevoice import END, FRAME, START, TINY

EXPECTED_FILE = Path(__file__).with_name("vibevoice.npz")
GUIDANCE = 1.3
KEPT = slice(None, None, 7)
"""The samples that are stored. The step shares no factor with a stride, so every phase is among them."""
NOISE = uniform("noise", (40, TINY["diffusion_head_config"]["latent_size"]))


@dataclass(frozen=True)
class Case:
    clip_samples: tuple[int, ...]
    lines: tuple[tuple[int, str], ...]
    steps: int
    forced: tuple[int, ...] = ()
    """The tokens that follow the prompt. Without them, the model chooses."""

    @property
    def clips(self):
        """One has a click, so that its peak and not its loudness sets its level."""
        clips = [clip(samples) for samples in self.clip_samples]
        for each in clips[1:]:
            each[1000] = 30 * each.std()
        return clips


CASES = {
    "dialogue": Case(
        (33_333, 25_600),
        ((0, "Who’s there?"), (1, "Only me.")),
        steps=10,
        forced=(FRAME, FRAME, FRAME, FRAME, END, START, FRAME, FRAME, FRAME, END, FRAME, FRAME),
    ),
    "no voice": Case((), ((0, "Good morning."),), steps=5, forced=(FRAME, FRAME, FRAME)),
    "to its own end": Case((25_000,), ((0, "That is all."),), steps=20),
}


def expected(case, name):
    with np.load(EXPECTED_FILE) as arrays:
        return arrays[f"{case}/{name}"]
