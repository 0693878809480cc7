"""How long a pause must be to end a request."""

from collections.abc import Callable

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.hands_free.wording import breaks_off, only_opens_question

EndJudge = Callable[[Samples, CancelToken], float]
"""Hears speech up to a pause, and gives the probability that the speaker has finished."""

SHORTEST_PAUSE_S = 0.2
_DOUBTFUL_PAUSE_S = 1.5
_THINKING_PAUSE_S = 2.5
_FINISHED, _QUESTION_FINISHED = 0.5, 0.3


def pause_needed_s(text: str, finished: float) -> float:
    if breaks_off(text):
        return _THINKING_PAUSE_S
    if text[-1:].isalpha() or only_opens_question(text):  # the former has no full stop
        return _DOUBTFUL_PAUSE_S
    is_finished = finished > (_QUESTION_FINISHED if text.endswith("?") else _FINISHED)
    return SHORTEST_PAUSE_S if is_finished else _DOUBTFUL_PAUSE_S
