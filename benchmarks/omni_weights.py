"""LLaMA-Omni, installed at its published size on random weights."""

import json
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from tests.support.omni import PUBLISHED, Sizes, write_checkpoint
from voicedesk.engines import omni
from voicedesk.models.catalogue import find_model
from voicedesk.runtime.weights import DATA_FILE

QUESTION = "How long does it take to boil an egg?"
"""Each of its words is one token."""
_TABLE_COPIES = 64


def random_omni(folder: Path, sizes: Sizes = PUBLISHED, **options: int) -> Path:
    """Converts one layer of each stack and a slice of the vocabulary. Copies of them are as slow to run."""
    config = sizes.config
    layers, _, rest = config["ctc_decoder_config"].strip("(").partition(",")
    vocabulary = config["vocab_size"] // _TABLE_COPIES
    part = replace(sizes, encoder_layers=1).changed(
        num_hidden_layers=1, ctc_decoder_config=f"(1,{rest}", vocab_size=vocabulary
    )
    stacks = {
        "model.layers": config["num_hidden_layers"],
        "encoder": sizes.encoder_layers,
        "speech_generator.layers": int(layers),
    }
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as source:
        write_checkpoint(Path(source), part, answers=False, words=QUESTION)
        options = {**find_model("llama-omni").options, "known_sound": None, **options}
        omni.build(Path(source), folder, options, lambda done: None)
    _enlarge(folder, stacks)
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": []}))  # it never stops early
    return folder


def _enlarge(folder: Path, stacks: dict[str, int]) -> None:
    index = json.loads((folder / "weights.json").read_text())
    tensors, matrices = index["tensors"], index["matrices"]
    stored = np.fromfile(folder / DATA_FILE, np.uint8)
    with (folder / DATA_FILE).open("ab") as data:

        def append(entry: dict, *, copies: int = 1, shift: int = 0) -> dict:
            data.write(bytes(-data.tell() % 64))
            offset, (rows, *rest) = data.tell(), entry["shape"]
            values = np.roll(stored[entry["offset"] :][: entry["length"]].view(entry["dtype"]), shift)
            for _ in range(copies):
                data.write(values)
            return entry | {
                "offset": offset,
                "length": copies * entry["length"],
                "shape": [copies * rows, *rest],
            }

        for table in ("embedding", "head"):
            matrices[table]["outputs"] *= _TABLE_COPIES
            for name in (f"{table}.weight", f"{table}.scales"):
                tensors[name] = append(tensors[name], copies=_TABLE_COPIES)
        for stack, layers in stacks.items():
            for layer, name in product(range(1, layers), [*matrices, *tensors]):
                if name.startswith(f"{stack}.0."):
                    copy = name.replace(".0.", f".{layer}.")
                    if name in matrices:
                        matrices[copy] = matrices[name]
                    else:  # shifted, since the runtime keeps equal matrices only once
                        tensors[copy] = append(tensors[name], shift=layer)
    (folder / "weights.json").write_text(json.dumps(index))
