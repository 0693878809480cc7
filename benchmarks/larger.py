"""The wait with larger chat models, beside what first run would have forecast.

Qwen3-4B is at full size on random weights, and is made to say SmolLM2-1.7B's replies. The forecast is fitted
to these waits, so they do not test it.
"""

import json
import shutil
import tempfile
from pathlib import Path
from statistics import median

from tokenizers import Tokenizer

from benchmarks.full_size import random_decoder
from benchmarks.material import CACHE, QUESTIONS, installed, spoken_questions
from benchmarks.report import Table
from benchmarks.stopwatch import Turn, timed_window
from benchmarks.watched import SCRIPT_VARIABLE
from tests.support.checkpoints import QWEN3_4B
from voicedesk.cancel import CancelToken
from voicedesk.hardware.devices import Hardware
from voicedesk.models.catalogue import find_model
from voicedesk.models.manifest import write_manifest
from voicedesk.models.store import ModelStore

_TEXT_FILES = ("tokenizer.json", "tokenizer_config.json", "generation_config.json")


def measure() -> Table:
    clips, store = spoken_questions(QUESTIONS[:10]), ModelStore()
    with timed_window("--llm", installed("smollm2-1.7b").id) as window:
        turns = {"smollm2-1.7b": [window.ask(clip) for clip in clips]}
    with tempfile.TemporaryDirectory(dir=CACHE) as root:
        script = _stand_in_for_qwen(ModelStore(Path(root)), turns["smollm2-1.7b"])
        with timed_window("--llm", "qwen3-4b", VOICEDESK_MODELS=root, **{SCRIPT_VARIABLE: script}) as window:
            turns["qwen3-4b"] = [window.ask(clip) for clip in clips]
    machine = Hardware(store, print, CancelToken()).probe({"llm": "cpu"}, with_speed=True)
    rows = [("chat model", "median of 10", "worst", "first run's forecast", "underruns", "memory")]
    for model_id, taken in turns.items():
        waits = [turn.wait_ms for turn in taken]
        models = map(find_model, ("parakeet", model_id, "piper-ljspeech"))
        forecast_s = machine.wait_s((model.role, model, "cpu") for model in models)
        times = (f"{ms:.0f} ms" for ms in (median(waits), max(waits), 1000 * forecast_s))
        underruns = sum(event["underruns"] for turn in taken for event in turn.all("played"))
        rows.append((model_id, *times, underruns, f"{taken[-1].memory_mb / 1000:.1f} GB"))
    return rows


def _stand_in_for_qwen(store: ModelStore, turns: list[Turn]) -> str:
    """Qwen's size on random weights, with SmolLM2's tokenizer. Returns the replies of `turns` as tokens."""
    real, qwen = ModelStore(), find_model("qwen3-4b")
    for model_id in ("parakeet", "silero-vad", "piper-ljspeech"):
        (store.root / model_id).symlink_to(real.folder(find_model(model_id)))
    folder = random_decoder(QWEN3_4B, dict(qwen.options), store.folder(qwen))
    for name in _TEXT_FILES:
        shutil.copyfile(real.folder(find_model("smollm2-1.7b")) / name, folder / name)
    write_manifest(qwen, folder)
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    return json.dumps([tokenizer.encode(turn.all("ended")[0]["reply"] + "<|im_end|>").ids for turn in turns])
