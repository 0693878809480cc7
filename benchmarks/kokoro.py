"""Kokoro as installed against its published graph: speed, first sound, and word error through Parakeet.

Both are given the same phonemes. The published graph takes a sentence at a time, as its makers run it.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
import soxr

from benchmarks.languages import questions
from benchmarks.material import engine, published_files, word_error
from benchmarks.report import ROOT, Skipped, Table
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.kokoro.convert import STYLE_WIDTH, VOCABULARY_FILE
from voicedesk.engines.kokoro.speakers import accent_of
from voicedesk.engines.kokoro.spectra import RATE_HZ
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.install.download import DownloadError
from voicedesk.runtime.convert.checkpoint import read_json
from voicedesk.runtime.executor import Workload, open_session

Speak = Callable[[str, str], Iterable[Samples]]
"""Streams a text in the voice of a speaker."""

_SPEAKERS = {
    "American English": "af_heart",
    "British English": "bm_george",
    "Spanish": "ef_dora",
    "French": "ff_siwis",
    "Italian": "if_sara",
    "Portuguese": "pf_dora",
}
_TEXTS_HEARD = 4


def measure() -> Table:
    try:
        voice, published = engine("kokoro"), published_graph(published_files("kokoro"))
    except DownloadError as error:
        raise Skipped(str(error)) from error

    def installed(text: str, speaker: str) -> Iterator[Samples]:
        stream = voice.open(VoiceOptions(speaker=speaker), CancelToken())
        return (chunk.samples for chunk in stream.speak(text))

    ways = installed, published
    texts = {"en": (ROOT / "benchmarks" / "replies.txt").read_text().splitlines()} | questions()
    headings = "times real time", f"first sound of {len(texts['en'])} replies: median; worst"
    table = [("", "voicedesk", "published graph")]
    table += zip(headings, *(_timings(speak, texts["en"]) for speak in ways), strict=True)
    recognizer = engine("parakeet")
    for name, speaker in _SPEAKERS.items():
        said = texts[accent_of(speaker).language][:_TEXTS_HEARD]
        errors = []
        for speak in ways:
            sounds = (np.concatenate([*speak(text, speaker)]) for text in said)
            heard = [
                transcribe(recognizer, [soxr.resample(each, RATE_HZ, SPEECH_RATE_HZ)]) for each in sounds
            ]
            errors.append(f"{word_error(said, [each.text for each in heard]):.0f} %")
        table.append((f"word error, {name}, {len(' '.join(said).split())} words", *errors))
    return table


def published_graph(folder: Path) -> Speak:
    """Runs the files in `folder` unmodified."""
    session = open_session(folder / "model.onnx", Workload.STEPS)
    vocabulary, phonemizer = read_json(folder / VOCABULARY_FILE)["model"]["vocab"], cache(Phonemizer)

    def speak(text: str, speaker: str) -> Iterator[Samples]:
        accent = accent_of(speaker)
        styles = np.fromfile(folder / f"{speaker}.bin", np.float32).reshape(-1, 1, STYLE_WIDTH)
        for sentence in re.split(r"(?<=[.!?]) ", text):
            phonemes = phonemizer(accent.espeak_voice, accent.notation).phonemize(sentence.split())
            ids = [vocabulary[symbol] for symbol in phonemes.symbols]
            inputs = {"input_ids": np.array([[0, *ids, 0]]), "style": styles[len(ids) - 1]}
            yield session.run({**inputs, "speed": np.ones(1, np.float32)})[0].ravel()

    return speak


def _timings(speak: Speak, texts: list[str]) -> tuple[str, str]:
    list(speak(texts[0], "af_heart"))
    waits_ms, samples, began = [], 0, time.perf_counter()
    for text in texts:
        asked = time.perf_counter()
        sounds = filter(len, speak(text, "af_heart"))
        samples += len(next(sounds))
        waits_ms.append(1000 * (time.perf_counter() - asked))
        samples += sum(map(len, sounds))
    speed = samples / RATE_HZ / (time.perf_counter() - began)
    return f"{speed:.1f}", f"{median(waits_ms):.0f} ms; {max(waits_ms):.0f} ms"
