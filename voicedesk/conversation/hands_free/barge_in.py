"""Detecting barge-in: that somebody has begun to speak, over the residual echo of the assistant's voice."""

from voicedesk.audio.echo.canceller import Frame

_MIN_SPEECH, _MIN_RESIDUAL = 0.4, 0.13
# The canceller turns a voice down under a loud echo. A clear one counts if the last frame was voiced.
_CLEAR_SPEECH, _MIN_RESIDUAL_TO_CONTINUE = 0.7, 0.05
# Evidence is the probability of speech, summed over frames of 32 ms. One clear frame is enough,
# since the canceller may mute the next ten.
_BASE_THRESHOLD = 0.95
_EVIDENCE_DECAY = 0.25
_THRESHOLD_GROWTH = 2.0
# The canceller mutes much of a voice under an echo, and ducking takes this long to reach the microphone.
_HANGOVER_FRAMES = 12


class BargeInDetector:
    """Detects the onset of speech from the VAD's probability, its duration, and its share of echo."""

    def __init__(self) -> None:
        self.frames = 0
        """The number of frames since the sound began."""
        self.is_voiced = False
        """Whether the latest frame counted as a person's voice."""
        self._evidence = 0.0
        self._hangover = 0
        self._threshold = _BASE_THRESHOLD

    @property
    def is_suspected(self) -> bool:
        """Whether a recent frame was voiced, which is enough to duck a reply."""
        return self._hangover > 0

    @property
    def is_confirmed(self) -> bool:
        """Whether there is enough evidence to start recognising."""
        return self._evidence >= self._threshold

    def counts_as_voice(self, frame: Frame, speech_probability: float) -> bool:
        continues = (
            self.is_voiced
            and speech_probability >= _CLEAR_SPEECH
            and frame.residual_ratio >= _MIN_RESIDUAL_TO_CONTINUE
        )
        return continues or (speech_probability >= _MIN_SPEECH and frame.residual_ratio >= _MIN_RESIDUAL)

    def update(self, frame: Frame, speech_probability: float) -> None:
        self.is_voiced = self.counts_as_voice(frame, speech_probability)
        if self.is_voiced:
            self._evidence = min(self._evidence + speech_probability, self._threshold)
        else:
            self._evidence = max(0.0, self._evidence - _EVIDENCE_DECAY)
        self._hangover = _HANGOVER_FRAMES if self.is_voiced else max(0, self._hangover - 1)
        self.frames = self.frames + 1 if self._hangover else 0

    def reset(self) -> None:
        self._evidence, self._hangover, self.frames = 0.0, 0, 0

    def raise_threshold(self) -> None:
        """Demands more evidence after a false alarm, so that an echo cannot make a reply stutter for long."""
        self._threshold *= _THRESHOLD_GROWTH

    def reset_threshold(self) -> None:
        self._threshold = _BASE_THRESHOLD
