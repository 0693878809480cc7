"""How a frame's codes are sampled. A frame takes two draws for its first code, and one for each other."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.sampling import NucleusSampler
from voicedesk.runtime.weights import Weights

Codes = NDArray[np.int32]
UNKNOWN = -1
"""Stands for a code that is yet to be sampled."""
FIRST_CODE_DRAWS = 2
RECENT_FRAMES = 16
RESAMPLER = NucleusSampler(temperature=1, top_p=0.95, top_k=30)
"""Samples a first code once more if one of the recent frames had it, which breaks loops."""
_TOP_K = 30  # without this limit on the other codes, the voice wanders


def first_code_sampler(candidates: int) -> NucleusSampler:
    return NucleusSampler(temperature=1, top_p=0.9, top_k=candidates)  # a smaller k causes stalls


def other_codes_sampler(weights: Weights) -> NucleusSampler:
    candidates = min(_TOP_K, weights.matrices["heads.0"].outputs)
    return NucleusSampler(temperature=1, top_p=0.9, top_k=candidates, strict=True)


def sample_first_code(logits: Floats, recent: Collection[int], draws: Floats) -> int:
    """Samples a frame's first code. The last logit ends the speech, and is never sampled again."""
    code = first_code_sampler(len(logits)).pick(logits, draws[0])
    return RESAMPLER.pick(logits, draws[1]) if code in recent and code < len(logits) - 1 else code
