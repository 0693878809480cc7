"""How long a pause must be to end a request."""

from collections.abc import Callable

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.overhearing.wording import breaks_off

EndJudge = Callable[[Samples, CancelToken], float]
"""Hears speech up to a pause, and gives the probability that the speaker has finished."""

SHORTEST_PAUSE_S = 0.2
_DOUBTFUL_PAUSE_S = 1.5
_THINKING_PAUSE_S = 2.5


def pause_needed_s(text: str, finished: float) -> float:
    if breaks_off(text):
        return _THINKING_PAUSE_S
    return SHORTEST_PAUSE_S if finished > 0.5 else _DOUBTFUL_PAUSE_S
