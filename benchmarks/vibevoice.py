"""VibeVoice at full size on random weights, through the product's engine, on WebGPU."""

import json
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.card import used_gibibytes, webgpu
from benchmarks.report import Table
from benchmarks.timing import median_ms
from tests.reference.cases import clip
from tests.support.checkpoints import uniform
from tests.support.vibevoice import CONTROL_TOKENS, FULL, PREPROCESSOR, random_tensor, tokenizer
from voicedesk.cancel import CancelToken
from voicedesk.engines import vibevoice
from voicedesk.engines.protocols import AudioChunk, Line, VoiceOptions, VoiceSample
from voicedesk.engines.vibevoice import speakers
from voicedesk.engines.vibevoice.config import Config
from voicedesk.engines.vibevoice.convert import conversion_steps
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert import quantise
from voicedesk.runtime.weights import WeightWriter

OPTIONS = find_model("vibevoice").options
SENTENCE = "The morning train was late again, so we walked along the river and talked about the summer."
_SCRIPT = [Line(index % 4, SENTENCE) for index in range(100)]
_SAMPLE_FRAMES = 75  # ten seconds
_ROUNDED_ROWS = 16
_SPEECH_S = 10


def measure() -> Table:
    backend, card = webgpu()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        random_vibevoice(Path(folder))
        return [(f"VibeVoice on {card}", "measured"), *rows(Path(folder), backend)]


def rows(folder: Path, backend: Backend) -> Table:
    """Times sentences that are each prefilled anew, with only the voice cached."""
    cancel, before = CancelToken(), used_gibibytes()
    voice = vibevoice.load(folder, OPTIONS, backend)

    def sentence(voice_options: VoiceOptions) -> Iterator[AudioChunk]:
        return voice.open(voice_options, cancel).speak(SENTENCE)

    _speed(sentence(VoiceOptions()), 0.3)  # a GPU compiles its shaders
    first_ms = median_ms(lambda each: _first_sound(sentence(each)), [VoiceOptions()] * 3)
    speed = _speed(sentence(VoiceOptions()), _SPEECH_S)
    gibibytes = used_gibibytes() - before
    cloned = VoiceOptions(sample=VoiceSample("new", clip(240_000), 24_000, ""))
    new_voice_ms = median_ms(lambda each: _first_sound(sentence(each)), [cloned])
    script = voice.speak_script(_SCRIPT, [VoiceOptions()] * 4, cancel)
    script_ms = median_ms(_first_sound, [script])
    script_speed = _speed(script, _SPEECH_S)
    return [
        ("a sentence, times real time", f"{speed:.1f}"),
        ("its first audio", f"{first_ms:.0f} ms"),
        ("the same, with a new sample of 10 s", f"{new_voice_ms:.0f} ms"),
        ("a long script for four, once begun", f"{script_speed:.1f}"),
        ("its first audio", f"{script_ms:.0f} ms"),
        ("memory on the card", f"{gibibytes:.1f} GiB"),
    ]


def random_vibevoice(folder: Path, published: dict = FULL) -> Path:
    """A word is one token. The control tokens share one row, so the first, a frame, always wins."""
    words = {"type": "WordLevel", "vocab": {"word": 0}, "unk_token": "word"}
    controls = [token | {"id": len(CONTROL_TOKENS)} for token in tokenizer()["added_tokens"]]
    for name, content in {
        "config.json": published,
        "preprocessor_config.json": PREPROCESSOR,
        "tokenizer.json": {"added_tokens": controls, "pre_tokenizer": {"type": "Whitespace"}, "model": words},
    }.items():
        (folder / name).write_text(json.dumps({"version": "1.0"} | content))
    config, precision = Config.read(folder), quantise.Precision(OPTIONS["bits"], OPTIONS["block"])
    with WeightWriter(folder) as writer, patch.object(quantise, "in_blocks", _round_a_few_rows):
        for step in conversion_steps(config, SimpleNamespace(read=_random_view), writer, precision):
            step()
    voices = [uniform(name, (_SAMPLE_FRAMES, config.language.width)) for name in OPTIONS["speakers"]]
    speakers.save(folder, voices)
    return folder


def _random_view(name: str, *shape: int) -> np.ndarray:
    """Returns a random matrix whose rows are one row shifted, which is quick to make."""
    if len(shape) < 2:
        return random_tensor(name, shape)
    values = uniform(name, (sum(shape),), deviation=1 / math.sqrt(math.prod(shape[1:])))
    return as_strided(values, shape, values.strides * len(shape), writeable=False)


def _round_a_few_rows(matrix: np.ndarray, precision: quantise.Precision, rounded=quantise.in_blocks) -> list:
    parts = rounded(matrix[:_ROUNDED_ROWS], precision)
    return [np.resize(part, (len(matrix), *part.shape[1:])) for part in parts]


def _first_sound(chunks: Iterator[AudioChunk]) -> None:
    next(chunk for chunk in chunks if len(chunk.samples))


def _speed(chunks: Iterator[AudioChunk], seconds: float) -> float:
    began, sound_s = time.perf_counter(), 0.0
    while sound_s < seconds:
        sound_s += next(chunks).duration_s
    return sound_s / (time.perf_counter() - began)
