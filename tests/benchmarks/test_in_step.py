"""The benchmarks take hours, so this only checks that they still fit the code that they measure."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_every_part_imports():
    listing = python("-m", "benchmarks", "--help").stdout.rpartition("\n\n")[2]
    parts = [line.split()[0] for line in listing.splitlines()]
    assert "wait" in parts
    assert python("-c", "\n".join(f"from benchmarks.{part} import measure" for part in parts)).stderr == ""


def test_the_timed_window_finds_the_methods_that_it_hooks():
    assert python("-c", "from benchmarks.watched import watch_engines; watch_engines()").stderr == ""
    assert python("-m", "benchmarks.watched", "--version").stdout.startswith("voicedesk ")
