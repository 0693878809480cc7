"""What the benchmarks run on: models, recordings and questions, and how a transcript is scored."""

import csv
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import platformdirs
import soxr

from benchmarks.report import ROOT, Skipped
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.files import AudioWriter, read_audio
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.install.sources import gather
from voicedesk.install.steps import install
from voicedesk.models.catalogue import Model, find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.text.normalisation import normalise

SHARED = ROOT.parent / "shared"
CACHE = platformdirs.user_cache_path("voicedesk") / "benchmarks"
QUESTIONS = Path(__file__).with_name("questions.txt").read_text().splitlines()
LONG_QUESTION = (
    "I am planning a short trip with my family next spring, and we have never been to Italy before. "
    "We like old buildings, good food and long walks, but the children get tired of museums very quickly. "
    "We only have four days, and we do not want to rent a car. Which city should we visit?"
)


def installed(model_id: str) -> Model:
    model = find_model(model_id)
    install(
        model, ModelStore(), lambda progress: None, lambda text: print(text, file=sys.stderr), CancelToken()
    )
    return model


def engine(model_id: str) -> Any:
    return load(installed(model_id), ModelStore())


def published_files(model_id: str) -> Path:
    gather(find_model(model_id), CACHE / model_id, lambda progress: None, CancelToken())
    return CACHE / model_id


def shared(*parts: str) -> Path:
    if not (path := SHARED.joinpath(*parts)).exists():
        raise Skipped(f"it needs ../shared/{'/'.join(parts)}; see docs/contributing/benchmarks.md")
    return path


def speech_clips(language: str = "") -> dict[Path, str]:
    """People's speech, with its transcripts. In every language, unless one is named."""
    folder = shared("data", "speech")
    with (folder / "manifest.tsv").open(encoding="utf-8") as manifest:
        rows = csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {folder / row["file"]: row["transcript"] for row in rows if language in ("", row["language"])}


def english_clips() -> dict[Path, str]:
    return speech_clips("en")


@cache
def samples_of(path: Path) -> Samples:
    return np.concatenate([*read_audio(path)])


def spoken_questions(texts: list[str]) -> list[Path]:
    """Synthesises questions in a second voice, each ending 30 ms after its last loud sound."""
    paths = [CACHE / "questions" / (re.sub(r"\W+", "-", text)[:60] + ".wav") for text in texts]
    if missing := [(text, path) for text, path in zip(texts, paths, strict=True) if not path.exists()]:
        voice = engine("piper-kristin")
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for text, path in missing:
            audio = joined(voice.open(VoiceOptions(), CancelToken()).speak(text))
            with AudioWriter(path) as file:
                file.write(np.pad(up_to_last_word(audio), (SPEECH_RATE_HZ // 5, 0)), SPEECH_RATE_HZ)
    return paths


def joined(chunks) -> Samples:
    chunks = list(chunks)
    return soxr.resample(
        np.concatenate([chunk.samples for chunk in chunks]), chunks[0].rate_hz, SPEECH_RATE_HZ
    )


def up_to_last_word(audio: Samples) -> Samples:
    """Trailing silence would be free thinking time."""
    block = SPEECH_RATE_HZ // 100
    levels = audio[: len(audio) // block * block].reshape(-1, block).std(axis=1)
    return audio[: (np.flatnonzero(levels > 0.05 * levels.max())[-1] + 3) * block]


def plain(text: str) -> str:
    """Returns the text without case and punctuation, and with numbers in words."""
    return " ".join(re.findall(r"[\w']+", normalise(text.lower())))


def word_error(references: list[str], heard: list[str]) -> float:
    """Returns the word error rate in percent, ignoring case, punctuation and how numbers are written."""
    return 100 * jiwer.wer([*map(plain, references)], [*map(plain, heard)])
