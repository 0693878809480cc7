"""Chunked recognition: speech of any length, for a model that recognises one short clip at a time."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.levels import quietest_point
from voicedesk.audio.voice_activity import FRAME_SAMPLES, Vad, VoiceActivity
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.joins import CONTEXT_S, Join, find_join
from voicedesk.engines.common.second_pass import POSSIBLE_SPEECH, Probabilities, SecondPass
from voicedesk.engines.protocols import Span, Transcript, Word

RecognizeClip = Callable[[Samples, CancelToken], list[Word]]

# In samples.
_LOOK_BACK = SPEECH_RATE_HZ  # in noise the VAD can miss the first words, so this much before is searched
_LEAD, _TAIL = int(0.25 * SPEECH_RATE_HZ), int(0.4 * SPEECH_RATE_HZ)
_MIN_TAIL = int(0.2 * SPEECH_RATE_HZ)  # a clip that stops on a word makes the model guess at the next
_LONGER_TAIL = int(0.5 * SPEECH_RATE_HZ)  # added for a second try, if it seems to have guessed even so
_PRE_ROLL = int(1.5 * SPEECH_RATE_HZ)  # audio kept before speech has been confirmed

_CLEAR_FRAMES = 12
_SURE_CONFIDENCE = 0.9
_ONSET_LEVEL = 0.03  # a fraction of the peak, above which a sound has begun
_MIN_PEAK = 0.1
_MAX_PIECE_S = 24
_WORDLESS_PAUSE_S, _LONG_PAUSE_S = 0.25, 1.5
_RESUMED_S = 0.6  # a short pause is cut once speech has resumed this long, so no syllable is left alone
# (piece, pause): once a piece is this long, a pause this long ends it. Context makes for better text,
# but in a live stream the last piece is recognised while the user waits.
_LIVE_CUTS = ((4, 0.25), (8, 0.1))
_FILE_CUTS = ((15, 0.25), (20, 0.1))


@dataclass(frozen=True)
class ChunkedRecognizer:
    """A `Recognizer` built from a function that recognises one clip."""

    recognize: RecognizeClip
    new_vad: Callable[[], Vad] | None
    """Creates a VAD for each stream. Without it, speech is detected by loudness alone."""
    has_word_times: bool = field(default=True, kw_only=True)
    """Whether the word timestamps are exact enough to show which speech was left out."""
    checks_joins: bool = field(default=False, kw_only=True)
    """Whether to recognise the speech around each cut again, for its punctuation."""

    def open(self, *, live: bool) -> "ChunkedStream":
        activity = VoiceActivity(self.new_vad() if self.new_vad else None)
        return ChunkedStream(self, activity, live=live)


@dataclass(frozen=True)
class _Piece:
    """A chunk of the stream. Pieces begin on a VAD frame, and follow each other without gap or overlap."""

    start: int
    audio: Samples
    speech: Probabilities
    voiced: Span | None
    """The span that the first pass recognises, counted from `start`."""
    following: Samples | None = None
    """The audio after the cut, if speech had resumed by the time it was made."""


class ChunkedStream:
    """A `RecognitionStream` that cuts its audio at pauses.

    Audio without speech never reaches the model, which would hallucinate words.
    """

    def __init__(self, recognizer: ChunkedRecognizer, activity: VoiceActivity, *, live: bool) -> None:
        self._recognizer, self._activity, self._is_live = recognizer, activity, live
        self._cuts = _LIVE_CUTS if live else _FILE_CUTS
        self._lock = threading.Lock()
        self._open: list[Samples] = [np.zeros(0, np.float32)]
        self._open_speech: list[float] = []
        self._open_start = self._fed = self._cut_at = 0
        self._closed: deque[_Piece] = deque()
        self._committed: list[Word] = []
        self._unheard: list[Span] = []
        self._join: Join | None = None
        # So that a second pass made while the user talks is not paid for again when they stop.
        self._recognised: dict[tuple[int, int], list[Word]] = {}

    @property
    def audio_s(self) -> float:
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
                    self._open_speech.append(self._activity.probability)
                    self._cut_if_due()

    def commit(self, cancel: CancelToken) -> None:
        while self._closed:
            words, unheard = self._transcribe(self._closed[0], cancel)
            if words and self._recognizer.checks_joins:
                self._join = self._check_join(self._closed[0], words, cancel)
                words[-1] = self._join.last if self._join else words[-1]
            self._committed += words
            self._unheard += unheard
            self._closed.popleft()  # only now, so that a cancelled piece is recognised again
            self._recognised.clear()

    def transcribe(self, cancel: CancelToken) -> Transcript:
        while True:
            self.commit(cancel)
            with self._lock:
                if not self._closed:
                    audio_s, rest = self.audio_s, self._open_piece()
                    break
        words, unheard = self._transcribe(rest, cancel)
        # Of live speech only a dictation is worth the wait, and only once the voice has stopped.
        may_wait = not self._is_live or (self._recognizer.checks_joins and audio_s > self.voice_end_s)
        if may_wait and rest.voiced and _ends_in_doubt(words):
            padded = np.pad(rest.audio, (0, _LONGER_TAIL))
            voiced = Span(rest.voiced.start_s, rest.voiced.end_s + _LONGER_TAIL / SPEECH_RATE_HZ)
            again = self._recognise(replace(rest, audio=padded), cancel, voiced)
            words = _ending_as(words, again[-1]) if again else words
        return Transcript((*self._committed, *words), audio_s, _merged([*self._unheard, *unheard]))

    def _cut_if_due(self) -> None:
        activity = self._activity
        if activity.voice_start is None:
            self._drop_leading_silence()
            return
        piece_s = (self._fed - max(self._open_start, activity.voice_start - _PRE_ROLL)) / SPEECH_RATE_HZ
        pause_s = min(activity.pause, self._fed - activity.voice_end) / SPEECH_RATE_HZ
        # What the VAD reports as a long pause may hold a faint word, which a cut must not split.
        silence_s = (
            min(pause_s, self._silence_s()) if _WORDLESS_PAUSE_S < pause_s < 2 * _LONG_PAUSE_S else pause_s
        )
        middle = self._fed - int(silence_s / 2 * SPEECH_RATE_HZ)
        if pause_s >= _LONG_PAUSE_S and silence_s >= _RESUMED_S:
            self._close_at(middle)
            activity.reset_voice_start()
        elif self._cut_at and activity.voice_end > self._cut_at + _RESUMED_S * SPEECH_RATE_HZ:
            self._close_at(self._cut_at)
        elif piece_s >= _MAX_PIECE_S:
            late = np.concatenate(self._open)[-_MAX_PIECE_S * SPEECH_RATE_HZ // 4 :]
            self._close_at(self._fed - len(late) + quietest_point(late))
        elif any(piece_s >= length_s and silence_s >= needed_s for length_s, needed_s in self._cuts):
            self._cut_at = middle

    def _silence_s(self) -> float:
        """Returns the seconds since the last frame that may have been speech."""
        frames = takewhile(lambda probability: probability < POSSIBLE_SPEECH, reversed(self._open_speech))
        return len([*frames]) * FRAME_SAMPLES / SPEECH_RATE_HZ

    def _drop_leading_silence(self) -> None:
        """Closes the audio well before any speech, but not in the middle of what may be a faint word."""
        length, cut = self._fed - self._open_start, -_PRE_ROLL // FRAME_SAMPLES
        if length >= 2 * _PRE_ROLL:
            is_clear = max(self._open_speech[cut - _CLEAR_FRAMES : cut + _CLEAR_FRAMES]) < POSSIBLE_SPEECH
            if is_clear or length >= 3 * _PRE_ROLL:
                self._close_at(self._fed - _PRE_ROLL)

    def _close_at(self, position: int) -> None:
        piece, frames = self._open_piece(), max(0, position - self._open_start) // FRAME_SAMPLES
        length = frames * FRAME_SAMPLES
        voiced, length_s = piece.voiced, length / SPEECH_RATE_HZ
        voiced = (
            Span(voiced.start_s, min(voiced.end_s, length_s))
            if voiced and voiced.start_s < length_s
            else None
        )
        self._open = [piece.audio[length : self._fed - piece.start]]
        if voiced or (piece.speech[:frames] >= POSSIBLE_SPEECH).any():
            following = self._open[0] if self._activity.voice_end > position else None
            self._closed.append(
                _Piece(piece.start, piece.audio[:length], piece.speech[:frames], voiced, following)
            )
        del self._open_speech[:frames]
        self._open_start, self._cut_at = piece.start + length, 0

    def _open_piece(self) -> _Piece:
        activity, origin = self._activity, self._open_start
        audio, speech = np.concatenate(self._open), np.array(self._open_speech, np.float32)
        if activity.voice_start is None or activity.voice_end <= origin:
            return _Piece(origin, audio, speech, None)
        audio = np.pad(audio, (0, max(0, activity.voice_end + _MIN_TAIL - self._fed)))
        start = max(0, activity.voice_start - _LOOK_BACK - origin)
        end = min(len(audio), max(activity.voice_end, activity.position - activity.pause) + _TAIL - origin)
        levels = np.abs(audio[start:end])
        first_sound = min(
            start + int((levels > _ONSET_LEVEL * levels.max()).argmax()), activity.voice_start - origin
        )
        start = max(start, first_sound - _LEAD)
        return _Piece(origin, audio, speech, Span(start / SPEECH_RATE_HZ, end / SPEECH_RATE_HZ))

    def _transcribe(self, piece: _Piece, cancel: CancelToken) -> tuple[list[Word], list[Span]]:
        """Returns a piece's words and its spans of unrecognised speech, in the stream's time."""
        recognise = partial(self._recognise, piece, cancel)
        second_pass = SecondPass(piece.audio, piece.speech, recognise)
        words = recognise(piece.voiced) if piece.voiced else []
        unheard: list[Span] = []
        if self._recognizer.new_vad:  # by loudness alone, every noise would be speech without words
            if self._recognizer.has_word_times:
                words = second_pass.complete(words)
            unheard = second_pass.unheard(words) if self._recognizer.has_word_times or not words else []
        offset_s, words = piece.start / SPEECH_RATE_HZ, self._join.continued(words) if self._join else words
        return _shifted(words, offset_s), [
            Span(offset_s + start_s, offset_s + end_s) for start_s, end_s in unheard
        ]

    def _check_join(self, piece: _Piece, words: list[Word], cancel: CancelToken) -> Join | None:
        if piece.following is None:
            return None
        offset_s = piece.start / SPEECH_RATE_HZ
        early = [word for word in words if word.start_s <= words[-1].end_s - CONTEXT_S]
        start_s = early[-1].start_s - offset_s if early else 0
        whole = replace(piece, audio=np.concatenate([piece.audio, piece.following]))
        across = self._recognise(whole, cancel, Span(start_s, len(whole.audio) / SPEECH_RATE_HZ))
        return find_join(words[-1], _shifted(across, offset_s))

    def _recognise(self, piece: _Piece, cancel: CancelToken, span: Span) -> list[Word]:
        start, end = (round(time_s * SPEECH_RATE_HZ) for time_s in span)
        if (key := (piece.start + start, piece.start + end)) not in self._recognised:
            clip = piece.audio[start:end]
            # Amplified, since the model's own noise floor blurs very quiet speech.
            clip = clip * max(1.0, _MIN_PEAK / float(np.abs(clip).max(initial=1e-5)))
            self._recognised[key] = self._recognizer.recognize(clip, cancel)
        return _shifted(self._recognised[key], span.start_s)


def _ends_in_doubt(words: list[Word]) -> bool:
    """Whether the last word may be invented: the model is unsure of it, and ends no sentence there."""
    return bool(words) and words[-1].confidence < _SURE_CONFIDENCE and words[-1].text[-1] not in ".?!"


def _ending_as(words: list[Word], last: Word) -> list[Word]:
    """Ends the words as a second try did, if its last word is one of their last two. The rest stay."""
    for length in range(len(words), max(0, len(words) - 2), -1):
        if words[length - 1].text.strip(".,?!").lower() == last.text.strip(".,?!").lower():
            return [*words[: length - 1], replace(words[length - 1], text=last.text)]
    return words


def _shifted(words: list[Word], by_s: float) -> list[Word]:
    return [replace(word, start_s=by_s + word.start_s, end_s=by_s + word.end_s) for word in words]


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    """Joins spans that are parted only by a cut or a breath."""
    merged = spans[:1]
    for span in spans[1:]:
        if span.start_s - merged[-1].end_s < _RESUMED_S:
            merged[-1] = Span(merged[-1].start_s, span.end_s)
        else:
            merged.append(span)
    return tuple(merged)
