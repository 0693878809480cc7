"""Telling that somebody has begun to speak, over what is left of the assistant's own voice."""

from voicedesk.audio.echo.canceller import Frame

_SPEECH, _LEAST_SURVIVAL = 0.4, 0.13
# The canceller turns a voice down under a loud echo. A clear one that was just heard still counts.
_CLEAR_SPEECH, _LEAST_SURVIVAL_TO_GO_ON = 0.7, 0.05
# Evidence is the probability of speech, summed over frames of 32 ms. One clear frame is enough,
# since the canceller may mute the next ten.
_TO_BEGIN = 0.95
_FADING = 0.25
_WARINESS = 2.0
# The canceller mutes much of a voice under an echo, and ducking takes this long to reach the microphone.
_LINGERING_FRAMES = 12


class BargeInDetector:
    """Weighs how much a sound is like speech, how long it lasts, and how much of it was no echo."""

    def __init__(self) -> None:
        self.frames = 0
        """Since the sound began."""
        self.is_heard = False
        """In the latest frame."""
        self._evidence = 0.0
        self._lingering = 0
        self._needed = _TO_BEGIN

    @property
    def is_suspected(self) -> bool:
        return self._lingering > 0

    @property
    def has_begun(self) -> bool:
        return self._evidence >= self._needed

    def would_hear(self, frame: Frame, speech: float) -> bool:
        goes_on = self.is_heard and speech >= _CLEAR_SPEECH and frame.survival >= _LEAST_SURVIVAL_TO_GO_ON
        return goes_on or (speech >= _SPEECH and frame.survival >= _LEAST_SURVIVAL)

    def hear(self, frame: Frame, speech: float) -> None:
        self.is_heard = self.would_hear(frame, speech)
        if self.is_heard:
            self._evidence = min(self._evidence + speech, self._needed)
        else:
            self._evidence = max(0.0, self._evidence - _FADING)
        self._lingering = _LINGERING_FRAMES if self.is_heard else max(0, self._lingering - 1)
        self.frames = self.frames + 1 if self._lingering else 0

    def forget(self) -> None:
        self._evidence, self._lingering, self.frames = 0.0, 0, 0

    def grow_wary(self) -> None:
        """After a false alarm, so that a poorly cancelled echo cannot make a reply stutter for long."""
        self._needed *= _WARINESS

    def relax(self) -> None:
        self._needed = _TO_BEGIN
