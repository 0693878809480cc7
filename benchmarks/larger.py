"""The wait with larger chat models, as `wait` measures it, beside the peer and first run's forecast.

SmolLM2-1.7B takes 100 turns, of which the first 25 give its wait, and SmolLM3-3B takes 10. The forecast is
fitted to these waits, so they do not test it.
"""

from benchmarks.formats import gguf_file
from benchmarks.material import QUESTIONS, installed, spoken_questions
from benchmarks.peers import peer_job, peer_wait_ms, unless_skipped
from benchmarks.report import Table
from benchmarks.stopwatch import timed_window
from benchmarks.wait import ROUNDS, beside, median_wait, played, worst_wait
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.hardware.devices import Hardware
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore

_SMOLLM3_TURNS = 10


def measure() -> Table:
    clips = spoken_questions(QUESTIONS)
    asked = {"smollm2-1.7b": clips * ROUNDS, "smollm3-3b": clips[:_SMOLLM3_TURNS]}
    machine = Hardware(ModelStore(), print, CancelToken()).probe({"llm": "cpu"}, with_speed=True)
    rows = [("chat model", "median", "worst", "forecast", "underruns", "memory")]
    for model_id, questions in asked.items():
        installed(model_id)
        peer = peer_wait_ms(questions[: len(clips)])
        with timed_window("--llm", model_id) as window:
            turns = [window.ask(clip) for clip in questions]
        first, models = turns[: len(clips)], map(find_model, ("parakeet", model_id, "piper-ljspeech"))
        forecast_s = machine.wait_s((model.role, model, "cpu") for model in models)
        rows.append(
            (
                model_id,
                beside(median_wait(first), peer),
                f"{worst_wait(first):.0f} ms",
                f"{1000 * forecast_s:.0f} ms",
                f"{played(turns, 'underruns')} in {len(turns)} turns",
                f"{turns[-1].memory_mb / 1000:.1f} GB",
            )
        )
    if peer := unless_skipped(_peer_with_smollm3, asked["smollm3-3b"]):
        rows.append(("the peer with smollm3-3b", *(f"{ms:.0f} ms" for ms in peer), "", "", ""))
    return rows


def _peer_with_smollm3(clips: list) -> list[float]:
    system = f"{DEFAULT_SYSTEM_PROMPT} /no_think /system_override"
    return peer_job("stack_wait_ms", gguf_file("smollm3-3b", "Q4_0"), system, *clips)
