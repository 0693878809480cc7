"""Reading and writing speed against llama.cpp, at the same bits.

Runs of 16 tokens and of one are timed after a history of 64, in rounds that alternate with a llama.cpp built
for the same processor.
"""

from statistics import median

from benchmarks.formats import converted, gguf_file
from benchmarks.peers import peer_job
from benchmarks.report import Table
from benchmarks.timing import median_ms
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.model import Decoder

_HISTORY, _PROMPT, _RUNS, _ROUNDS = 64, 16, 7, 2
_FORMS = [
    ("smollm2-135m", "full", "Q8_0"),
    ("smollm2-360m", "full", "Q8_0"),
    ("smollm2-1.7b", "full", "Q8_0"),
    ("smollm3-3b", "full", "Q8_0"),
    ("smollm3-3b", "compact", "Q4_K_M"),
]


def measure() -> Table:
    rows = [("voicedesk; llama.cpp", f"a prompt of {_PROMPT} tokens", "tokens a second")]
    for model_id, form, file_type in _FORMS:
        gguf = gguf_file(model_id, file_type)
        decoder, rounds = Decoder(converted(model_id, form), 2048), []
        for _ in range(_ROUNDS):
            theirs = peer_job("llama_speeds", gguf, _HISTORY, *[_PROMPT] * _RUNS, *[1] * _RUNS)
            ours = _run_ms(decoder, _PROMPT), _run_ms(decoder, 1)
            rounds.append((ours[0], median(theirs[:_RUNS]), ours[1], median(theirs[_RUNS:])))
        prompt, their_prompt, step, their_step = map(min, zip(*rounds, strict=True))
        rows.append(
            (
                f"{model_id}, {form}; {file_type}",
                f"{prompt:.0f} ms; {their_prompt:.0f} ms ({their_prompt / prompt:.2f} times as fast)",
                f"{1000 / step:.1f}; {1000 / their_step:.1f} ({their_step / step:.2f} times)",
            )
        )
    return rows


def _run_ms(decoder: Decoder, count: int) -> float:
    decoder.read(history := list(range(100, 100 + _HISTORY)), CancelToken())
    return median_ms(
        lambda token: decoder.read(history + [token] * count, CancelToken()), range(500, 500 + _RUNS)
    )
