import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.reference.pickles import TORCH_FILES, contents
from tests.support.pickles import Call, Strided, write_archive, write_pickle
from voicedesk.runtime.convert.checkpoint import CheckpointError
from voicedesk.runtime.convert.torch_checkpoint import TorchCheckpoint

SIX = np.arange(6, dtype=np.float32)
both_formats = pytest.mark.parametrize("old", [False, True], ids=["zip", "old"])


def read_all(path):
    checkpoint = TorchCheckpoint(path)
    tensors = {name: checkpoint.read(name, *shape) for name, shape in checkpoint.shapes.items()}
    checkpoint.require_all_read()
    return tensors


def saved_by_torch(kind):
    return np.load(TORCH_FILES)[kind].tobytes()


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["zip", "old", "protocol4"])
def test_reads_what_torch_saved(tmp_path, kind):
    (path := tmp_path / "model.pt").write_bytes(saved_by_torch(kind))
    expected = contents(np.asarray, lambda array, dtype: array, lambda array: array)
    tensors = read_all(path)
    assert set(tensors) == {f"generator.{name}" for name in expected}
    for name, array in expected.items():
        np.testing.assert_array_equal(tensors[f"generator.{name}"], array.astype(np.float32), strict=True)


@both_formats
def test_tensors_are_checked_and_accounted_for_as_in_any_checkpoint(tmp_path, old):
    checkpoint = TorchCheckpoint(write_pickle(tmp_path / "model.pt", {"a": SIX, "b": {"c": SIX}}, old=old))
    assert checkpoint.read("a", 6).tolist() == SIX.tolist()
    with pytest.raises(CheckpointError, match=r"b\.c in model\.pt has shape \(6,\)"):
        checkpoint.read("b.c", 2, 3)
    with pytest.raises(CheckpointError, match="no tensor d"):
        checkpoint.read("d")
    with pytest.raises(CheckpointError, match=r"such as b\.c"):
        checkpoint.require_all_read()


@both_formats
def test_only_the_tensor_asked_for_is_held(tmp_path, old):
    path = write_pickle(tmp_path / "model.pt", {"large": np.zeros(8 << 20, np.float32), "a": SIX}, old=old)
    assert peak_bytes(lambda: TorchCheckpoint(path).read("a", 6)) < path.stat().st_size / 3


@both_formats
def test_a_pickle_that_names_code_is_refused_by_that_name_and_not_run(tmp_path, old):
    made = tmp_path / "made"
    path = write_pickle(tmp_path / "model.pt", {"a": SIX, "b": Call("os.mkdir", (str(made),))}, old=old)
    with pytest.raises(CheckpointError, match=r"model\.pt cannot be used: its pickle names 'os\.mkdir'"):
        TorchCheckpoint(path)
    assert not made.exists()


@both_formats
@pytest.mark.parametrize(
    ("offset", "shape", "strides"),
    [(1, (6,), (1,)), (0, (2, 3), (4, 1)), (7, (), ()), (0, (1 << 30,), (0,)), (0, (0, 1 << 39), (1, 1))],
)
def test_a_tensor_outside_its_storage_is_refused_by_name(tmp_path, offset, shape, strides, old):
    path = write_pickle(tmp_path / "model.pt", {"stray": Strided(SIX, offset, shape, strides)}, old=old)
    with pytest.raises(CheckpointError, match="'stray' does not lie inside its storage"):
        TorchCheckpoint(path)


DOUBLING = b")" + b"q\x00h\x00\x86" * 200  # a tuple of 2**200 leaves
PROGRAMS = {
    "names 'pathlib.*Path'": pickle.dumps(Path(), 4)[2:-1],
    "uses INST": b"(ios\nmkdir\n",
    "too many or too deep": DOUBLING,
    "too (many or too )?deep": b"]q\x00h\x00a",  # a list that holds itself
    "damaged": b"}" + DOUBLING + b"Ns",  # as a key, which would be hashed
    "cut short": b"X\xff\xff\xff\xffabc",
    "too long": b"N" * 600_000,
    "list of tensors is too large": b"N" * 9_000_000,
}


@pytest.mark.parametrize("reason", PROGRAMS)
def test_a_pickle_that_is_not_plain_and_small_is_refused(tmp_path, reason):
    with pytest.raises(CheckpointError, match=reason):
        TorchCheckpoint(write_archive(tmp_path / "model.pt", b"\x80\x02" + PROGRAMS[reason] + b"."))


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.pt"
    for other in (b"", b"<html>", pickle.dumps([1, 2])):
        path.write_bytes(other)
        with pytest.raises(CheckpointError, match="not a PyTorch checkpoint"):
            TorchCheckpoint(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", bytes(1000))
    with pytest.raises(CheckpointError, match="compressed"):
        TorchCheckpoint(path)


@both_formats
def test_a_file_cut_anywhere_is_refused(tmp_path, old):
    whole = (path := write_pickle(tmp_path / "model.pt", {"a": SIX}, old=old)).read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(CheckpointError):
            TorchCheckpoint(path)


@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    kind=st.sampled_from(["zip", "old", "protocol4"]), seed=st.integers(0, 1 << 32), count=st.integers(1, 4)
)
def test_a_damaged_file_is_read_or_refused_in_one_line_and_little_memory(tmp_path, kind, seed, count):
    (path := tmp_path / "model.pt").write_bytes(damaged(saved_by_torch(kind), seed, count))

    def read_or_refuse():
        try:
            read_all(path)
        except CheckpointError as error:
            assert str(error).isprintable()  # noqa: PT017

    assert peak_bytes(read_or_refuse) < 20 << 20


def damaged(original, seed, count):
    """Mostly overwritten in place, since moving a zip's members spoils it before its pickle is reached."""
    data, random = bytearray(original), np.random.default_rng(seed)
    for _ in range(count):
        start, source, length = *random.integers(len(data), size=2), random.choice([1, 1, 1, 2, 4, 8, 40])
        patches = [random.bytes(length), b"\xff" * length, bytes(length), data[source : source + length]]
        removed = length if random.random() < 0.8 else random.integers(2 * length)
        data[start : start + removed] = patches[random.integers(len(patches))]
    return data
