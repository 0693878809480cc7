"""Measuring whether speech synthesis and text generation keep ahead of the playback."""

import time

_AVERAGING_WINDOW_S = 10.0
_MAX_REAL_TIME_FACTOR = 0.7  # the chat model needs the rest of the time
_AVERAGED_TOKENS = 8
_HEAD_START_TOKENS = 7  # a name or a number can take so many before another word is known
_SUSTAINABLE_TOKEN_S = 0.15  # any slower, and the writing falls behind as a sentence goes on
_SENTENCE_TOKENS = 20
_VOICE_LATENCY_S = 0.3
_MAX_EXTRA_S = 2.0
_EXTRA_S_PER_UNDERRUN = 0.25
# The head start given up after each reply without an underrun. One underrun may be another program's doing,
# but a shorter head start can only be tested by risking another, so each one slows the decay.
_INITIAL_DECAY_S, _MIN_DECAY_S, _SLOWDOWN_PER_UNDERRUN = 0.0625, 0.0025, 3


class Pace:
    """How fast the voice and the chat model have lately been, and the margins that playback needs."""

    def __init__(self) -> None:
        self._work_s = self._speech_s = self._extra_s = self._token_s = 0.0
        self._underruns = self._tokens = 0
        self.voice_work_s = 0.0
        """All the time that the voice has taken."""

    def add(self, work_s: float, speech_s: float) -> None:
        """Records that the voice took `work_s` to make `speech_s` of sound."""
        weight = _AVERAGING_WINDOW_S / (_AVERAGING_WINDOW_S + speech_s)
        self._work_s = self._work_s * weight + work_s
        self._speech_s = self._speech_s * weight + speech_s
        self.voice_work_s += work_s

    def add_token(self, work_s: float) -> None:
        self._tokens = min(self._tokens + 1, _AVERAGED_TOKENS)
        self._token_s += (work_s - self._token_s) / self._tokens

    def review(self, *, broke_off: bool) -> None:
        """Adapts the head start after a reply.

        `broke_off` is whether it had an underrun inside a sentence.
        """
        self._underruns += broke_off
        decay_s = max(_INITIAL_DECAY_S * _SLOWDOWN_PER_UNDERRUN ** (1.0 - self._underruns), _MIN_DECAY_S)
        change_s = _EXTRA_S_PER_UNDERRUN if broke_off else -decay_s
        self._extra_s = min(max(self._extra_s + change_s, 0), _MAX_EXTRA_S)

    @property
    def head_start_s(self) -> float:
        """The speech that must be in hand before a sentence begins, for the rest to be written in time."""
        shortfall_s = _SENTENCE_TOKENS * max(0.0, self._token_s - _SUSTAINABLE_TOKEN_S)
        return _HEAD_START_TOKENS * self._token_s + shortfall_s + self._extra_s

    @property
    def low_buffer_s(self) -> float:
        """With less sound waiting than this, the voice must be given whatever has been written."""
        return _VOICE_LATENCY_S + 2 * self._token_s

    @property
    def is_slow(self) -> bool:
        return self._work_s > _MAX_REAL_TIME_FACTOR * self._speech_s


class TokenClock:
    """Times a chat model's steps from its first word on, less what the voice took in between."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._last_s: float | None = None

    def tick(self, piece: str) -> None:
        now_s = time.monotonic() - self._pace.voice_work_s
        if self._last_s is not None:
            self._pace.add_token(now_s - self._last_s)
        if piece or self._last_s is not None:
            self._last_s = now_s

    def restart(self) -> None:
        """Leaves out the time until the next word, which a tool or a prompt takes."""
        self._last_s = None
