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
from voicedesk.audio.echo.double_talk import DoubleTalk
from voicedesk.audio.voice_activity import FRAME_SAMPLES, EnergyGatedVad, Vad
from voicedesk.conversation.hands_free import wording
from voicedesk.conversation.hands_free.barge_in import BargeInDetector
from voicedesk.conversation.hands_free.endpointing import EndJudge
from voicedesk.conversation.hands_free.utterance import Utterance
from voicedesk.conversation.listening import LONGEST_RECORDING_S
from voicedesk.engines.protocols import Recognizer
from voicedesk.runtime.worker import Worker

_FRAME_S = FRAME_SAMPLES / SPEECH_RATE_HZ
_LEAD_FRAMES = 14  # a judge can be this late for a first word
_KEPT_FRAMES = 96
_GOING_ON_S = 1.6  # speech this soon after a request is more of it
_GIVEN_UP_S = 0.7  # of quiet, after a sound that was no request
_LONGEST_WORDLESS_S = 4.0
_SURELY_SPEECH = 0.93
_SURE_FRAMES_FOR_A_WORD = 2  # a recogniser hears "Yeah" in a chord
_SURE_FRAMES_WITHOUT_WORDS = 24  # longer than a cough or a murmur
_LEAST_ECHO_SHARE, _PLAIN_ECHO_SHARE = 0.11, 0.3  # a person's is about 0.05


class Floor(Protocol):
    """The conversation, as the ear sees it."""

    @property
    def reply_so_far(self) -> str | None:
        """None unless a reply is being prepared or played."""

    def duck(self, how: Ducking) -> None: ...

    def give_to(self, utterance: Utterance) -> None:
        """Ends any reply, and begins a turn."""


@dataclass(frozen=True)
class HandsFreeOptions:
    interruptible: bool = True
    wake_phrase: str = ""
    follow_up_s: float = 0.0


@dataclass(frozen=True)
class TurnModels:
    speech: Vad
    ending: EndJudge
    recognizer: Recognizer
    worker: Worker


