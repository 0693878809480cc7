"""Whether the voice, and the text that it is given, keep ahead of the playback."""

import math
import time

_MEMORY_S = 10.0
_TIMED_PIECES = 4  # later ones share the worker with the voice
_SLOW = 0.7  # the chat model needs the rest of the time
_MOST_EXTRA_WORDS = 8
_WORDS_PER_BREAK = 2
# Words of head start given up after each whole reply. One break may be another program's doing, but the only
# test of a shorter head start is another break, so each one makes the forgiving slower.
_FIRST_FORGIVEN, _LEAST_FORGIVEN, _SLOWER_PER_BREAK = 0.5, 0.02, 3


class Pace:
    """Seconds of work for each second of speech, over roughly the last ten."""

    def __init__(self) -> None:
        self._work_s = self._speech_s = self._extra_words = 0.0
        self._breaks = 0
        self.token_s = math.inf
        """From one token to the next, when that was last seen."""

    def add(self, work_s: float, speech_s: float) -> None:
        kept = _MEMORY_S / (_MEMORY_S + speech_s)
        self._work_s = self._work_s * kept + work_s
        self._speech_s = self._speech_s * kept + speech_s

    def review(self, *, broke_off: bool) -> None:
        """Learns from a reply that was played: whether its sound ran dry inside a sentence."""
        self._breaks += broke_off
        forgiven = max(_FIRST_FORGIVEN * _SLOWER_PER_BREAK ** (1.0 - self._breaks), _LEAST_FORGIVEN)
        change = _WORDS_PER_BREAK if broke_off else -forgiven
        self._extra_words = min(max(self._extra_words + change, 0), _MOST_EXTRA_WORDS)

    @property
    def extra_words(self) -> int:
        """How much longer a first phrase must be on this machine than the speed of writing suggests."""
        return math.ceil(self._extra_words)

    @property
    def is_slow(self) -> bool:
        return self._work_s > _SLOW * self._speech_s


class TokenClock:
    """Times the first pieces of one reply. Until two have come, it goes by the last reply."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._times: list[float] = []
        self._tokens = 0

    def tick(self, piece: str) -> float:
        """Notes a piece, and gives the seconds that a token takes."""
        if len(self._times) < _TIMED_PIECES:
            self._times.append(time.monotonic())
            if len(self._times) > 1:
                self._tokens += max(1, len(piece.split()))  # a right guess brings several at once
                self._pace.token_s = (self._times[-1] - self._times[0]) / self._tokens
        return self._pace.token_s
