"""Converting shard by shard, with every engine whose checkpoint comes in shards."""

from contextlib import suppress

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support import checkpoints, drama3, omni, vibevoice
from voicedesk.engines.decoder.convert import build as build_decoder
from voicedesk.engines.drama3.convert import build as build_drama3
from voicedesk.engines.omni.convert import build as build_omni
from voicedesk.engines.vibevoice.convert import convert as build_vibevoice
from voicedesk.models.catalogue import MODELS
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.resume import RESUME_FILE, ConversionState


def write_drama3_in_order(folder):
    """The usual one deals each layer out over all its shards, so that none is finished before the end."""
    checkpoint = Checkpoint(drama3.write_speaker(folder))
    tensors = {
        name: checkpoint.read_stored(name, *checkpoint.shape(name)) for name in sorted(checkpoint.unread)
    }
    for path, names in zip(sorted(folder.glob("*.safetensors")), np.array_split([*tensors], 3), strict=True):
        save_file({name: tensors[name] for name in names.tolist()}, path)
    return folder


ENGINES = {
    "decoder": (
        build_decoder,
        lambda folder: checkpoints.write_checkpoint(
            folder, checkpoints.TINY_DECODERS["qwen3"], shard_bytes=99_999
        ),
    ),
    "drama3": (build_drama3, write_drama3_in_order),
    "omni": (build_omni, omni.write_checkpoint),
    "vibevoice": (build_vibevoice, vibevoice.write_checkpoint),
}


class _Interrupted(Exception):
    pass


def shards(folder):
    return len(list(folder.glob("*.safetensors")))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_conversion_interrupted_after_every_shard_gives_the_same_weights(engine, tmp_path):
    build, publish = ENGINES[engine]
    options = MODELS["vibevoice"].options if engine == "vibevoice" else {"bits": 8, "block": 64}
    source, plain, piecemeal = publish(tmp_path / "source"), tmp_path / "plain", tmp_path / "piecemeal"
    left = [shards(source)]
    plain.mkdir()
    build(source, plain, options, lambda done: None)
    assert shards(source) == left[0], "without a state nothing is deleted"

    def stop_if_one_has_gone(done):
        if shards(source) < left[-1]:
            left.append(shards(source))
            raise _Interrupted

    piecemeal.mkdir()
    (piecemeal / RESUME_FILE).touch()
    for _ in range(left[0] + 1):
        with suppress(_Interrupted):
            build(source, piecemeal, options, stop_if_one_has_gone)
    assert len(left) > 2
    assert left[-1] == 0
    for path in plain.iterdir():
        assert (piecemeal / path.name).read_bytes() == path.read_bytes(), path.name


def test_a_resume_point_counts_only_with_its_weights_and_its_release(tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(9))
    for state, counts in [
        (ConversionState(1, ["a"], size_bytes=9), True),
        (ConversionState(1, ["a"], size_bytes=10), False),
        (ConversionState(1, ["a"], size_bytes=9, release="0.0.0"), False),
    ]:
        state.save(tmp_path)
        assert ConversionState.read(tmp_path) == (state if counts else ConversionState())
