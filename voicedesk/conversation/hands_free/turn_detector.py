"""Deciding, frame by frame, when somebody is talking to the assistant."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.device.monitor import Ducking
from voicedesk.audio.echo.canceller import Frame
from voicedesk.audio.echo.correlation import EchoCorrelation
from voicedesk.audio.echo.double_talk import DoubleTalkRecovery
from voicedesk.audio.voice_activity import FRAME_SAMPLES, EnergyGatedVad, Vad
from voicedesk.conversation.hands_free import wording
from voicedesk.conversation.hands_free.barge_in import BargeInDetector
from voicedesk.conversation.hands_free.endpointing import EndOfTurnModel
from voicedesk.conversation.hands_free.utterance import Utterance
from voicedesk.conversation.listening import MAX_RECORDING_S
from voicedesk.engines.protocols import Recognizer
from voicedesk.runtime.worker import Worker

_FRAME_S = FRAME_SAMPLES / SPEECH_RATE_HZ
_PRE_ROLL_FRAMES = 14  # the VAD can be this late for a first word
_HISTORY_FRAMES = 96
_CONTINUATION_WINDOW_S = 1.6  # speech this soon after a request continues it
_CANCELLER_CONVERGES_S = 1.5  # of playback. Until then it mutes the user as well as the echo
_REJECT_AFTER_SILENCE_S = 0.7  # after a sound that was no request
_REJECT_AFTER_RECOGNISING_S = 4.0
_CONFIDENT_SPEECH = 0.93
_MIN_CONFIDENT_FRAMES = 2  # a recogniser transcribes a chord as "Yeah"
_MIN_CONFIDENT_FRAMES_WITHOUT_WORDS = 24  # longer than a cough or a murmur
_MIN_ECHO_SHARE, _CERTAIN_ECHO_SHARE = 0.11, 0.3  # a person's is about 0.05


class TurnHost(Protocol):
    """What the turn detector needs of the conversation."""

    @property
    def reply_so_far(self) -> str | None:
        """The text of the reply that is being prepared or played, or None if there is none."""

    def duck(self, how: Ducking) -> None: ...

    def begin_turn(self, utterance: Utterance) -> None:
        """Ends any reply, and begins a turn for the utterance."""


@dataclass(frozen=True)
class HandsFreeOptions:
    """The user's hands-free settings."""

    interruptible: bool = True
    wake_phrase: str = ""
    follow_up_s: float = 0.0
    """For how long after a turn a request needs no wake phrase."""


@dataclass(frozen=True)
class TurnModels:
    """The VAD, the end-of-turn model and the recogniser, and the worker that runs the last two."""

    speech: Vad
    ending: EndOfTurnModel
    recognizer: Recognizer
    worker: Worker


