"""LLaMA-Omni, installed at its published size on random weights."""

import json
import tempfile
from collections import ChainMap
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.full_size import copy_layers, like_the_first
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
        options = {
            **find_model("llama-omni").options,
            "known_sound": None,
            "calibration_tokens": 0,
            **options,
        }
        omni.build(Path(source), folder, options, lambda done: None)
    _enlarge_tables(folder)
    copy_layers(folder, dict(ChainMap(*(like_the_first(*stack) for stack in stacks.items()))))
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": []}))  # it never stops early
    return folder


def _enlarge_tables(folder: Path) -> None:
    index = json.loads((folder / "weights.json").read_text())
    stored = np.memmap(folder / DATA_FILE, np.uint8, "r")
    with (folder / DATA_FILE).open("ab") as data:
        for table in ("embedding", "head"):
            index["matrices"][table]["outputs"] *= _TABLE_COPIES
            for entry in (index["tensors"][f"{table}.{part}"] for part in ("weight", "scales")):
                data.write(bytes(-data.tell() % 64))
                content = np.tile(stored[entry["offset"] :][: entry["length"]], _TABLE_COPIES)
                entry |= {"offset": data.tell(), "length": len(content)}
                entry["shape"][0] *= _TABLE_COPIES
                data.write(content)
    (folder / "weights.json").write_text(json.dumps(index))
