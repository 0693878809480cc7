"""A simulated room with a loudspeaker, a microphone and the real turn detector. Time is the audio's own.

The conversation is faked: a request is logged, and answered with a given sound.
"""

import heapq
import itertools
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ as RATE_HZ
from voicedesk.audio.device.monitor import Ducking
from voicedesk.audio.echo.canceller import EchoFilter
from voicedesk.cancel import Cancelled
from voicedesk.conversation.hands_free.turn_detector import HandsFreeOptions, TurnDetector, TurnModels
from voicedesk.conversation.hands_free.utterance import Part, Utterance

_BLOCK = RATE_HZ // 25  # as the microphone hands them over
_BLOCK_S = _BLOCK / RATE_HZ
_MAX_JUMP_S = 0.04
_TAPS = np.arange(-15, 17)
_JOB_S = 0.5  # a recognition pass or an end-of-turn score, on two slow cores
_THINKING_S = 0.5
_MAX_DURATION_S = 900
NOTHING = np.zeros(0, np.float32)


@dataclass(frozen=True)
class Acoustics:
    echo_db: float = -6.0
    delay_s: float = 0.12
    reverberation_s: float = 0.0
    """The reverberation time (RT60). The reverberation holds as much energy as the direct sound."""
    clips_at: float = 1.0
    drift_ppm: float = 0.0
    jumps_per_s: float = 0.0
    """How often the delay changes by up to 40 ms, as when a busy machine lets a device underrun."""
    hiss: float = 0.001


@dataclass
class Request:
    began_s: float
    continues_previous: bool
    text: str = ""
    ended_s: float | None = None
    utterance: Utterance | None = field(default=None, compare=False, repr=False)

    def voice_stopped(self):
        pass

    def on_partial(self, text, while_current):
        pass

    def failed(self, error):
        raise error

    def recorded(self, ending):
        self.text, self.ended_s = self.utterance.request, -1.0

    def on_transcript(self, transcript):
        pass


@dataclass
class RunLog:
    """The turns, changes of ducking and interruptions of one run."""

    turns: list[Request] = field(default_factory=list)
    duckings: list[tuple[float, Ducking]] = field(default_factory=list)
    interruptions: int = 0

    @property
    def requests(self):
        """What the conversation is left with, once parts have been joined."""
        kept = [
            turn
            for turn, after in itertools.pairwise([*self.turns, None])
            if not (after and after.continues_previous)
        ]
        return [turn.text for turn in kept if turn.text]

    def first(self, duck):
        return next((at_s for at_s, each in self.duckings if each is duck), None)


