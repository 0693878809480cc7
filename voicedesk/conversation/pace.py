"""Measuring whether speech synthesis and text generation keep ahead of the playback."""

import math
import time

_AVERAGING_WINDOW_S = 10.0
_TIMED_PIECES = 4  # later ones share the worker with the voice
_MAX_REAL_TIME_FACTOR = 0.7  # the chat model needs the rest of the time
_MAX_EXTRA_WORDS = 8
_WORDS_PER_UNDERRUN = 2
# Words of head start given up after each reply without an underrun. One underrun may be another program's
# doing, but a shorter head start can only be tested by risking another, so each one slows the decay.
_INITIAL_DECAY_WORDS, _MIN_DECAY_WORDS, _SLOWDOWN_PER_UNDERRUN = 0.5, 0.02, 3


class Pace:
    """The voice's real-time factor over about the last ten seconds of speech, and the head start it needs."""

    def __init__(self) -> None:
        self._work_s = self._speech_s = self._extra_words = 0.0
        self._underruns = 0
        self.token_s = math.inf
        """The seconds from one token to the next, as last measured."""

    def add(self, work_s: float, speech_s: float) -> None:
        weight = _AVERAGING_WINDOW_S / (_AVERAGING_WINDOW_S + speech_s)
        self._work_s = self._work_s * weight + work_s
        self._speech_s = self._speech_s * weight + speech_s

    def review(self, *, broke_off: bool) -> None:
        """Adapts the head start after a reply.

        `broke_off` is whether it had an underrun inside a sentence.
        """
        self._underruns += broke_off
        decay = max(
            _INITIAL_DECAY_WORDS * _SLOWDOWN_PER_UNDERRUN ** (1.0 - self._underruns), _MIN_DECAY_WORDS
        )
        change = _WORDS_PER_UNDERRUN if broke_off else -decay
        self._extra_words = min(max(self._extra_words + change, 0), _MAX_EXTRA_WORDS)

    @property
    def extra_words(self) -> int:
        """How many words a first phrase needs on this machine beyond what the token rate suggests."""
        return math.ceil(self._extra_words)

    @property
    def is_slow(self) -> bool:
        return self._work_s > _MAX_REAL_TIME_FACTOR * self._speech_s


class TokenClock:
    """Times the first pieces of one reply. Until two have come, it goes by the last reply."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._times: list[float] = []
        self._tokens = 0

    def tick(self, piece: str) -> float:
        """Records the arrival of a piece of text, and returns the seconds per token."""
        if len(self._times) < _TIMED_PIECES:
            self._times.append(time.monotonic())
            if len(self._times) > 1:
                self._tokens += max(1, len(piece.split()))  # prompt lookup may give several
                self._pace.token_s = (self._times[-1] - self._times[0]) / self._tokens
        return self._pace.token_s
