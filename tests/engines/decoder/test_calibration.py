import pytest

from tests.reference.cases import typical_error
from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder import build
from voicedesk.engines.decoder.calibration import sample_prompts
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message
from voicedesk.runtime.convert.resume import RESUME_FILE

FOUR_BITS = {"bits": 4, "block": 64, "rotation": 64}
CALIBRATED = FOUR_BITS | {"calibration_tokens": 1500}
UNSEEN = [Message("user", "Tell me how the old harbour wall was built, and why it has stood for so long.")]


class Interrupted(Exception):
    pass


def logits(folder):
    tokens = Prompter(folder).encode(UNSEEN)
    return Decoder(folder, 128).read(tokens, CancelToken(), predictions=len(tokens))


def built(source, target, options, report=lambda done: None):
    target.mkdir(exist_ok=True)
    build(source, target, options, report)
    return target


@pytest.mark.parametrize("family", ["smollm3", "qwen3"])
def test_calibration_brings_four_bits_nearer_to_float(tmp_path, family):
    source = write_checkpoint(tmp_path / "source", TINY_DECODERS[family])
    exact, nearest, calibrated = (
        logits(built(source, tmp_path / str(number), options))
        for number, options in enumerate([{"bits": 32}, FOUR_BITS, CALIBRATED])
    )
    assert typical_error(calibrated, exact) < 0.8 * typical_error(nearest, exact)


def test_an_interrupted_calibration_goes_on_without_the_shards_that_it_has_used(tmp_path):
    source = write_checkpoint(tmp_path / "source", TINY_DECODERS["smollm3"], shard_bytes=99_999)
    exact, whole = (
        logits(built(source, tmp_path / "a", {"bits": 32})),
        logits(built(source, tmp_path / "b", CALIBRATED)),
    )
    (target := tmp_path / "c").mkdir()
    (target / RESUME_FILE).touch()

    def stop_halfway(done):
        if done >= 0.5:
            raise Interrupted

    with pytest.raises(Interrupted):
        built(source, target, CALIBRATED, stop_halfway)
    assert not any(
        b"layers.0.self_attn.q_proj" in shard.read_bytes() for shard in source.glob("*.safetensors")
    )
    resumed = logits(built(source, target, CALIBRATED))
    assert typical_error(resumed, exact) == pytest.approx(typical_error(whole, exact), rel=0.1)


@pytest.mark.parametrize("tokens", [1, 5000])
def test_the_samples_are_cut_to_the_tokens_asked_for(installed, tokens):
    assert sum(map(len, sample_prompts(Prompter(installed("qwen3")), tokens))) == tokens
