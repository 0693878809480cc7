import numpy as np
import pytest

from voicedesk.audio.echo.canceller import Frame
from voicedesk.conversation.hands_free.barge_in import BargeInDetector


@pytest.mark.parametrize(
    ("survivals", "begins"),
    [([0.5, 0.07, 0.07], True), ([0.07] * 9, False), ([0.5, 0.02, 0.07, 0.07, 0.07], False)],
)
def test_a_voice_that_the_canceller_turns_down_counts_only_once_it_has_been_heard(survivals, begins):
    onset = BargeInDetector()
    for survival in survivals:
        onset.hear(Frame(np.zeros(512, np.float32), echoing=True, survival=survival), speech=0.9)
    assert onset.has_begun is begins
