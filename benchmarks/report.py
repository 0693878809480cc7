"""Tables, and their place in the docs."""

from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
Table = Sequence[Sequence[object]]
"""The first row is the heading."""


class Skipped(Exception):
    """Something that this benchmark needs is not on this machine."""