class TurnDetector:
    """A reply ducks for any likely voice, is held while that is recognised, and ends only for words."""

    def __init__(self, turn_models: TurnModels, floor: Floor, options: HandsFreeOptions) -> None:
        self.options = options
        self.echoes = 0
        """How often it has heard the assistant's own words."""
        self._turn_models, self._floor = turn_models, floor
        self._speech_in, self._onset = EnergyGatedVad(turn_models.speech), BargeInDetector()
        self._recent: deque[Frame] = deque(maxlen=_KEPT_FRAMES)
        self._likeness = EchoCorrelation()
        self._double_talk: DoubleTalk
        self._now_s = 0.0
        self._sure_frames = 0
        self._engaged_at_s = self._request_ended_at_s = -math.inf
        self._utterance: Utterance | None = None
        self._needs_wake_phrase = self._may_be_echo = self._ignoring = False
        self._duck = Ducking.NONE

    @property
    def is_awake(self) -> bool:
        """Whether a request needs no wake phrase."""
        return not self.options.wake_phrase or self._now_s - self._engaged_at_s <= self.options.follow_up_s

    @property
    def is_busy(self) -> bool:
        """Whether a moment's delay would be noticed."""
        return bool(self._utterance) or self._onset.is_suspected or self._engaged_at_s == self._now_s

    def hear(self, frame: Frame) -> None:
        self._now_s += _FRAME_S
        reply = self._floor.reply_so_far
        if reply is None:
            self._onset.relax()
        else:
            self._engaged_at_s = self._now_s
        if frame.echoing and not self.options.interruptible:
            frame = Frame(np.zeros_like(frame.samples))
        self._recent.append(frame)
        self._weigh(frame)
        if self._utterance:
            self._may_be_echo &= frame.echoing or not self._onset.is_heard
            self._utterance.feed(self._double_talk(frame))
            self._follow(self._utterance, reply)
        elif self._ignoring:
            self._ignoring = self._onset.is_suspected
        elif self._onset.has_begun:
            self._may_be_echo = frame.echoing
            self._set_hush(Ducking.NONE if reply is None else Ducking.HELD)  # first: beginning takes a moment
            self._begin()
        self._set_hush(Ducking.NONE if reply is None else self._wanted_hush())

    def turn_away(self) -> None:
        """Stops hearing, as when a key is pressed. A request keeps its words; other speech is dropped."""
        if (utterance := self._utterance) and utterance.is_taken:
            utterance.cut()
            self._utterance = None
        elif utterance:
            self._drop(utterance)
        self._recent.clear()
        self._onset.forget()
        self._request_ended_at_s, self._ignoring = -math.inf, False
        self._set_hush(Ducking.NONE)

    def _weigh(self, frame: Frame) -> None:
        if not (self._utterance or self._onset.is_suspected):
            self._sure_frames, self._likeness = 0, EchoCorrelation()
        speech = self._speech_in(frame.samples)
        is_doubtful = frame.echoing and self._onset.would_hear(frame, speech)
        if is_doubtful and self._likeness.add(self._recent) >= _PLAIN_ECHO_SHARE:
            speech = 0.0
        self._onset.hear(frame, speech)
        self._sure_frames += speech >= _SURELY_SPEECH

    def _begin(self) -> None:
        turn_models, phrase = self._turn_models, self.options.wake_phrase
        began_s = self._now_s - self._onset.frames * _FRAME_S
        self._needs_wake_phrase = not self.is_awake
        self._utterance = Utterance(
            turn_models.recognizer.open(live=True), turn_models.worker, turn_models.ending, phrase
        )
        self._utterance.follows_closely = began_s - self._request_ended_at_s <= _GOING_ON_S
        opening_frames = min(self._onset.frames + _LEAD_FRAMES, len(self._recent))
        self._double_talk = DoubleTalk([*self._recent], opening_frames)
        self._utterance.feed(self._double_talk.opening)

    def _follow(self, utterance: Utterance, reply: str | None) -> None:
        if utterance.error and not utterance.is_taken:
            raise utterance.error
        if utterance.cancel.cancelled:  # its turn was stopped
            self._drop(utterance)
        elif utterance.is_taken:
            self._engaged_at_s = self._now_s
            if utterance.is_closed or utterance.is_finished or utterance.heard_s >= LONGEST_RECORDING_S:
                self._conclude(utterance)
        elif self._is_request(utterance, reply):
            self._take(utterance, reply)
        elif self._is_hopeless(utterance):
            self._dismiss(utterance, reply)

    def _is_request(self, utterance: Utterance, reply: str | None) -> bool:
        text = utterance.text
        if self._sure_frames < _SURE_FRAMES_FOR_A_WORD or (text and self._sounds_like_echo()):
            return False
        if self._needs_wake_phrase:
            return wording.after_wake_phrase(text, self.options.wake_phrase) is not None
        if reply is None:
            return bool(wording.content_of(text, assent_counts=True))
        if utterance.recognised_s and not text:  # somebody is talking, even if not understood
            return self._sure_frames >= _SURE_FRAMES_WITHOUT_WORDS and not self._may_be_echo
        content = wording.content_of(text, assent_counts=reply.rstrip().endswith("?"))
        # Half of "mm-hm" can be heard as any word.
        return len(content) >= (1 if utterance.is_settled else 2) and not self._is_echo(text, reply)

    def _is_echo(self, text: str, reply: str) -> bool:
        """A voice that goes on after the speaker has fallen silent is a person's, whatever it says."""
        return self._may_be_echo and wording.repeats(text, reply)

    def _sounds_like_echo(self) -> bool:
        """When the delay changes, the canceller lets through enough to be heard as other words."""
        return self._may_be_echo and self._likeness.share >= _LEAST_ECHO_SHARE

    def _is_hopeless(self, utterance: Utterance) -> bool:
        if self._needs_wake_phrase and wording.is_too_late_for(self.options.wake_phrase, utterance.text):
            return True
        if utterance.recognised_s >= _LONGEST_WORDLESS_S:
            return True
        return utterance.is_settled and utterance.quiet_s >= _GIVEN_UP_S and not self._onset.is_suspected

    def _take(self, utterance: Utterance, reply: str | None) -> None:
        utterance.interrupts = reply is not None
        utterance.take()
        self._floor.give_to(utterance)

    def _conclude(self, utterance: Utterance) -> None:
        utterance.conclude()
        self._utterance = None
        self._request_ended_at_s = self._now_s - utterance.quiet_s
        self._recent.clear()
        self._onset.forget()

    def _dismiss(self, utterance: Utterance, reply: str | None) -> None:
        is_echo = self._is_echo(utterance.text, reply or "") or self._sounds_like_echo()
        self.echoes += is_echo
        if is_echo or (self._may_be_echo and not utterance.text):
            self._onset.grow_wary()
        self._drop(utterance)

    def _drop(self, utterance: Utterance) -> None:
        utterance.release()
        self._utterance, self._ignoring = None, bool(utterance.text)
        if not self._ignoring:
            self._onset.forget()

    def _wanted_hush(self) -> Ducking:
        if self._utterance:
            return Ducking.NONE if self._utterance.is_taken else Ducking.HELD
        return Ducking.DUCKED if self._onset.is_suspected and not self._ignoring else Ducking.NONE

    def _set_hush(self, duck: Ducking) -> None:
        if duck is not self._duck:
            self._duck = duck
            self._floor.duck(duck)
