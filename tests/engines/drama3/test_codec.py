import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference.drama3_codec import BOOK_SIZES, CODES, EVERY, EXPECTED, clip
from tests.support.drama3_codec import DIRECTION, FULL, GAIN, codec_shapes, codec_tensors, write_codec
from tests.support.pickles import write_pickle
from tests.support.software_gpu import on_software_gpu
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, CodecDecoder, convert_codec, encode
from voicedesk.engines.drama3.codec.encoder import Encoder
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.convert.checkpoint import CheckpointError
from voicedesk.runtime.convert.quantise import FLOAT
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import DATA_FILE, Weights, WeightWriter

SCALE = np.abs(np.load(EXPECTED)["samples"]).max()


def installed(path, *precision):
    with WeightWriter(path.parent) as writer:
        assert convert_codec(path, writer, *precision) == BOOK_SIZES["residual_codes"]
    return Weights(path.parent)


def tiny(folder, *precision, changes=None):
    return installed(write_codec(folder / "codec.pth", **BOOK_SIZES, changes=changes), *precision)


def decoded(decoder, codes, cuts=()):
    return np.concatenate([decoder.decode(part, CancelToken()) for part in np.split(codes, cuts)])


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("codec"), FLOAT)


@pytest.fixture(scope="module")
def decoder(floats):
    return CodecDecoder(floats)


@pytest.fixture(scope="module")
def whole(floats):
    return decoded(CodecDecoder(floats), CODES)


def test_the_waveform_is_the_reference_s(whole):
    assert len(whole) == len(CODES) * FRAME_SAMPLES
    np.testing.assert_allclose(whole[::EVERY], np.load(EXPECTED)["samples"], atol=2e-5 * SCALE)


def test_eight_bits_stay_within_three_percent(tmp_path, whole):
    error = decoded(CodecDecoder(tiny(tmp_path)), CODES, [1, 2, 4, 8]) - whole
    assert 1e-4 < error.std() / whole.std() < 0.03


def test_frame_by_frame_gives_the_same_beyond_the_window(decoder, whole):
    decoder.reset()
    np.testing.assert_allclose(decoded(decoder, CODES, range(1, len(CODES))), whole, atol=2e-5 * SCALE)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 24), max_size=6).map(sorted))
def test_any_chunking_gives_the_same_audio(decoder, whole, cuts):
    decoder.reset()
    samples = decoded(decoder, CODES[:24], cuts)
    np.testing.assert_allclose(samples, whole[: 24 * FRAME_SAMPLES], atol=2e-5 * SCALE)


def test_a_saved_state_outlasts_other_speech_and_a_cancelled_call(decoder, whole):
    decoder.reset()
    decoded(decoder, CODES[:5])
    saved = decoder.save()
    (cancelled := CancelToken()).cancel()
    for _ in range(2):
        decoder.reset()
        decoded(decoder, CODES[40:47])
        with pytest.raises(Cancelled):
            decoder.decode(CODES, cancelled)
        decoder.restore(saved)
        expected = whole[5 * FRAME_SAMPLES : 9 * FRAME_SAMPLES]
        np.testing.assert_allclose(decoded(decoder, CODES[5:9]), expected, atol=2e-5 * SCALE)


def test_the_codes_of_a_clip_are_the_reference_s(floats):
    np.testing.assert_array_equal(encode(floats, CPU, clip(), CancelToken()), np.load(EXPECTED)["codes"])


def test_a_snake_with_an_alpha_of_zero_passes_its_input_on(tmp_path):
    def sound(alpha):
        alphas = {
            name: np.full_like(t, alpha) for name, t in codec_tensors().items() if name.endswith("alpha")
        }
        (folder := tmp_path / str(alpha)).mkdir()
        return decoded(CodecDecoder(tiny(folder, FLOAT, changes=alphas)), CODES[:2])

    np.testing.assert_allclose(sound(0), sound(1e-6), atol=1e-4, equal_nan=False)


def test_a_file_saved_in_training_installs_the_same(tmp_path, floats):
    tensors = {
        "generator." + name.replace(GAIN, "weight_g").replace(DIRECTION, "weight_v"): tensor
        for name, tensor in codec_tensors(**BOOK_SIZES).items()
    }
    contents = {"state_dict": tensors | {"discriminator.weight": np.ones(3, np.float32)}, "epoch": 3}
    installed(write_pickle(tmp_path / "codec.pth", contents, old=True), FLOAT)
    assert (tmp_path / DATA_FILE).read_bytes() == (floats.folder / DATA_FILE).read_bytes()


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("decoder.model.5.alpha", None),
        (f"decoder.model.2.block.1.conv.{GAIN}", None),
        ("quantizer.post_module.norm.weight", None),
        ("quantizer.post_module.layers.1.ffn_norm.weight", None),
        ("quantizer.post_module.norm.weight", np.ones(100, np.float32)),
        ("decoder.model.0.conv.bias", np.ones((), np.float32)),
        ("quantizer.quantizer.quantizers.4.codebook.weight", np.ones((21, 8), np.float32)),
    ],
)
def test_a_missing_or_misshapen_tensor_is_named_with_its_file(tmp_path, name, tensor):
    with pytest.raises(CheckpointError, match=r"codec\.pth") as refusal:
        tiny(tmp_path, changes={name: tensor})
    assert name in str(refusal.value)


def test_an_unknown_tensor_is_refused(tmp_path):
    with pytest.raises(CheckpointError, match=r"decoder\.model\.7\.alpha"):
        tiny(tmp_path, changes={"decoder.model.7.alpha": np.ones(3, np.float32)})


def test_the_random_checkpoint_has_the_published_tensors(shared):
    """The installer refuses a tensor that it does not use, so this accounts for each of them."""
    lines = (shared.parent / "facts/data/drama3/codec_tensors.txt").read_text().splitlines()
    published = {name: tuple(json.loads(shape)) for name, shape in (line.split(" ", 1) for line in lines)}
    assert codec_shapes(4096, 1024, FULL) == published


def compare_on_webgpu(folder):
    webgpu, weights = backends()["webgpu"], tiny(folder, FLOAT)
    decoder, encoder = CodecDecoder(weights, webgpu), Encoder(weights, webgpu)
    assert decoder.network.session.nodes_elsewhere == encoder.session.nodes_elsewhere == []
    first = decoded(decoder, CODES[:2])
    saved = decoder.save()
    decoded(decoder, CODES[9:11])
    decoder.restore(saved)
    samples = np.concatenate([first, decoded(decoder, CODES[2:4])])
    # The software device's sine is good to about 1e-4.
    np.testing.assert_allclose(samples, decoded(CodecDecoder(weights), CODES[:4]), atol=1e-3 * SCALE)
    codes = encoder.encode(clip()[: 8 * FRAME_SAMPLES], CancelToken())
    assert (codes == np.load(EXPECTED)["codes"][:8]).mean() > 0.9  # a near tie may fall either way


def test_webgpu_agrees_with_the_cpu_and_leaves_it_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
