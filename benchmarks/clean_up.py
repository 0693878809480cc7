"""Dictation's clean-up: how often it gives the intended text, what it changes in read speech, and its time.

Each held-out case is spoken by one of four Piper voices in turn, and again by one of four of Kokoro's. It is
heard by Parakeet as `transcribe --dictation` hears it. A case is exact if every character is right. By words,
it may also differ in capitals and in the punctuation that was not dictated, which is the recogniser's guess.
"""

import json
import re
import time
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import median

import jiwer
import numpy as np

from benchmarks.material import CACHE, engine, english_clips, joined, samples_of, shared
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.files import AudioWriter
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import Recognizer, VoiceOptions
from voicedesk.text.dictation import clean_up, for_dictation, pieces_of, warm_rules

HELD_OUT = Path(__file__).with_name("requests") / "dictation.txt"
TUNED_ON = Path(__file__).with_name("dictation_tuning.txt")
_VOICES = {
    "Piper": [(f"piper-{name}", "") for name in ("kristin", "john", "ljspeech", "norman")],
    "Kokoro": [("kokoro", speaker) for speaker in ("af_heart", "am_michael", "bf_emma", "bm_george")],
}
_READ_BOOKS = ("librispeech", "ljspeech")
_SPOKEN_MARKS = {
    "comma": ",",
    "period|full stop": ".",
    "question mark": "?",
    "exclamation": "!",
    "colon": ":;",
}


@dataclass(frozen=True)
class Case:
    spoken: str
    intended: str

    def is_right_by_words(self, typed: str) -> bool:
        """Whether the words, the line breaks and the kinds of mark that were dictated are as intended."""
        marks = "".join(mark for name, mark in _SPOKEN_MARKS.items() if re.search(name, self.spoken.lower()))
        guessed = re.compile(rf"(?![{marks} ])[.,?!:;](?=[\s\")]|$)")
        return guessed.sub("", typed.lower()) == guessed.sub("", self.intended.lower())


def measure() -> Table:
    plain = engine("parakeet")
    dictating, times_ms = for_dictation(plain, Settings()), []
    warm_rules()

    def typed(speech: Samples) -> str:
        pieces = pieces_of(transcribe(dictating, [speech]))
        began = time.perf_counter()
        text = clean_up(pieces, Settings())
        times_ms.append(1000 * (time.perf_counter() - began))
        return text

    held_out = cases(HELD_OUT)
    rows = [("", "exact", "by words")]
    for name, voices in _VOICES.items():
        texts = [*map(typed, spoken(held_out, voices))]
        rows.append((f"{len(held_out)} held-out cases, spoken by {name}", *_score(held_out, texts)))
    texts = [clean_up([case.spoken], Settings()) for case in held_out]
    rows.append(("the same from their text, as if heard without fault", *_score(held_out, texts)))
    rows.append(_peoples_corrections())
    clips = [samples_of(clip) for clip in english_clips() if clip.name.startswith(_READ_BOOKS)]
    changes = jiwer.process_words(
        [_words(transcribe(plain, [clip]).text) for clip in clips], [_words(typed(clip)) for clip in clips]
    )
    speech = spoken(held_out, _VOICES["Kokoro"])
    added_ms = [_recognition_ms(dictating, each) - _recognition_ms(plain, each) for each in speech]
    count = sum(map(len, changes.references))
    return [
        *rows,
        (f"words changed in {count} of read books", "", f"{100 * changes.wer:.2f} %"),
        ("the rules' time: median; worst", f"{median(times_ms):.1f} ms; {max(times_ms):.1f} ms", ""),
        ("added to recognition: median; worst", f"{median(added_ms):.1f} ms; {max(added_ms):.0f} ms", ""),
    ]


def _recognition_ms(recognizer: Recognizer, speech: Samples) -> float:
    return 1000 * min(timeit.repeat(lambda: transcribe(recognizer, [speech]), number=1, repeat=2))


def _peoples_corrections() -> tuple[str, str, int]:
    """Scores the questions of Disfl-QA's test part that have one of the manual's cues, from their text."""
    questions = json.loads(shared("data", "disfl-qa", "test.json").read_bytes()).values()
    pairs = [
        [_words(clean_up([question[form]], Settings())) for form in ("disfluent", "original")]
        for question in questions
        if re.search(r"(?i)no,? wait|wait,? no|i mean|scratch that", question["disfluent"])
    ]
    return f"{len(pairs)} corrections that people wrote, from their text", "", sum(a == b for a, b in pairs)


def cases(path: Path) -> list[Case]:
    lines = (line for line in path.read_text("utf-8").splitlines() if line[:1] not in ("", "#", "["))
    return [Case(*line.replace("\\n", "\n").split(" | ")) for line in lines]


def spoken(chosen: list[Case], voices: list[tuple[str, str]]) -> Iterator[Samples]:
    """Yields each case's speech, by each model and speaker in turn. It is kept for the next run."""
    load = cache(engine)
    for case, (model, speaker) in zip(chosen, cycle(voices)):
        path = CACHE / "dictation" / model / speaker / (re.sub(r"\W+", "-", case.spoken)[:120] + ".wav")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            audio = joined(load(model).open(VoiceOptions(speaker=speaker), CancelToken()).speak(case.spoken))
            with AudioWriter(path) as file:
                file.write(np.pad(audio, SPEECH_RATE_HZ // 5), SPEECH_RATE_HZ)
        yield samples_of(path)


def _score(chosen: list[Case], typed: list[str]) -> tuple[int, int]:
    pairs = [*zip(chosen, typed, strict=True)]
    return sum(case.intended == text for case, text in pairs), sum(
        case.is_right_by_words(text) for case, text in pairs
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower()))
