"""All of a run's inputs as one tensor of floats, a row for each position.

Every transfer to or from a GPU costs about a millisecond, whatever its size, and a frame lasts only 46 ms.
"""

import numpy as np

from voicedesk.runtime.blocks import split
from voicedesk.runtime.executor import Array
from voicedesk.runtime.graph import Graph, Value


def pack(start: int, *parts: Array) -> dict[str, Array]:
    """Returns the graph's one input. Each part is [rows, width], for the positions from `start` on."""
    length = np.full((len(parts[0]), 1), start + len(parts[0]))
    return {"packed": np.hstack([*parts, length], dtype=np.float32)[None]}


def unpack(graph: Graph, rows: int | None, *widths: int) -> list[Value]:
    """Adds the packed input to a graph. Returns its parts, and then the sequence length after these rows."""
    *parts, lengths = split(
        graph, graph.input("packed", np.float32, [1, rows or "rows", sum(widths) + 1]), *widths, 1
    )
    return [*parts, graph.cast(graph.op("Gather", graph.reshape(lengths, -1), graph.integers(0)), np.int32)]
