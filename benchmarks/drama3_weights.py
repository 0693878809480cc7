"""Drama 3, installed at its published size on random weights."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.full_size import copy_layers, like_the_first
from tests.support.drama3 import FULL, random_tensor, write_text_files
from tests.support.drama3_codec import write_full_size_codec
from voicedesk.engines.drama3.codec import convert_codec
from voicedesk.engines.drama3.config import BACKBONE, Config
from voicedesk.engines.drama3.convert import Converter
from voicedesk.engines.drama3.voice import OWN_VOICE_FILE
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.weights import WeightWriter

WORD = "ab"
"""The stand-in tokenizer makes one token of it, as the real one does of most words."""
_REFERENCE_FRAMES = 130


def sentence(words: int) -> str:
    return " ".join([WORD] * words) + "."


def random_drama3(folder: Path, published: dict = FULL) -> Path:
    """Converts one layer of each kind, and installs copies of it for the others, which are as slow to run."""
    folder.mkdir(exist_ok=True)
    write_text_files(folder, published)
    config = Config.read(folder)
    with WeightWriter(folder) as writer:
        book_size = convert_codec(write_full_size_codec(folder / "codec.pth"), writer)
        converter = _Converter(config, _RandomCheckpoint(), writer, Precision(8, 64))
        converter.ends()
        for attends in (False, True):
            converter.layer(config.layer_attends.index(attends))
        short = replace(config, shared_layers=1, books=2)
        _Converter(short, _RandomCheckpoint(), writer, Precision(8, 64)).tower(book_size)
    stack = f"{BACKBONE}.layers"
    originals = {
        f"{stack}.{index}.": f"{stack}.{config.layer_attends.index(attends)}."
        for index, attends in enumerate(config.layer_attends)
    }
    originals |= {f"{name}.": re.sub(r"\d+$", "0.", name) for name in config.tower_layers}
    originals |= like_the_first("heads", config.books - 1)
    copy_layers(folder, {name: original for name, original in originals.items() if name != original})
    codes = np.random.default_rng(0).integers(book_size, size=(_REFERENCE_FRAMES, config.books))
    voice = {"format": 1, "transcript": sentence(16), "codes": codes.tolist()}
    (folder / OWN_VOICE_FILE).write_text(json.dumps(voice))
    return folder


class _RandomCheckpoint:
    def read_stored(self, name: str, *shape: int) -> np.ndarray:
        """Returns a random tensor. A large matrix repeats one shifted row, which is quick to make."""
        if len(shape) != 2 or name.endswith("_inv"):
            return random_tensor(name, shape)
        scaled = random_tensor(name, (shape[0] // shape[1] + 2, shape[1])).ravel()
        return np.lib.stride_tricks.sliding_window_view(scaled, shape[1])[: shape[0]]

    def read(self, name: str, *shape: int) -> np.ndarray:
        return self.read_stored(name, *shape).astype(np.float32, order="C")


class _Converter(Converter):
    def _expert(self, name: str) -> tuple:
        return _any_expert(self, int(name.rpartition(".")[2]) % 8)


@cache
def _any_expert(converter: Converter, index: int) -> tuple:
    return Converter._expert(converter, f"any.experts.{index}")
