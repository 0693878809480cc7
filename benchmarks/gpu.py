"""Full-size models on random weights, through the product's engines on each GPU backend, beside PyTorch.

Upload and readback are included. PyTorch runs eagerly, as transformers does by default.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.card import bandwidth, gpu_backends, matrix_bytes, of_bandwidth, products_and_rest
from benchmarks.full_size import random_decoder, random_parakeet
from benchmarks.gpu_work import FEATURES, PROMPT, REPEATS, TOKENS
from benchmarks.report import ROOT, Table
from benchmarks.timing import apart, median_ms
from tests.support.checkpoints import LLAMA_8B
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.ort.session import nodes_left_to_cpu
from voicedesk.runtime.weights import Weights

_ROWS = (
    "Llama 8B at 4 bits, tokens a second",
    "its 64-token prefill",
    "Parakeet's encoder, 3 s of audio",
    "a token's weights, in GB/s of the bandwidth",
    "a token's kernels: matrix products; others",
    "nodes left to the CPU",
)


def measure() -> Table:
    gpu_backends()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        llama = random_decoder(LLAMA_8B, {"bits": 4, "block": 32}, Path(folder, "llama"))
        return rows(llama, random_parakeet(Path(folder, "parakeet")))


def rows(llama: Path, parakeet: Path) -> Table:
    (names, card), bytes_per_s = gpu_backends(), apart(bandwidth)
    columns = [apart(column, name, llama, parakeet, bytes_per_s) for name in names]
    heading = card, *(f"`{name}`" for name in names), "PyTorch with transformers, bfloat16"
    return [heading, *zip(_ROWS, *columns, [*_pytorch(), "", "", ""], strict=True)]


def column(backend_id: str, llama: Path, parakeet: Path, bytes_per_s: float) -> list[object]:
    backend, cancel = backends()[backend_id], CancelToken()
    decoder = Decoder(llama, 2048, backend)
    prefill = median_ms(lambda first: decoder.read([first, *TOKENS[1:PROMPT]], cancel), range(REPEATS))
    step = median_ms(lambda end: decoder.read(TOKENS[: end + 1], cancel), range(PROMPT, len(TOKENS)))
    chat = f"{1000 / step:.0f}", f"{prefill:.0f} ms"
    weights = Weights(llama)
    size = matrix_bytes(weights, [name for name in weights.matrices if name != "embedding"], backend)
    read = of_bandwidth(size, step, bytes_per_s)
    if backend.has_kernels:
        return [*chat, "", read, products_and_rest(decoder.transformer.step), ""]
    encoder = Parakeet(parakeet, backend).encoder
    encode = median_ms(lambda _: encoder.encode(FEATURES, cancel), range(REPEATS))
    return [*chat, f"{encode:.0f} ms", read, "", nodes_left_to_cpu()]


def _pytorch() -> list[str]:
    if not (python := os.environ.get("VOICEDESK_PEER_PYTHON")):
        return ["not measured"] * 3
    environment = os.environ | {"PYTHONPATH": ""}  # its transformers needs an older tokenizers than ours
    return json.loads(
        subprocess.check_output([python, "-m", "benchmarks.gpu_peer"], env=environment, cwd=ROOT)
    )