class Room:
    def __init__(self, new_vad, ending, recognizer, acoustics=None, options=None, seed=0):
        self.now_s = 0.0
        self.answer = NOTHING
        """What each request is answered with."""
        self._acoustics = acoustics = acoustics or Acoustics()
        self._random = np.random.default_rng(seed)
        self._response = _impulse_response(acoustics, self._random)
        self._echo_signal = np.zeros(_MAX_DURATION_S * RATE_HZ, np.float32)  # by the speaker's clock
        self._captured_samples = self._played_samples = 0
        self._delay_s = acoustics.delay_s
        self._filter = EchoFilter()
        self.detector = TurnDetector(
            TurnModels(new_vad(), ending, recognizer, self), self, options or HandsFreeOptions()
        )
        self._jobs, self._arrivals = [], itertools.count()
        self._ducking, self._gain = Ducking.NONE, 1.0
        self._reply, self._reply_text, self._utterance = NOTHING, "", None
        self._log = RunLog()

    def run(self, sound=NOTHING, reply=NOTHING, reply_text="", after_s=1.0):
        """Plays the reply while the microphone gets the sound, until both end. Times count from now."""
        self._log, self._began_s = RunLog(), self.now_s
        self._reply, self._reply_text = reply, reply_text
        rest_s = 0.0
        while rest_s < after_s:
            self._step(np.pad(sound[:_BLOCK], (0, max(0, _BLOCK - len(sound)))))
            sound = sound[_BLOCK:]
            is_open = self._log.turns and self._log.turns[-1].ended_s is None
            rest_s = 0.0 if sound.size or self._reply.size or is_open else rest_s + _BLOCK_S
        return self._log

    # As the detector's `TurnHost`.

    @property
    def reply_so_far(self):
        return self._reply_text if self._reply.size else None

    def duck(self, how):
        self._ducking = how
        self._log.duckings.append((self.now_s - self._began_s, how))

    def begin_turn(self, utterance):
        self._log.interruptions += bool(self._reply.size)
        if utterance.follows_closely and self._log.turns and self._reply.size:
            utterance.earlier = Part(self._log.turns[-1].text, NOTHING)
        self._reply = NOTHING
        began_s = self.now_s - self._began_s
        self._log.turns.append(Request(began_s, bool(utterance.earlier), utterance=utterance))
        utterance.report_to(self._log.turns[-1])

    # As the detector's `Worker`.

    def submit(self, priority, steps, cancel, on_error):
        heapq.heappush(self._jobs, (self.now_s + _JOB_S, next(self._arrivals), steps, cancel))

    def _step(self, sound):
        played = self._play()
        captured = sound + self._echo() + self._random.normal(0, self._acoustics.hiss, _BLOCK)
        self.now_s = self._captured_samples / RATE_HZ
        while self._jobs and self._jobs[0][0] <= self.now_s:
            *_, steps, cancel = heapq.heappop(self._jobs)
            with suppress(Cancelled):
                cancel.check()
                list(steps)
        for frame in self._filter(captured.clip(-1, 1).astype(np.float32), played):
            self.detector.process(frame)
        if self._log.turns and (turn := self._log.turns[-1]).ended_s == -1:
            turn.ended_s = self.now_s - self._began_s
            if turn.text and self.answer.size:
                self._reply, self._reply_text = np.pad(self.answer, (round(_THINKING_S * RATE_HZ), 0)), ""

    def _play(self):
        length = (
            round((self._captured_samples + _BLOCK) * (1 + self._acoustics.drift_ppm / 1e6))
            - self._played_samples
        )
        block = np.zeros(length, np.float32)
        if self._ducking is not Ducking.HELD and self._reply.size:
            taken, self._reply = self._reply[:length], self._reply[length:]
            block[: len(taken)] = taken * np.interp(
                np.arange(len(taken)), [0, 160], [self._gain, self._ducking.value]
            )
            driven = block.clip(-self._acoustics.clips_at, self._acoustics.clips_at)
            size = 1 << (length + len(self._response)).bit_length()
            sound = np.fft.irfft(np.fft.rfft(driven, size) * np.fft.rfft(self._response, size))
            self._echo_signal[self._played_samples : self._played_samples + size] += sound
        self._gain = self._ducking.value
        self._played_samples += length
        return block

    def _echo(self):
        moments = self._captured_samples + np.arange(_BLOCK)
        self._captured_samples += _BLOCK
        if (jumps_per_s := self._acoustics.jumps_per_s) and self._random.random() < jumps_per_s * _BLOCK_S:
            self._delay_s = self._acoustics.delay_s + self._random.uniform(0, _MAX_JUMP_S)
        positions = moments * (1 + self._acoustics.drift_ppm / 1e6) - round(self._delay_s * RATE_HZ)
        if not self._acoustics.drift_ppm:
            return self._echo_signal[positions.astype(int)]
        whole = np.floor(positions).astype(int)
        offsets = _TAPS - (positions - whole)[:, None]
        weights = np.sinc(offsets) * np.cos(np.pi * offsets / len(_TAPS)) ** 2
        return (self._echo_signal[whole[:, None] + _TAPS] * weights).sum(axis=1)


def _impulse_response(acoustics, random):
    response = np.zeros(1 + round(acoustics.reverberation_s * RATE_HZ))
    if acoustics.reverberation_s:
        response = random.normal(size=len(response)) * np.logspace(0, -3, len(response))
        response /= np.linalg.norm(response)
    response[0] = 1
    return response / np.linalg.norm(response) * 10 ** (acoustics.echo_db / 20)


def silence(seconds):
    return np.zeros(round(seconds * RATE_HZ), np.float32)


def cough(seed=0):
    """Returns a synthetic cough: two bursts of breath noise, each with a rough voiced start."""
    random, time_s = np.random.default_rng(seed), np.arange(RATE_HZ // 4) / RATE_HZ
    breath = np.convolve(random.normal(size=len(time_s)), np.hanning(9), "same")
    voiced = np.sign(np.sin(2 * np.pi * random.uniform(110, 220) * time_s)) * np.exp(-time_s / 0.05)
    burst = (breath + np.convolve(voiced, np.hanning(15), "same") / 3) * np.exp(-time_s / 0.07)
    return (0.1 * np.concatenate([burst, silence(0.08), 0.7 * burst]) / burst.std()).astype(np.float32)


def from_first_word(speech):
    block = RATE_HZ // 100
    levels = speech[: len(speech) // block * block].reshape(-1, block).std(axis=1)
    return speech[np.flatnonzero(levels > 0.1 * levels.max())[0] * block :]
