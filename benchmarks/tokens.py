"""Writing speed against llama.cpp, at the same bits.

Single decoding steps are timed after a 64-token prompt, interleaved with a llama.cpp built for the same
processor.
"""

import statistics

from benchmarks.formats import converted
from benchmarks.material import published_files, shared
from benchmarks.peers import peer_job
from benchmarks.report import Table
from benchmarks.timing import median_ms
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.model import Decoder
from voicedesk.models.catalogue import find_model

_PROMPT_TOKENS, _STEPS, _ROUNDS = 64, 48, 3


def measure() -> Table:
    shared("tools", "peer_models.py")  # the peer's job writes its GGUF files with this
    rows = [("tokens a second", "voicedesk", "llama.cpp")]
    for model_id in ("smollm2-360m", "smollm2-1.7b"):
        for form, options in (("Q8_0", find_model(model_id).options), ("Q4_0", {"bits": 4, "block": 32})):
            job = "llama_speeds", published_files(model_id), form, _PROMPT_TOKENS, _STEPS
            with converted(model_id, options) as decoder:
                rounds = [(peer_job(*job)[0], _step_ms(decoder)) for _ in range(_ROUNDS)]
            theirs, ours = (1000 / statistics.median(times) for times in zip(*rounds, strict=True))
            name = f"{model_id}, {options['bits']} bits"
            rows.append((name, f"{ours:.1f}", f"{form}: {theirs:.1f}"))
    return rows


def _step_ms(decoder: Decoder) -> float:
    tokens = list(range(100, 100 + _PROMPT_TOKENS + _STEPS))
    decoder.read(tokens[:_PROMPT_TOKENS], CancelToken())
    return median_ms(
        lambda end: decoder.read(tokens[: end + 1], CancelToken()), range(_PROMPT_TOKENS, len(tokens))
    )
