"""Full-size models on random weights, through the product's engines on WebGPU, beside PyTorch.

Upload and readback are included. PyTorch runs eagerly, as transformers does by default.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.card import webgpu
from benchmarks.full_size import random_decoder, random_parakeet
from benchmarks.gpu_work import FEATURES, PROMPT, REPEATS, TOKENS
from benchmarks.report import ROOT, Table
from benchmarks.timing import median_ms
from tests.support.checkpoints import LLAMA_8B
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.parakeet.model import Parakeet


def measure() -> Table:
    backend, card = webgpu()
    cancel = CancelToken()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        decoder = Decoder(
            random_decoder(LLAMA_8B, {"bits": 4, "block": 32}, Path(folder, "llama")), 2048, backend
        )
        encoder = Parakeet(random_parakeet(Path(folder, "parakeet")), backend).encoder
        prefill = median_ms(lambda first: decoder.read([first, *TOKENS[1:PROMPT]], cancel), range(REPEATS))
        step = median_ms(lambda end: decoder.read(TOKENS[: end + 1], cancel), range(PROMPT, len(TOKENS)))
        encode = median_ms(lambda _: encoder.encode(FEATURES, cancel), range(REPEATS))
        elsewhere = len(decoder.session.nodes_elsewhere + encoder.session.nodes_elsewhere)
    theirs = _pytorch()
    return [
        (card, "voicedesk, WebGPU", "PyTorch with transformers, bfloat16"),
        ("Llama 8B at 4 bits, tokens a second", f"{1000 / step:.0f}", theirs[0]),
        ("its 64-token prefill", f"{prefill:.0f} ms", theirs[1]),
        ("Parakeet's encoder, 3 s of audio", f"{encode:.0f} ms", theirs[2]),
        ("nodes left to the CPU", elsewhere, ""),
    ]


def _pytorch() -> list[str]:
    if not (python := os.environ.get("VOICEDESK_PEER_PYTHON")):
        return ["not measured"] * 3
    environment = os.environ | {"PYTHONPATH": ""}  # its transformers needs an older tokenizers than ours
    return json.loads(
        subprocess.check_output([python, "-m", "benchmarks.gpu_peer"], env=environment, cwd=ROOT)
    )
