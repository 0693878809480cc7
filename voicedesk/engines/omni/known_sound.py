"""A known-answer check of the installed vocoder, against fairseq's output with the original weights."""

import logging
from collections.abc import Sequence

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.runtime.convert.checkpoint import CheckpointError

_log = logging.getLogger(__name__)
_DURATION_TOLERANCE, _SAMPLE_TOLERANCE = 1e-3, 2e-4


def check_known_sound(
    vocoder: Vocoder,
    *,
    units: Sequence[int],
    first_log_durations: Sequence[float],
    samples: int,
    first_samples: Sequence[float],
) -> None:
    """Raises if the vocoder has the expected weights but gives the wrong audio.

    The figures are those of fairseq's own download, and the hub's copy may be another training run. The
    durations show which. Other weights may sound as good, which the install check verifies with a recogniser,
    so they only log a warning.
    """
    if max(units) >= vocoder.config.units:
        return
    log_durations = vocoder.log_durations(units)[: len(first_log_durations)]
    if not np.allclose(log_durations, first_log_durations, rtol=0, atol=_DURATION_TOLERANCE):
        _log.warning("The vocoder's weights are not those of its known sound, so the two were not compared.")
        return
    sound = vocoder.vocode(np.repeat(units, vocoder.durations(units)).tolist(), CancelToken())
    start = sound[: len(first_samples)]
    if len(sound) != samples or not np.allclose(start, first_samples, rtol=0, atol=_SAMPLE_TOLERANCE):
        raise CheckpointError(
            "The vocoder has the expected weights, but makes the wrong sound of them on this machine. "
            "Report this."
        )
