"""MOSS-TTS-Nano at full size, beside its makers' runtime on the same graphs.

VOICEDESK_MOSS_FILES may name one folder that holds the files of both repositories. Otherwise graphs of their
structure are written, on random weights. VOICEDESK_MOSS_RUNTIME names a checkout of OpenMOSS/MOSS-TTS-Nano.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil

from benchmarks.peers import unless_skipped
from benchmarks.report import Skipped, Table
from benchmarks.timing import apart
from tests.reference.moss import makers_runtime
from tests.support.moss import FULL, write_published
from voicedesk.cancel import CancelToken
from voicedesk.engines import moss
from voicedesk.engines.moss.install import read_forms
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import MODELS

TEXT = "The weather is fine, so we will walk to the park after lunch."
FRAMES, SOUND_S = 75, 6.0  # random weights would never stop
ROUNDS = 5
OPTIONS = MODELS["moss-nano"].options


def measure() -> Table:
    with tempfile.TemporaryDirectory() as scratch:
        given, installed = os.environ.get("VOICEDESK_MOSS_FILES"), Path(scratch, "installed")
        source = Path(given) if given else apart(write_published, Path(scratch, "published"), FULL)
        install_s = apart(_install, source, installed)
        forms = ", ".join(
            f"{name} {f'{form.bits}-bit' if form.rebuilt else 'as published'}"
            for name, form in read_forms(installed).items()
        )
        (speed, first_ms, memory_mb), other_ms, tokens = apart(_ours, installed)
        theirs = unless_skipped(_best_of_theirs, source, tokens)
    peer = [f"{theirs[0]:.2f}", f"{theirs[1]:.0f}", f"{theirs[2]:.0f}"] if theirs else ["not run"] * 3
    table = [
        ["", "voicedesk", "the makers' runtime"],
        ["Speed, times real time", f"{speed:.2f}", peer[0]],
        ["First audio, ms", f"{first_ms:.0f}", peer[1]],
        ["The same after a change of speaker, ms", f"{other_ms:.0f}", peer[1]],
        ["Resident memory, MB", f"{memory_mb:.0f}", peer[2]],
        [f"Converting ({forms}), s", f"{install_s:.0f}", ""],
    ]
    if theirs:
        ratio = speed / theirs[0]
        table.insert(2, ["Speed, times the makers'", f"{ratio:.2f}", ""])
    return table


def _install(source: Path, target: Path) -> float:
    target.mkdir()
    start = time.perf_counter()
    moss.build(source, target, OPTIONS, lambda done: None)
    return time.perf_counter() - start


def _ours(installed: Path):
    voice = moss.load(installed, OPTIONS)

    def speak(speaker: str = "", most_s: float = SOUND_S) -> list[tuple[float, float]]:
        pieces = []
        for chunk in voice.open(VoiceOptions(speaker=speaker), CancelToken()).speak(TEXT):
            if chunk.duration_s:
                pieces.append((time.perf_counter(), chunk.duration_s))
            if sum(seconds for _, seconds in pieces) >= most_s:
                break
        return pieces

    figures = _figures(speak)
    changes = [_timed(lambda name=name: speak(name, 0.01))[1] for name in OPTIONS["speakers"][1:]]
    return figures, statistics.median(changes), voice.moss.tokens(TEXT)


def _best_of_theirs(source: Path, tokens: list[int]):
    """Times the makers' runtime at its best thread count. Its idle threads spin, so one may win."""
    if not (checkout := os.environ.get("VOICEDESK_MOSS_RUNTIME")):
        raise Skipped("VOICEDESK_MOSS_RUNTIME is not set")
    counts = {1, min(psutil.cpu_count(logical=False), 4)}
    return max(apart(_theirs, Path(checkout), source, tokens, threads) for threads in counts)


def _theirs(checkout: Path, source: Path, tokens: list[int], threads: int):
    """Times the makers' streaming route, without its outer class, which needs torch."""
    runtime = makers_runtime(checkout, source, threads)
    runtime.manifest["generation_defaults"]["max_new_frames"] = FRAMES
    (voice,) = (each for each in runtime.list_builtin_voices() if each["voice"] == OPTIONS["speakers"][0])
    codec, rate_hz = runtime.codec_streaming_session, runtime.codec_meta["codec_config"]["sample_rate"]
    block_size = sys.modules["ort_cpu_runtime"]._resolve_stream_decode_frame_budget

    def speak() -> list[tuple[float, float]]:
        waiting, pieces = [], []

        def decode() -> None:
            if decoded := codec.run_frames(waiting):
                pieces.append((time.perf_counter(), decoded[1] / rate_hz))
            waiting.clear()

        def on_frame(frames, step, frame) -> None:
            waiting.append(frame)
            made = sum(seconds for _, seconds in pieces) * rate_hz
            if len(waiting) >= block_size(made, rate_hz, pieces[0][0] if pieces else None):
                decode()

        codec.reset()
        request = runtime.build_voice_clone_request_rows(voice["prompt_audio_codes"], tokens)
        runtime.generate_audio_frames(request, on_frame)
        decode()
        return pieces

    return _figures(speak)


def _figures(speak: Callable[[], Iterable[tuple[float, float]]]) -> tuple[float, float, float]:
    """The median speed and wait, and the memory after them."""
    speak()
    speeds, waits_ms = zip(*(_timed(speak) for _ in range(ROUNDS)), strict=True)
    return statistics.median(speeds), statistics.median(waits_ms), psutil.Process().memory_info().rss / 1e6


def _timed(speak) -> tuple[float, float]:
    """`speak` returns when each piece of sound came, and its length."""
    start = time.perf_counter()
    times, lengths_s = zip(*speak(), strict=True)
    return sum(lengths_s) / (times[-1] - start), 1000 * (times[0] - start)
