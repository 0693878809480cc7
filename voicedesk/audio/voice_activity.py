"""Following a stream of audio to tell where the voice is."""

from collections import deque
from collections.abc import Callable

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples

FRAME_SAMPLES = 512
Vad = Callable[[Samples], float]
"""Hears one stream, frame by frame, and gives the probability that each is speech."""

_BLOCK_SAMPLES = 128  # loudness is followed more finely than speech, to notice the voice stopping sooner
_ENTER, _LEAVE = 0.5, 0.35
# Summed over a run of frames. Clicks and the onset of music reach about 2, and a clipped "no" over 4.
_EVIDENCE_TO_BEGIN, _EVIDENCE_TO_GO_ON = 3.0, 1.0
_SETTLING_FRAMES, _UNSETTLED_TRUST = 9, 0.55  # a fresh judge takes most sudden sounds for speech
_JUDGE_EARLY_SAMPLES = int(0.35 * SPEECH_RATE_HZ)  # by this much a judge may miss the end of a word
_HISTORY_BLOCKS = 2 * SPEECH_RATE_HZ // _BLOCK_SAMPLES
_JUDGED_PEAK = 0.3
_MOST_GAIN = 300.0
_ABOVE_NOISE = 2.0
_BELOW_VOICE = 0.02
_LEAST_POWER = 1e-7
_STEADY_RISE, _STIR, _ALERT_FRAMES = 1.03, 2.0, 16
# (noise as a share of the loudest sound, seconds): so much of a word's end may lie under that noise.
_HIDDEN_TAILS = ((0.15, 0.45), (_BELOW_VOICE, 0.15))


class _Amplifier:
    """Judges miss quiet speech, so they hear everything at about one level."""

    def __init__(self) -> None:
        self._peak = 0.0

    def __call__(self, frame: Samples) -> Samples:
        self._peak = max(float(np.abs(frame).max()), 0.99 * self._peak, _JUDGED_PEAK / _MOST_GAIN)
        return frame * max(1.0, _JUDGED_PEAK / self._peak)


class EnergyGatedVad:
    """A judge for a stream that lasts all day. It rests while the room's sound is steady."""

    def __init__(self, judge: Vad) -> None:
        self._judge, self._amplified = judge, _Amplifier()
        self._steady_power = _LEAST_POWER
        self._alert_frames = 0

    def __call__(self, frame: Samples) -> float:
        slope = frame[1:] - frame[:-1]  # leaves out rumble, whose power swings from frame to frame
        power = float(np.dot(slope, slope))
        self._steady_power = max(_LEAST_POWER, min(power, _STEADY_RISE * self._steady_power))
        self._alert_frames = _ALERT_FRAMES if power > _STIR * self._steady_power else self._alert_frames - 1
        amplified = self._amplified(frame)
        return self._judge(amplified) if self._alert_frames > 0 and power else 0.0


class VoiceActivity:
    """Positions count samples from the start of the stream.

    Without a judge, anything well above the room's noise counts as speech.
    """

    def __init__(self, judge: Vad | None) -> None:
        self._judge = judge or self._judge_by_loudness
        self.position = 0
        self.voice_start: int | None = None
        """Where the voice began, since `forget_voice` was last called."""
        self.voice_end = 0
        self.probability = 0.0
        """That the latest whole frame is speech. The doubts of a fresh judge count as 0."""
        self._speech_end: int | None = None  # as the judge has it
        self._run_start = self._judged_frames = 0
        self._evidence = 0.0
        self._levels: deque[float] = deque(maxlen=_HISTORY_BLOCKS)
        self._blocks: list[Samples] = []
        self._unread: Samples = np.zeros(0, np.float32)
        self._amplified = _Amplifier()
        self._threshold = 0.0
        self._hidden_tail_s = 0.0

    @property
    def pause(self) -> int:
        """For how long the judge has heard no speech."""
        return self.position - (self._speech_end or 0)

    def forget_voice(self) -> None:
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
                self._hear_frame(np.concatenate(self._blocks))
                self._blocks.clear()
            if self._speech_end and self._may_be_voice(level):
                self.voice_end = self.position

    def _may_be_voice(self, level: float) -> bool:
        if level > self._threshold and self.pause <= _JUDGE_EARLY_SAMPLES:
            return True
        return self.pause < self._hidden_tail_s * SPEECH_RATE_HZ

    def _hear_frame(self, frame: Samples) -> None:
        noise, loudest = self._noise(), max(self._levels)
        self._threshold = max(_ABOVE_NOISE * noise, _BELOW_VOICE * loudest)
        self._hidden_tail_s = next((tail_s for share, tail_s in _HIDDEN_TAILS if noise > share * loudest), 0)
        # After digital silence, which muted and gated microphones give, a judge misses speech in noise.
        self._judged_frames += (has_sound := bool(frame.any()))
        probability = self._judge(self._amplified(frame)) if has_sound else 0.0
        trusted = probability * (1 if self._judged_frames > _SETTLING_FRAMES else _UNSETTLED_TRUST)
        self.probability = trusted if self._judged_frames > _SETTLING_FRAMES or trusted >= _ENTER else 0.0
        if probability < (_LEAVE if self._evidence else _ENTER):
            self._evidence, self._run_start = 0.0, self.position
            return
        self._evidence += trusted
        if self._evidence >= (_EVIDENCE_TO_BEGIN if self.voice_start is None else _EVIDENCE_TO_GO_ON):
            if self.voice_start is None:
                self.voice_start = self._run_start
            if self.pause > FRAME_SAMPLES:  # new speech counts, however faint
                self.voice_end = self.position
            self._speech_end = self.position

    def _noise(self) -> float:
        return sorted(self._levels)[len(self._levels) // 10]

    def _judge_by_loudness(self, frame: Samples) -> float:
        quietest = min(filter(None, self._levels), default=0.0)  # digital silence is not the room's noise
        return float(self._levels[-1] > 4 * max(self._noise(), quietest))
