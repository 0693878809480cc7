import numpy as np
import pytest

from voicedesk.audio.echo.canceller import Frame
from voicedesk.conversation.hands_free.barge_in import BargeInDetector


@pytest.mark.parametrize(
    ("residual_ratios", "begins"),
    [([0.5, 0.07, 0.07], True), ([0.07] * 9, False), ([0.5, 0.02, 0.07, 0.07, 0.07], False)],
)
def test_a_voice_that_the_canceller_turns_down_counts_only_after_a_voiced_frame(residual_ratios, begins):
    detector = BargeInDetector()
    for residual_ratio in residual_ratios:
        detector.update(
            Frame(np.zeros(512, np.float32), echoing=True, residual_ratio=residual_ratio),
            speech_probability=0.9,
        )
    assert detector.is_confirmed is begins
