"""Installed models of published sizes on random weights, for the speed of models that we cannot download."""

import json
import tempfile
from pathlib import Path

import numpy as np

from tests.support import checkpoints
from voicedesk.engines import decoder, parakeet
from voicedesk.runtime.weights import DATA_FILE


def random_parakeet(folder: Path) -> Path:
    return _build(parakeet, checkpoints.PARAKEET, folder, {})


def random_decoder(config: dict, options: dict, folder: Path) -> Path:
    _build(decoder, config | {"num_hidden_layers": 1}, folder, options)
    copy_layers(folder, like_the_first("model.layers", config["num_hidden_layers"]))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def like_the_first(stack: str, layers: int) -> dict[str, str]:
    return {f"{stack}.{index}.": f"{stack}.0." for index in range(1, layers)}


def copy_layers(folder: Path, originals: dict[str, str]) -> None:
    """Installs each name as a copy of its original, which is as slow to run and far quicker to make."""
    index = json.loads((folder / "weights.json").read_text())
    stored = np.memmap(folder / DATA_FILE, np.uint8, "r")
    matrices, tensors = dict(index["matrices"]), dict(index["tensors"])
    with (folder / DATA_FILE).open("ab") as data:
        for count, (layer, original) in enumerate(originals.items(), 1):
            for name in (name for name in matrices if f"{name}.".startswith(original)):
                index["matrices"][f"{name}.".replace(original, layer)[:-1]] = matrices[name]
            for name in (name for name in tensors if name.startswith(original)):
                data.write(bytes(-data.tell() % 64))
                index["tensors"][name.replace(original, layer)] = tensors[name] | {"offset": data.tell()}
                content = stored[tensors[name]["offset"] :][: tensors[name]["length"]]
                data.write(content[4 * count :])  # rotated, since the runtime keeps equal matrices only once
                data.write(content[: 4 * count])
    (folder / "weights.json").write_text(json.dumps(index))


def _build(engine, config: dict, folder: Path, options: dict) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as source:
        engine.build(checkpoints.write_checkpoint(Path(source), config), folder, options, lambda done: None)
    return folder
