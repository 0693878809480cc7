"""Sentences lost from long mixes of speakers, words invented from noise, and what the second pass costs.

Each mix is ten minutes of the clips in random order, at peaks from -30 to -1 dB, with gaps of 0.05 to 2.5 s.
The time added is the second pass's, against the rest of recognition. Its thresholds were chosen on other
mixes of these clips.
"""

import hashlib
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np

from benchmarks.material import engine, english_clips, samples_of, shared, speech_clips, word_error
from benchmarks.mixes import Placed, heard_during, letters_kept, mix
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.transcriber import Transcriber
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.common.second_pass import SecondPass
from voicedesk.engines.protocols import Transcript, Word

SEEDS, MIX_S = range(10, 20), 600
_LONGEST_TURN_S = 6
_TURN_BLOCK = SPEECH_RATE_HZ // 25


class _Meter:
    """Counts the time and the model's calls that belong to the second pass."""

    def __init__(self, recognizer: ChunkedRecognizer) -> None:
        self.seconds, self.calls, self.changes = 0.0, 0, 0
        self.recognizer = replace(recognizer, recognize=self._hear)
        self._model, self._is_second = recognizer.recognize, False
        self._heard: dict[bytes, list[Word]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        complete = SecondPass.complete

        def metered(second_pass: SecondPass, words: list[Word]) -> list[Word]:
            began, self._is_second = time.perf_counter(), True
            completed = complete(second_pass, words)
            self.seconds, self._is_second = self.seconds + time.perf_counter() - began, False
            self.changes += completed != words
            return completed

        with patch.object(SecondPass, "complete", metered):
            yield

    def _hear(self, clip: Samples, cancel: CancelToken) -> list[Word]:
        """Remembers each clip, so that the run without a second pass is free."""
        self.calls += self._is_second
        if (key := hashlib.sha1(clip.tobytes()).digest()) not in self._heard:
            self._heard[key] = self._model(clip, cancel)
        return self._heard[key]


def measure(model_id: str = "parakeet", seeds: range = SEEDS) -> Table:
    recognizer = engine(model_id)
    rows = [
        _mixes(recognizer, clips, f"{kind}, {'live' if live else 'as files'}", live, seeds)
        for kind, clips in (("English", english_clips()), ("six languages", speech_clips()))
        for live in (False, True)
    ]
    heading = "", "sentences lost; without the second pass", "word error; without; clip by clip", "time added"
    return [heading, *rows, _noise(recognizer), _turns(recognizer)]


def _mixes(
    recognizer: ChunkedRecognizer, clips: dict[Path, str], name: str, live: bool, seeds: range
) -> tuple[str, ...]:
    said, alone, heard, unmended, lost = [], [], [], [], Counter()
    total_s = second_s = sentences = 0
    for seed in seeds:
        audio, placed = mix(list(clips), MIX_S, seed)
        meter, began = _Meter(recognizer), time.perf_counter()
        with meter.running():
            transcript = _streamed(meter.recognizer, audio, live)
        total_s, second_s = total_s + time.perf_counter() - began, second_s + meter.seconds
        with patch.object(SecondPass, "complete", lambda self, words: words):
            first_pass = _streamed(meter.recognizer, audio, live)
        for place in placed:
            lost["first"] += _is_lost(place, clips[place.clip], first_pass, recognizer)
            if _is_lost(place, clips[place.clip], transcript, recognizer):
                lost["both"] += 1
                print(name, seed, place, repr(heard_during(place, transcript)), file=sys.stderr, flush=True)
        sentences += len(placed)
        said.append(" ".join(clips[place.clip] for place in placed))
        alone.append(" ".join(_alone(recognizer, place.clip) for place in placed))
        heard.append(transcript.text)
        unmended.append(first_pass.text)
    errors = [word_error(said, each) for each in (heard, unmended, alone)]
    added = second_s / (total_s - second_s)
    return (
        name,
        f"{lost['both']} of {sentences:,}; {lost['first']}",
        "; ".join(f"{error:.1f} %" for error in errors),
        f"{100 * added:.0f} %",
    )


def _is_lost(place: Placed, said: str, transcript: Transcript, recognizer: ChunkedRecognizer) -> bool:
    """Whether under half as much of it is there as when the clip is recognised alone."""
    kept = letters_kept(said, heard_during(place, transcript))
    return not kept or kept < letters_kept(said, _alone(recognizer, place.clip)) / 2


def _noise(recognizer: ChunkedRecognizer) -> tuple[str, ...]:
    sounds = [samples_of(path) for path in sorted(shared("data", "noise").iterdir()) if path.suffix != ".tsv"]
    recordings = [sound * gain for sound in (*sounds, np.concatenate(sounds)) for gain in (1, 0.1, 0.01)]
    words = sum(len(_streamed(recognizer, each, live).words) for each in recordings for live in (False, True))
    return "noise and music, at three levels", f"{words} words", "", ""


def _turns(recognizer: ChunkedRecognizer) -> tuple[str, ...]:
    """Measures the cost on turns, with each short clip as one. Only the last recognition is waited for."""
    checks_s, delayed = [], 0
    for clip in english_clips():
        if len(audio := samples_of(clip)) <= _LONGEST_TURN_S * SPEECH_RATE_HZ:
            meter = _Meter(recognizer)

            def run_at_once(priority, steps, cancel, on_error, meter=meter) -> None:
                meter.seconds = meter.calls = meter.changes = 0
                with suppress(Cancelled):
                    list(steps)

            stream, worker = meter.recognizer.open(live=True), Mock(submit=run_at_once)
            transcriber = Transcriber(stream, worker, Mock(), CancelToken())
            with meter.running():
                for start in range(0, len(audio), _TURN_BLOCK):
                    transcriber.feed(audio[start : start + _TURN_BLOCK])
                transcriber.final()
            if not meter.changes:
                checks_s.append(meter.seconds)
                delayed += bool(meter.calls)
    added = f"{1000 * np.median(checks_s):.1f} ms; a model's pass in {delayed}"
    return f"{len(checks_s)} turns that lost no words", "", "", added


@cache
def _alone(recognizer: ChunkedRecognizer, clip: Path) -> str:
    return _streamed(recognizer, samples_of(clip), live=False).text


def _streamed(recognizer: ChunkedRecognizer, audio: Samples, live: bool) -> Transcript:
    stream, cancel = recognizer.open(live=live), CancelToken()
    for start in range(0, len(audio), SPEECH_RATE_HZ):
        stream.feed(audio[start : start + SPEECH_RATE_HZ])
        stream.commit(cancel)
    return stream.transcribe(cancel)
