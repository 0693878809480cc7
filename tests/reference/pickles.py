"""Stores small files that torch itself saved. Needs torch: python -m tests.reference.pickles"""

import io
from pathlib import Path

import numpy as np

TORCH_FILES = Path(__file__).with_suffix(".npz")


def contents(tensor, cast, parameter):
    """Views that share a storage, and each type and container, made with torch's functions or numpy's."""
    grid = tensor(np.arange(24, dtype=np.float32).reshape(4, 6))
    return {
        "whole": grid,
        "transposed": grid.T,
        "part": grid[1:, 1::2],
        "scalar": grid[2, 3],
        "empty": grid[:0],
        "parameter": parameter(grid + 1),
        "mask": grid > 7,
        **{dtype: cast(grid - 9, dtype) for dtype in ("bfloat16", "float16", "float64", "int64")},
    }


def main():
    import torch

    state = torch.nn.Identity().state_dict()  # an OrderedDict that carries _metadata
    state |= contents(torch.tensor, lambda grid, dtype: grid.to(getattr(torch, dtype)), torch.nn.Parameter)
    kinds = {"zip": {}, "old": {"_use_new_zipfile_serialization": False}, "protocol4": {"pickle_protocol": 4}}
    files = {}
    for kind, options in kinds.items():
        torch.save(
            {"generator": state, "steps": 500_000, "rates": [0.5, None]}, file := io.BytesIO(), **options
        )
        files[kind] = np.frombuffer(file.getvalue(), np.uint8)
    np.savez_compressed(TORCH_FILES, **files)


if __name__ == "__main__":
    main()
