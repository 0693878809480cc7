"""How much worse each weight format predicts English than the float model does.

The text is the transcripts of read books. The format in bold is the one that is installed.
"""

import numpy as np
from tokenizers import Tokenizer

from benchmarks.formats import converted
from benchmarks.material import english_clips, published_files
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.models.catalogue import find_model

_FORMATS = [{"bits": 8, "block": 32}, {"bits": 8, "block": 64}, {"bits": 4, "block": 32}]
_STEP = 128


def measure() -> Table:
    text = " ".join(
        f"{words.capitalize()}." for clip, words in english_clips().items() if "librispeech" in clip.name
    )
    rows = [("model", "float", *(f"{form['bits']} bits, blocks of {form['block']}" for form in _FORMATS))]
    for model_id in ("smollm2-135m", "smollm2-360m", "smollm2-1.7b"):
        tokens = Tokenizer.from_file(published_files(model_id) / "tokenizer.json").compile().encode(text).ids
        exact = _perplexity(model_id, {"bits": 32}, tokens)
        worse = [100 * (_perplexity(model_id, form, tokens) / exact - 1) for form in _FORMATS]
        shipped = _FORMATS.index({key: find_model(model_id).options[key] for key in ("bits", "block")})
        cells = [
            f"**{change:+.1f} %**" if index == shipped else f"{change:+.1f} %"
            for index, change in enumerate(worse)
        ]
        rows.append((model_id, f"{exact:.1f}", *cells))
    return rows


def _perplexity(model_id: str, options: dict, tokens: list[int]) -> float:
    losses = []
    with converted(model_id, options) as decoder:
        for start in range(0, len(tokens) - 1, _STEP):
            targets = tokens[start + 1 : start + 1 + _STEP]
            logits = decoder.read(tokens[: start + len(targets)], CancelToken(), predictions=len(targets))
            losses += list(
                np.logaddexp.reduce(logits.astype(float), axis=1) - logits[range(len(targets)), targets]
            )
    return float(np.exp(np.mean(losses)))
