"""LLaMA-Omni as a chat model on the CPU, at full size on random weights, against llama.cpp."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.omni_weights import random_omni
from benchmarks.report import ROOT, Skipped, Table
from benchmarks.timing import median_ms
from tests.support.omni import PUBLISHED, Sizes
from voicedesk.cancel import CancelToken
from voicedesk.engines import omni

_PROMPT_TOKENS, _STEPS, _ROUNDS = 32, 10, 3
_FIRST_TOKEN = 100


def measure(sizes: Sizes = PUBLISHED, **options: int) -> Table:
    if not (python := os.environ.get("VOICEDESK_PEER_PYTHON")):
        raise Skipped("VOICEDESK_PEER_PYTHON is not set; see docs/contributing/benchmarks.md")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = random_omni(Path(scratch, "omni"), sizes, **options)
        # Each side loads once, in a process of its own, and they take turns.
        with (
            _side(sys.executable, "benchmarks.omni_tokens", folder) as ours,
            _side(python, "benchmarks.omni_peer", folder) as theirs,
        ):
            for side in (ours, theirs):
                _answer(side)
            rounds = [(_ask(ours), _ask(theirs)) for _ in range(_ROUNDS)]
    our_rounds, their_rounds = zip(*rounds, strict=True)
    our_rate, their_rate = (
        1000 / statistics.median(each["step_ms"] for each in side) for side in (our_rounds, their_rounds)
    )
    share, peak_gb = our_rate / their_rate, our_rounds[-1]["peak_bytes"] / 1e9
    return [
        ("LLaMA-Omni at 4 bits", "voicedesk", "llama.cpp, Q4_0"),
        ("tokens a second", f"{our_rate:.1f} ({share:.2f} of the peer's)", f"{their_rate:.1f}"),
        ("peak memory", f"{peak_gb:.1f} GB", ""),
    ]


def _side(python: str, module: str, folder: Path) -> subprocess.Popen:
    command = [python, "-m", module, folder, str(_PROMPT_TOKENS), str(_STEPS)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT)


def _ask(side: subprocess.Popen) -> dict:
    print(file=side.stdin, flush=True)
    return _answer(side)


def _answer(side: subprocess.Popen) -> dict:
    if not (line := side.stdout.readline()):
        raise RuntimeError(f"{side.args[2]} failed")
    return json.loads(line)


def _serve(folder: str, prompt_tokens: str, steps: str) -> None:
    """Says when it is ready, and then times a round for each line that it is sent."""
    decoder, tokens = omni.load(Path(folder), {}).decoder, [_FIRST_TOKEN] * int(prompt_tokens)
    decoder.read(tokens, CancelToken())
    print("{}", flush=True)

    def step(token: int) -> None:
        tokens.append(token)
        decoder.read(tokens, CancelToken())

    for _ in sys.stdin:
        step_ms = median_ms(step, range(_FIRST_TOKEN, _FIRST_TOKEN + int(steps)))
        print(json.dumps({"step_ms": step_ms, "peak_bytes": _peak_bytes()}), flush=True)


def _peak_bytes() -> int:
    if sys.platform == "linux":  # where getrusage would include the peak of the parent
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    import resource  # Windows lacks it

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    _serve(*sys.argv[1:])
