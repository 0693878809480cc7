"""Speech of any length for a model that hears one short clip at a time."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.voice_activity import FRAME_SAMPLES, SpeechJudge, VoiceActivity
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import Transcript, Word

HearClip = Callable[[Samples, CancelToken], list[Word]]

_LOOK_BACK_S = 1.0  # in noise a judge can miss the first words, so any sound this soon before is heard too
_LEAD_S = 0.25
_KEPT_S = 1.5  # before speech has been confirmed
_FAINT = 0.03
_QUIETEST_PEAK = 0.1
_TAIL_S = 0.4
_SHORTEST_TAIL_S = 0.2  # a clip that stops on a word makes the model guess at the next, so silence is added
_LONGEST_PIECE_S = 24
_LONG_PAUSE_S = 1.5
_WENT_ON_S = 0.6  # a shorter pause is cut only once speech has gone on, or a last syllable would be alone
# (piece, pause): once a piece is this long, a pause this long ends it. Context makes for better text,
# but in a live stream the last piece is heard while the user waits.
_LIVE_CUTS = ((4, 0.25), (8, 0.1))
_FILE_CUTS = ((15, 0.25), (20, 0.1))


@dataclass(frozen=True)
class PiecewiseRecognizer:
    hear: HearClip
    new_judge: Callable[[], SpeechJudge] | None

    def open(self, *, live: bool) -> "PiecewiseStream":
        activity = VoiceActivity(self.new_judge() if self.new_judge else None)
        return PiecewiseStream(self.hear, activity, _LIVE_CUTS if live else _FILE_CUTS)


@dataclass(frozen=True)
class _Piece:
    start: int
    audio: Samples


class PiecewiseStream:
    """Cuts the stream at pauses. Stretches without speech never reach the model, which would invent words."""

    def __init__(
        self, hear: HearClip, activity: VoiceActivity, cuts: tuple[tuple[float, float], ...]
    ) -> None:
        self._hear, self._activity, self._cuts = hear, activity, cuts
        self._lock = threading.Lock()
        self._open: deque[Samples] = deque()
        self._open_start = self._fed = self._cut_at = 0
        self._closed: deque[_Piece] = deque()
        self._committed: list[Word] = []

    @property
    def heard_s(self) -> float:
        return self._fed / SPEECH_RATE_HZ

    @property
    def voice_end_s(self) -> float:
        return self._activity.voice_end / SPEECH_RATE_HZ

    def feed(self, samples: Samples) -> None:
        # Split on frame boundaries, so that the cuts do not depend on how the audio arrives.
        first_boundary = FRAME_SAMPLES - self._fed % FRAME_SAMPLES
        for part in np.split(samples, range(first_boundary, len(samples), FRAME_SAMPLES)):
            with self._lock:
                self._activity.feed(part)
                self._open.append(part)
                self._fed += len(part)
                if len(part) and self._fed % FRAME_SAMPLES == 0:
                    self._cut_if_due()

    def commit(self, cancel: CancelToken) -> None:
        while self._closed:
            self._committed += self._words(self._closed[0], cancel)
            self._closed.popleft()  # only now, so that a cancelled piece is heard again

    def transcribe(self, cancel: CancelToken) -> Transcript:
        while True:
            self.commit(cancel)
            with self._lock:
                if not self._closed:
                    heard_s, rest = self.heard_s, self._spoken_part()
                    break
        return Transcript((*self._committed, *(self._words(rest, cancel) if rest else ())), heard_s)

    def _cut_if_due(self) -> None:
        if self._activity.voice_start is None:
            while self._fed - self._open_start - len(self._open[0]) >= _KEPT_S * SPEECH_RATE_HZ:
                self._open_start += len(self._open.popleft())
            return
        piece_s = (self._fed - self._open_start) / SPEECH_RATE_HZ
        pause_s = min(self._activity.pause, self._fed - self._activity.voice_end) / SPEECH_RATE_HZ
        if pause_s >= _LONG_PAUSE_S:
            self._close_at(self._fed - int(pause_s / 2 * SPEECH_RATE_HZ))
            self._activity.forget_voice()
        elif self._cut_at and self._activity.voice_end > self._cut_at + _WENT_ON_S * SPEECH_RATE_HZ:
            self._close_at(self._cut_at)
        elif piece_s >= _LONGEST_PIECE_S:
            self._close_at(self._open_start + _quietest_late_point(np.concatenate(self._open)))
        elif any(piece_s >= length_s and pause_s >= needed_s for length_s, needed_s in self._cuts):
            self._cut_at = self._fed - int(pause_s / 2 * SPEECH_RATE_HZ)

    def _close_at(self, position: int) -> None:
        if (piece := self._spoken_part()) and position > piece.start:
            self._closed.append(_Piece(piece.start, piece.audio[: position - piece.start]))
        self._open = deque([np.concatenate(self._open)[position - self._open_start :]])
        self._open_start, self._cut_at = position, 0

    def _spoken_part(self) -> _Piece | None:
        activity = self._activity
        if activity.voice_start is None or activity.voice_end <= self._open_start:
            return None
        start = max(self._open_start, activity.voice_start - int(_LOOK_BACK_S * SPEECH_RATE_HZ))
        end = max(activity.voice_end, activity.position - activity.pause) + int(_TAIL_S * SPEECH_RATE_HZ)
        audio = np.concatenate(self._open)[start - self._open_start : end - self._open_start]
        first_sound = int((np.abs(audio) > _FAINT * np.abs(audio).max()).argmax())
        silence = max(0, min(first_sound, activity.voice_start - start) - int(_LEAD_S * SPEECH_RATE_HZ))
        short_by = activity.voice_end + int(_SHORTEST_TAIL_S * SPEECH_RATE_HZ) - self._fed
        return _Piece(start + silence, np.pad(audio[silence:], (0, max(0, short_by))))

    def _words(self, piece: _Piece, cancel: CancelToken) -> list[Word]:
        # Raised, since the model's own floor blurs very quiet speech.
        audio = piece.audio * max(1.0, _QUIETEST_PEAK / float(np.abs(piece.audio).max(initial=1e-5)))
        skipped, words = 0, self._hear(audio, cancel)
        if not words and len(audio) > SPEECH_RATE_HZ:  # some lengths of lead-in make a model hear nothing
            skipped = int(_LEAD_S * SPEECH_RATE_HZ * 0.75)
            words = self._hear(audio[skipped:], cancel)
        offset_s = (piece.start + skipped) / SPEECH_RATE_HZ
        return [replace(word, start_s=offset_s + word.start_s, end_s=offset_s + word.end_s) for word in words]


def _quietest_late_point(audio: Samples) -> int:
    """The middle of the quietest 200 ms in the last quarter."""
    window, start = SPEECH_RATE_HZ // 5, len(audio) * 3 // 4
    energy = np.cumsum(audio[start:] ** 2, dtype=np.float64)
    return start + int((energy[window:] - energy[:-window]).argmin()) + window // 2
