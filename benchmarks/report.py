"""Tables, and their place in the docs."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
Table = Sequence[Sequence[object]]
"""The first row is the heading."""


class Skipped(Exception):
    """Something that this benchmark needs is not on this machine."""


def as_markdown(table: Table) -> str:
    heading, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in table)
    return "\n".join([heading, "|---" * len(table[0]) + "|", *rows])


def publish(part: str, table: Table) -> None:
    """Prints the table, and rewrites it in performance.md if that page has the part's marker."""
    text = f"{as_markdown(table)}\n\nMeasured on {_machine()}."
    print(text, flush=True)
    page, marker = DOCS / "performance.md", f"<!-- {part} -->"
    place = re.compile(f"{marker}.*?<!-- end -->", re.DOTALL)
    page.write_text(place.sub(lambda _: f"{marker}\n{text}\n<!-- end -->", page.read_text("utf-8")), "utf-8")


def _machine() -> str:
    cpu_info = path.read_text() if (path := Path("/proc/cpuinfo")).exists() else ""
    named = re.search(r"model name\s*: (.*)", cpu_info)
    processor = named[1] if named else platform.processor()
    if "avx2" in cpu_info:
        processor += " with VNNI" if "vnni" in cpu_info else " without VNNI"
    cores = psutil.cpu_count(logical=False)
    return f"{cores} cores of {processor}, {platform.system()}, ONNX Runtime {version('onnxruntime')}"
