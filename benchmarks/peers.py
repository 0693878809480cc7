"""Running other people's stacks, which live in an environment of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.material import SHARED, shared
from benchmarks.report import Skipped
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT


def peer_stack(*arguments: object) -> list[dict[str, Any]]:
    """A row for each clip, and then the medians."""
    return _run(shared("tools", "peer_stack.py"), *arguments)


def peer_wait_ms(clips: list[Path]) -> float | None:
    """Returns the peer stack's median wait with SmolLM2-360M, or None if there is no peer."""
    rows = unless_skipped(peer_stack, "--system", DEFAULT_SYSTEM_PROMPT, *clips)
    return rows and rows[-1]["wait_ms"]


def peer_job(name: str, *arguments: object) -> Any:
    return _run(Path(__file__).with_name("peer_jobs.py"), name, *arguments)[-1]


def unless_skipped(measure, *arguments: object) -> Any:
    """Our own figures are worth having without the peer's."""
    try:
        return measure(*arguments)
    except Skipped as reason:
        print(f"No peer: {reason}", file=sys.stderr)
        return None


def _run(script: Path, *arguments: object) -> list[Any]:
    if not (python := os.environ.get("VOICEDESK_PEER_PYTHON")):
        raise Skipped("VOICEDESK_PEER_PYTHON is not set; see docs/contributing/benchmarks.md")
    environment = os.environ | {"PYTHONPATH": str(SHARED / "tools")}
    command = [python, "-B", script, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{script.name} failed:\n{done.stderr[-2000:]}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith(("{", "["))]
