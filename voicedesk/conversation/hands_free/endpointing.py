"""Endpointing: how long a pause must be to end a request."""

from collections.abc import Callable

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.hands_free.wording import ends_mid_sentence, is_lone_question_word

EndOfTurnModel = Callable[[Samples, CancelToken], float]
"""Takes the speech up to a pause, and returns the probability that the user has finished."""

MIN_PAUSE_S = 0.2
_DOUBTFUL_PAUSE_S = 1.5
_THINKING_PAUSE_S = 2.5
_END_THRESHOLD, _QUESTION_END_THRESHOLD = 0.5, 0.3


def required_pause_s(text: str, end_probability: float) -> float:
    """Returns the seconds of silence that end a request, given its text and the end-of-turn model's score."""
    if ends_mid_sentence(text):
        return _THINKING_PAUSE_S
    if text[-1:].isalpha() or is_lone_question_word(text):  # the former has no full stop
        return _DOUBTFUL_PAUSE_S
    is_finished = end_probability > (_QUESTION_END_THRESHOLD if text.endswith("?") else _END_THRESHOLD)
    return MIN_PAUSE_S if is_finished else _DOUBTFUL_PAUSE_S
