import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import Checkpoint

VALUES = np.array([[1, -2.5, 0], [0.125, 96, -7]], np.float32)  # exact in every type


@pytest.fixture
def folder(tmp_path):
    save_file({"first": VALUES, "first.count": np.array(3)}, tmp_path / "model-00001-of-00002.safetensors")
    save_file({"second": -VALUES}, tmp_path / "model-00002-of-00002.safetensors")
    return tmp_path


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_every_published_type_is_read_as_float32(tmp_path, dtype):
    save_file({"weight": VALUES.astype(dtype)}, tmp_path / "model.safetensors")
    np.testing.assert_array_equal(Checkpoint(tmp_path).read("weight", 2, 3), VALUES, strict=True)


def test_tensors_are_found_in_every_shard(folder):
    checkpoint = Checkpoint(folder)
    np.testing.assert_array_equal(checkpoint.read("first", 2, 3), VALUES)
    np.testing.assert_array_equal(checkpoint.read("second", 2, 3), -VALUES)


def test_a_missing_tensor_is_named(folder):
    with pytest.raises(VoicedeskError, match="no tensor third"):
        Checkpoint(folder).read("third", 2, 3)


def test_a_wrong_shape_is_named_with_its_file_and_the_right_one(folder):
    with pytest.raises(VoicedeskError, match=r"second in model-00002.*\(2, 3\).*\(3, 2\)"):
        Checkpoint(folder).read("second", 3, 2)


def test_a_tensor_that_nothing_read_is_named_unless_it_is_to_be_ignored(folder):
    checkpoint = Checkpoint(folder)
    checkpoint.read("first", 2, 3)
    with pytest.raises(VoicedeskError, match="second"):
        checkpoint.require_all_read(ignoring=("count",))
    checkpoint.read("second", 2, 3)
    checkpoint.require_all_read(ignoring=("count",))


@pytest.mark.parametrize("kept_bytes", [0, 4, 20, -1])
def test_a_file_that_was_cut_short_is_named(folder, kept_bytes):
    shard = folder / "model-00002-of-00002.safetensors"
    shard.write_bytes(shard.read_bytes()[:kept_bytes])
    with pytest.raises(VoicedeskError, match=f"{shard.name} is damaged"):
        Checkpoint(folder)