class TurnDetector:
    """Finds requests and interruptions in the microphone's frames.

    A reply ducks for any likely voice, is paused while that is recognised, and ends only for words.
    """

    def __init__(self, turn_models: TurnModels, host: TurnHost, options: HandsFreeOptions) -> None:
        self.options = options
        self.echoes = 0
        """How many utterances were rejected as the assistant's own echo."""
        self._turn_models, self._host = turn_models, host
        self._vad, self._barge_in = EnergyGatedVad(turn_models.speech), BargeInDetector()
        self._recent: deque[Frame] = deque(maxlen=_HISTORY_FRAMES)
        self._correlation = EchoCorrelation()
        self._double_talk: DoubleTalkRecovery
        self._now_s = self._played_s = 0.0
        self._confident_frames = 0
        self._engaged_at_s = self._request_ended_at_s = -math.inf
        self._utterance: Utterance | None = None
        self._needs_wake_phrase = self._may_be_echo = self._ignoring = False
        self._ducking = Ducking.NONE

    @property
    def is_awake(self) -> bool:
        """Whether a request needs no wake phrase."""
        return not self.options.wake_phrase or self._now_s - self._engaged_at_s <= self.options.follow_up_s

    @property
    def is_busy(self) -> bool:
        """Whether a moment's delay would be noticed."""
        return bool(self._utterance) or self._barge_in.is_suspected or self._engaged_at_s == self._now_s

    def process(self, frame: Frame) -> None:
        """Processes the next frame."""
        self._now_s += _FRAME_S
        self._played_s += _FRAME_S * bool(frame.echoing and frame.reference.any())
        reply = self._host.reply_so_far
        if reply is None:
            self._barge_in.reset_threshold()
        else:
            self._engaged_at_s = self._now_s
        if frame.echoing and not self.options.interruptible:
            frame = Frame(np.zeros_like(frame.samples))
        self._recent.append(frame)
        self._detect_speech(frame)
        if self._utterance:
            self._may_be_echo &= frame.echoing or not self._barge_in.is_voiced
            self._utterance.feed(self._double_talk(frame))
            self._advance(self._utterance, reply)
        elif self._ignoring:
            self._ignoring = self._barge_in.is_suspected
        elif self._barge_in.is_confirmed:
            self._may_be_echo = frame.echoing
            # The reply is paused first, since opening takes a moment.
            self._set_ducking(Ducking.NONE if reply is None else Ducking.HELD)
            self._open_utterance()
        self._set_ducking(self._wanted_ducking(reply))

    def suspend(self) -> None:
        """Stops detecting, as when a key is pressed. A request keeps its words; other speech is dropped."""
        if (utterance := self._utterance) and utterance.is_accepted:
            utterance.end_recording()
            self._utterance = None
        elif utterance:
            self._drop(utterance)
        self._recent.clear()
        self._barge_in.reset()
        self._request_ended_at_s, self._ignoring = -math.inf, False
        self._set_ducking(Ducking.NONE)

    def _detect_speech(self, frame: Frame) -> None:
        if not (self._utterance or self._barge_in.is_suspected):
            self._confident_frames, self._correlation = 0, EchoCorrelation()
        speech = self._vad(frame.samples)
        may_be_echo = frame.echoing and self._barge_in.counts_as_voice(frame, speech)
        if may_be_echo and self._correlation.add(self._recent) >= _CERTAIN_ECHO_SHARE:
            speech = 0.0
        self._barge_in.update(frame, speech)
        self._confident_frames += speech >= _CONFIDENT_SPEECH

    def _open_utterance(self) -> None:
        turn_models, phrase = self._turn_models, self.options.wake_phrase
        began_s = self._now_s - self._barge_in.frames * _FRAME_S
        self._needs_wake_phrase = not self.is_awake
        self._utterance = Utterance(
            turn_models.recognizer.open(live=True), turn_models.worker, turn_models.ending, phrase
        )
        self._utterance.follows_closely = began_s - self._request_ended_at_s <= _CONTINUATION_WINDOW_S
        opening_frames = min(self._barge_in.frames + _PRE_ROLL_FRAMES, len(self._recent))
        self._double_talk = DoubleTalkRecovery([*self._recent], opening_frames)
        self._utterance.feed(self._double_talk.opening)

    def _advance(self, utterance: Utterance, reply: str | None) -> None:
        if utterance.error and not utterance.is_accepted:
            raise utterance.error
        if utterance.cancel.cancelled:  # its turn was stopped
            self._drop(utterance)
        elif utterance.is_accepted:
            self._engaged_at_s = self._now_s
            if utterance.is_closed or utterance.is_finished or utterance.audio_s >= MAX_RECORDING_S:
                self._finish(utterance)
        elif self._is_request(utterance, reply):
            self._accept(utterance, reply)
        elif self._should_reject(utterance):
            self._reject(utterance, reply)

    def _is_request(self, utterance: Utterance, reply: str | None) -> bool:
        text = utterance.text
        if self._confident_frames < _MIN_CONFIDENT_FRAMES or (text and self._sounds_like_echo()):
            return False
        if self._needs_wake_phrase:
            return wording.after_wake_phrase(text, self.options.wake_phrase) is not None
        if reply is None:
            return bool(wording.content_words(text, assent_counts=True))
        if utterance.recognised_s and not text:  # somebody is talking, even if not understood
            return self._confident_frames >= _MIN_CONFIDENT_FRAMES_WITHOUT_WORDS and not self._may_be_echo
        content = wording.content_words(text, assent_counts=reply.rstrip().endswith("?"))
        # Half of "mm-hm" can be recognised as any word.
        return len(content) >= (1 if utterance.is_settled else 2) and not self._is_echo(text, reply)

    def _is_echo(self, text: str, reply: str) -> bool:
        """Whether the text repeats the reply. Speech that outlasts the playback is never an echo."""
        return self._may_be_echo and wording.is_part_of_reply(text, reply)

    def _sounds_like_echo(self) -> bool:
        """Whether the waveform matches the playback.

        When the delay changes, the canceller lets through enough to be recognised as other words.
        """
        return self._may_be_echo and self._correlation.share >= _MIN_ECHO_SHARE

    def _should_reject(self, utterance: Utterance) -> bool:
        if self._needs_wake_phrase and wording.lacks_wake_phrase(self.options.wake_phrase, utterance.text):
            return True
        if utterance.recognised_s >= _REJECT_AFTER_RECOGNISING_S:
            return True
        return (
            utterance.is_settled
            and utterance.quiet_s >= _REJECT_AFTER_SILENCE_S
            and not self._barge_in.is_suspected
        )

    def _accept(self, utterance: Utterance, reply: str | None) -> None:
        utterance.interrupts = reply is not None
        utterance.accept()
        self._host.begin_turn(utterance)

    def _finish(self, utterance: Utterance) -> None:
        utterance.finish()
        self._utterance = None
        self._request_ended_at_s = self._now_s - utterance.quiet_s
        self._recent.clear()
        self._barge_in.reset()

    def _reject(self, utterance: Utterance, reply: str | None) -> None:
        is_echo = self._is_echo(utterance.text, reply or "") or self._sounds_like_echo()
        self.echoes += is_echo
        if is_echo or (self._may_be_echo and not utterance.text):
            self._barge_in.raise_threshold()
        self._drop(utterance)

    def _drop(self, utterance: Utterance) -> None:
        utterance.release()
        self._utterance, self._ignoring = None, bool(utterance.text)
        if not self._ignoring:
            self._barge_in.reset()

    def _wanted_ducking(self, reply: str | None) -> Ducking:
        if self._utterance and self._utterance.is_accepted:
            return Ducking.NONE
        may_go_on = self._now_s - self._request_ended_at_s <= _CONTINUATION_WINDOW_S
        if may_go_on and self._played_s < _CANCELLER_CONVERGES_S:  # the rest of the request would be muted
            return Ducking.HELD
        if reply is None:
            return Ducking.NONE
        if self._utterance:
            return Ducking.HELD
        return Ducking.DUCKED if self._barge_in.is_suspected and not self._ignoring else Ducking.NONE

    def _set_ducking(self, duck: Ducking) -> None:
        if duck is not self._ducking:
            self._ducking = duck
            self._host.duck(duck)
