"""The inputs that both LLaMA-Omni's engine and transformers are given, and what transformers made of them."""

from pathlib import Path

import numpy as np

from tests.reference.cases import clip
from tests.support.checkpoints import uniform
from tests.support.omni import TINY

EXPECTED_FILE = Path(__file__).with_name("omni.npz")

SPEECH = clip(40_000)
KEPT_EMBEDDINGS = np.r_[0:30, 30:300:15]
"""The indices that are stored: those of the speech itself, and some of the silence after it."""
REPLY_TOKENS = 12
STATES = uniform("states", (6, TINY.config["hidden_size"]))
UNITS = [(7 * position**2 + 3 * position) % 19 for position in range(24)]


def expected(name):
    with np.load(EXPECTED_FILE) as arrays:
        return arrays[name]
