"""How far each weight format moves SmolLM3's predictions from those of transformers in float.

The measure is the mean KL divergence over the whole vocabulary. The texts are transcripts of read books,
XQuAD's German, and a conversation of which only the replies count. None is in the calibration's.
The conversion is timed too, unless an earlier run has left it in the cache.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.files import articles
from benchmarks.formats import converted, gguf_file
from benchmarks.material import CACHE, QUESTIONS, engine, english_clips, published_files
from benchmarks.peers import peer_job
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message
from voicedesk.runtime.weights import DATA_FILE

_MODEL = "smollm3-3b"
_MAX_TOKENS = 768
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Text:
    name: str
    tokens: list[int]
    scored: list[int]
    """The positions whose predictions count."""


def measure() -> Table:
    eight_bits = converted(_MODEL, "full")
    texts, exact = _references(Prompter(eight_bits))
    rows = [("KL divergence from float", "size", *(f"{t.name}, {len(t.scored)} tokens" for t in texts))]

    def add(name: str, weights: Path, logits: Iterator[np.ndarray]) -> None:
        losses = (f"{divergence(*each):.4f}" for each in zip(texts, exact, logits, strict=True))
        rows.append((name, f"{weights.stat().st_size / 1e9:.2f} GB", *losses))

    for name, folder in {"8 bits": eight_bits, "4 bits": converted(_MODEL, "compact")}.items():
        add(f"voicedesk, {name}", folder / DATA_FILE, map(partial(our_logits, Decoder(folder, 2048)), texts))
    gguf = gguf_file(_MODEL, "Q4_K_M")
    add("llama.cpp, Q4_K_M", gguf, _llama_logits(gguf, texts))
    return rows


def divergence(text: Text, exact: np.ndarray, logits: np.ndarray) -> float:
    def of(position: int) -> float:
        wanted, given = _log_softmax(exact[position]), _log_softmax(logits[position])
        return float(np.exp(wanted) @ (wanted - given))

    return float(np.mean([of(position) for position in text.scored]))


def our_logits(decoder: Decoder, text: Text) -> np.ndarray:
    parts = []
    for start in range(0, len(text.tokens), _ROWS_AT_ONCE):
        known = text.tokens[: start + _ROWS_AT_ONCE]
        parts.append(decoder.read(known, CancelToken(), predictions=len(known) - start))
    return np.vstack(parts)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max()
    return shifted - np.log(np.exp(shifted).sum())


def _llama_logits(gguf: Path, texts: list[Text]) -> Iterator[np.ndarray]:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield from map(np.load, peer_job("llama_logits", gguf, folder, *(text.tokens for text in texts)))


def _references(prompter: Prompter) -> tuple[list[Text], list[np.ndarray]]:
    """Returns the texts and their float logits, which take minutes and so are kept."""
    folder = CACHE / f"{_MODEL}-logits"
    if not (index := folder / "texts.json").exists():
        folder.mkdir(exist_ok=True)
        texts = [*_transcripts(prompter), _conversation(prompter)]
        peer_job("transformers_logits", published_files(_MODEL), folder, *(text.tokens for text in texts))
        index.write_text(json.dumps(texts, default=vars))
    texts = [Text(**each) for each in json.loads(index.read_text())]
    return texts, [np.load(folder / f"{number}.npy", mmap_mode="r") for number in range(len(texts))]


def _transcripts(prompter: Prompter) -> Iterator[Text]:
    books = [
        f"{words.capitalize()}." for clip, words in english_clips().items() if "librispeech" in clip.name
    ]
    german = [article["paragraphs"][0]["context"] for article in articles("de")]
    for name, lines in {"books": books, "German": german}.items():
        tokens = prompter.encode_text(" ".join(lines))[:_MAX_TOKENS]
        yield Text(name, tokens, list(range(len(tokens))))


def _conversation(prompter: Prompter) -> Text:
    """The replies are SmolLM2-360M's, so that they favour no form of SmolLM3."""
    chat, system = engine("smollm2-360m"), Message("system", DEFAULT_SYSTEM_PROMPT)
    messages, scored = [system], []
    for question in (Message("user", text) for text in QUESTIONS):
        reply = "".join(chat.reply([system, question], seed=0, cancel=CancelToken()))
        start = len(prompter.encode([*messages, question])) - 1
        scored += range(start, start + len(prompter.encode_text(reply)) + 1)
        messages += [question, Message("assistant", reply)]
    return Text("replies", prompter.encode(messages), scored)
