"""Voice activity detection (VAD): where speech begins and ends in a stream of audio."""

from collections import deque
from collections.abc import Callable

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples

FRAME_SAMPLES = 512
Vad = Callable[[Samples], float]
"""A stateful model that takes one stream's frames in order, and returns each one's probability of speech."""

_BLOCK_SAMPLES = 128  # loudness is followed more finely than speech, to notice the voice stopping sooner
_SPEECH_THRESHOLD, _SILENCE_THRESHOLD = 0.5, 0.35
# Summed over a run of frames. Clicks and the onset of music reach about 2, and a clipped "no" over 4.
_EVIDENCE_TO_BEGIN, _EVIDENCE_TO_CONTINUE = 3.0, 1.0
_WARM_UP_FRAMES, _WARM_UP_WEIGHT = 9, 0.55  # a fresh VAD takes most sudden sounds for speech
_HANGOVER_SAMPLES = int(0.35 * SPEECH_RATE_HZ)  # by this much a VAD may miss the end of a word
_HISTORY_BLOCKS = 2 * SPEECH_RATE_HZ // _BLOCK_SAMPLES
_TARGET_PEAK = 0.3
_MAX_GAIN = 300.0
_ABOVE_NOISE = 2.0
_BELOW_VOICE = 0.02
_MIN_POWER = 1e-7
_NOISE_FLOOR_RISE, _GATE_POWER_RATIO, _GATE_HOLD_FRAMES = 1.03, 2.0, 16
# (noise as a share of the loudest sound, seconds): so much of a word's end may lie under that noise.
_MASKED_TAILS = ((0.15, 0.45), (_BELOW_VOICE, 0.15))


class _AutomaticGain:
    """Amplifies quiet audio to about one peak level, since a VAD misses quiet speech."""

    def __init__(self) -> None:
        self._peak = 0.0

    def __call__(self, frame: Samples) -> Samples:
        self._peak = max(float(np.abs(frame).max()), 0.99 * self._peak, _TARGET_PEAK / _MAX_GAIN)
        return frame * max(1.0, _TARGET_PEAK / self._peak)


class EnergyGatedVad:
    """A VAD for a stream that lasts all day. It skips the model while the room's sound is steady."""

    def __init__(self, vad: Vad) -> None:
        self._vad, self._apply_gain = vad, _AutomaticGain()
        self._noise_floor = _MIN_POWER
        self._hold_frames = 0

    def __call__(self, frame: Samples) -> float:
        slope = frame[1:] - frame[:-1]  # leaves out rumble, whose power swings from frame to frame
        power = float(np.dot(slope, slope))
        self._noise_floor = max(_MIN_POWER, min(power, _NOISE_FLOOR_RISE * self._noise_floor))
        self._hold_frames = (
            _GATE_HOLD_FRAMES if power > _GATE_POWER_RATIO * self._noise_floor else self._hold_frames - 1
        )
        amplified = self._apply_gain(frame)
        return self._vad(amplified) if self._hold_frames > 0 and power else 0.0


class VoiceActivity:
    """Tracks where speech starts and ends. Positions count samples from the start of the stream.

    Without a VAD, anything well above the room's noise counts as speech.
    """

    def __init__(self, vad: Vad | None) -> None:
        self._vad = vad or self._energy_vad
        self.position = 0
        self.voice_start: int | None = None
        """Where the voice began, since `reset_voice_start` was last called."""
        self.voice_end = 0
        self.probability = 0.0
        """The probability that the latest whole frame is speech. A low one during warm-up counts as 0."""
        self._speech_end: int | None = None  # according to the VAD
        self._run_start = self._vad_frames = 0
        self._evidence = 0.0
        self._levels: deque[float] = deque(maxlen=_HISTORY_BLOCKS)
        self._blocks: list[Samples] = []
        self._unread: Samples = np.zeros(0, np.float32)
        self._apply_gain = _AutomaticGain()
        self._threshold = 0.0
        self._masked_tail_s = 0.0

    @property
    def pause(self) -> int:
        """The number of samples since the VAD last detected speech."""
        return self.position - (self._speech_end or 0)

    def reset_voice_start(self) -> None:
        self.voice_start = None

    def feed(self, samples: Samples) -> None:
        audio = np.concatenate([self._unread, samples])
        whole = len(audio) // _BLOCK_SAMPLES * _BLOCK_SAMPLES
        blocks, self._unread = audio[:whole].reshape(-1, _BLOCK_SAMPLES), audio[whole:]
        for block, level in zip(blocks, blocks.std(axis=1).tolist(), strict=True):
            self.position += _BLOCK_SAMPLES
            self._levels.append(level)
            self._blocks.append(block)
            if len(self._blocks) * _BLOCK_SAMPLES == FRAME_SAMPLES:
                self._process_frame(np.concatenate(self._blocks))
                self._blocks.clear()
            if self._speech_end and self._may_be_voice(level):
                self.voice_end = self.position

    def _may_be_voice(self, level: float) -> bool:
        if level > self._threshold and self.pause <= _HANGOVER_SAMPLES:
            return True
        return self.pause < self._masked_tail_s * SPEECH_RATE_HZ

    def _process_frame(self, frame: Samples) -> None:
        noise, loudest = self._noise_level(), max(self._levels)
        self._threshold = max(_ABOVE_NOISE * noise, _BELOW_VOICE * loudest)
        self._masked_tail_s = next((tail_s for share, tail_s in _MASKED_TAILS if noise > share * loudest), 0)
        # After digital silence, which muted and gated microphones give, a VAD misses speech in noise.
        self._vad_frames += (has_sound := bool(frame.any()))
        probability = self._vad(self._apply_gain(frame)) if has_sound else 0.0
        weighted = probability * (1 if self._vad_frames > _WARM_UP_FRAMES else _WARM_UP_WEIGHT)
        self.probability = (
            weighted if self._vad_frames > _WARM_UP_FRAMES or weighted >= _SPEECH_THRESHOLD else 0.0
        )
        if probability < (_SILENCE_THRESHOLD if self._evidence else _SPEECH_THRESHOLD):
            self._evidence, self._run_start = 0.0, self.position
            return
        self._evidence += weighted
        if self._evidence >= (_EVIDENCE_TO_BEGIN if self.voice_start is None else _EVIDENCE_TO_CONTINUE):
            if self.voice_start is None:
                self.voice_start = self._run_start
            if self.pause > FRAME_SAMPLES:  # new speech counts, however faint
                self.voice_end = self.position
            self._speech_end = self.position

    def _noise_level(self) -> float:
        return sorted(self._levels)[len(self._levels) // 10]

    def _energy_vad(self, frame: Samples) -> float:
        quietest = min(filter(None, self._levels), default=0.0)  # digital silence is not the room's noise
        return float(self._levels[-1] > 4 * max(self._noise_level(), quietest))
