"""The same questions under each system prompt that was considered.

Each gets one seeded run on SmolLM2-360M, so the best one's lead is probably overstated.
"""

from benchmarks.answers import COLUMNS, replies, score
from benchmarks.material import engine
from benchmarks.report import Table

PROMPTS = (
    "You are a voice assistant. Answer the question directly in one short sentence.",
    "You are a knowledgeable voice assistant. Answer correctly, in one complete sentence.",
    "You are a helpful assistant. Keep your answers short.",
    "Answer the question directly in one short sentence.",
)


def measure() -> Table:
    chat = engine("smollm2-360m")
    return [
        ("system prompt", *COLUMNS),
        *((prompt, *score(dict(replies(chat, prompt)))) for prompt in PROMPTS),
    ]
