"""A GGUF file gives the model that it was made from."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import gguf
import numpy as np
import pytest

from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from tests.support.gguf_files import write, write_gguf
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder import build
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.gguf.checkpoint import GgufCheckpoint, installed_bytes
from voicedesk.engines.decoder.gguf.description import write_description
from voicedesk.engines.decoder.gguf.file import GgufError, GgufFile
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message
from voicedesk.runtime.weights import Weights

TOKENS = list(range(5, 300, 7))
QUESTION = [Message("user", "a cab, 12 é?")]


@pytest.fixture
def published(tmp_path):
    return write_checkpoint(tmp_path / "published", TINY_DECODERS["llama-tied"])


@pytest.fixture
def source(tmp_path_factory):
    return tmp_path_factory.mktemp("source")


@pytest.fixture
def convert(tmp_path_factory):
    def installed(source, **options):
        build(source, target := tmp_path_factory.mktemp("installed"), options or {"bits": 32}, lambda _: None)
        return target

    return installed


@pytest.fixture
def prompter(published, source):
    def of(metadata):
        write_description(GgufFile([write_gguf(source / "m.gguf", published, metadata=metadata)]), source)
        return Prompter(source)

    return of


def logits(folder):
    return Decoder(folder, 64).read(TOKENS, CancelToken(), predictions=len(TOKENS))


def distance(ours, reference):
    return np.linalg.norm(ours - reference) / np.linalg.norm(reference)


@pytest.mark.parametrize("family", TINY_DECODERS)
def test_each_family_gives_its_checkpoints_tokens_and_logits(family, tmp_path, source, convert):
    # A file does not say which of SmolLM3's layers lack RoPE. For llama.cpp it is every fourth.
    usual = {"num_hidden_layers": 4, "no_rope_layers": [1, 1, 1, 0]} if family == "smollm3" else {}
    published = write_checkpoint(tmp_path, TINY_DECODERS[family] | usual)
    write_gguf(source / "m.gguf", published, split_max_tensors=9)
    ours, reference = convert(source), convert(published)
    assert distance(logits(ours), logits(reference)) < 1e-5
    assert Prompter(ours).encode(QUESTION) == Prompter(reference).encode(QUESTION)
    assert Prompter(ours).stop_tokens == Prompter(reference).stop_tokens


def test_llama_3s_frequencies_are_divided_by_the_files_factors(published, source, convert):
    factors = np.linspace(1, 8, 16, dtype=np.float32)
    write_gguf(source / "m.gguf", published, tensors={"rope_freqs.weight": factors})
    expected = Config.read(published).rotary_frequencies / factors
    np.testing.assert_allclose(Config.read(convert(source)).rotary_frequencies, expected)


@pytest.mark.parametrize(("kind", "bits"), [("Q4_0", 4), ("Q4_1", 4), ("Q5_0", 8), ("BF16", 8)])
def test_four_bits_are_kept_and_others_become_eight(kind, bits, tmp_path, source, convert, monkeypatch):
    published = write_checkpoint(tmp_path, TINY_DECODERS["qwen2"])
    file = GgufFile([write_gguf(source / "m.gguf", published, kind)])
    installed = convert(source, bits=8, block=64)
    assert Weights(installed).matrices["model.layers.1.self_attn.qkv"].bits == bits
    assert 0.8 < sum(each.stat().st_size for each in installed.iterdir()) / installed_bytes(file) <= 1
    monkeypatch.setattr(GgufCheckpoint, "read_blocks", lambda *_: None)
    assert distance(logits(installed), logits(convert(source))) < 0.03  # rounding again would give over 0.1


@pytest.mark.parametrize("kind", ["Q4_0", "Q4_1", "Q4_K"])
def test_kept_blocks_are_the_librarys_weights(kind, source):
    stored = gguf.GGMLQuantizationType[kind]
    size, size_bytes = gguf.GGML_QUANT_SIZES[stored]
    blocks = np.random.default_rng(0).integers(0, 256, (8 * 512 // size, size_bytes), np.uint8)
    blocks[:, [1, 3]] &= 0b10111111  # so that the 16-bit floats are finite
    writer = gguf.GGUFWriter(source / "m.gguf", "llama")
    writer.add_head_count(2)
    writer.add_tensor("blk.0.attn_q.weight", blocks.reshape(8, -1), raw_dtype=stored)
    write(writer)
    checkpoint, name = GgufCheckpoint(GgufFile([source / "m.gguf"])), "model.layers.0.self_attn.q_proj.weight"
    kept = checkpoint.read_blocks({name: (8, 512)})
    codes = np.stack([kept.codes & 15, kept.codes >> 4], axis=-1).reshape(8, 16, 32)
    weights = (codes - 8.0) * kept.scales[..., None] + kept.offsets[..., None]
    np.testing.assert_allclose(weights.reshape(8, 512), checkpoint.read(name, 8, 512), atol=1e-3)


@pytest.mark.parametrize(
    ("pre", "stated", "template", "count"),
    [
        ("smollm", None, "a", 0),
        ("smollm", True, "a", 1),
        ("llama-bpe", None, "a", 1),
        ("llama-bpe", None, "{{ bos_token }}a", 1),
        ("llama-bpe", False, "a", 0),
    ],
)
def test_a_prompt_starts_with_one_bos_token_if_the_file_wants_it(prompter, pre, stated, template, count):
    described = {"tokenizer.ggml.pre": pre, "tokenizer.ggml.add_bos_token": stated}
    assert prompter(described | {"tokenizer.chat_template": template}).encode(QUESTION)[:-1] == [1] * count


@pytest.mark.parametrize(
    ("pre", "pieces"),
    [
        ("smollm", ["1", "2", "3", "4", ",", "a"]),
        ("qwen2", ["1", "2", "3", "4", ",a"]),
        ("llama-bpe", ["123", "4", ",a"]),
    ],
)
def test_text_is_split_as_the_named_pre_tokenizer_does(prompter, pre, pieces):
    tokens = ["<0>", "<1>", "<2>", *gguf.vocab.bytes_to_unicode().values(), "12", "123", "1234", ",a"]
    described = {
        "tokenizer.ggml.pre": pre,
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3] * 3 + [1] * 260,
        "tokenizer.ggml.merges": ["1 2", "12 3", "123 4", ", a"],
    }
    assert [tokens[id] for id in prompter(described).encode_text("1234,a")] == pieces


def test_sentencepiece_joins_by_score_and_falls_back_on_bytes(prompter):
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁abc", "ab", "bc"]
    described = {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * 6,
        "tokenizer.ggml.scores": [0.0] * 263 + [-2.0, -1.0],
    }
    format = prompter(described)
    ids = format.encode_text("abc é")
    assert [tokens[id] for id in ids] == ["▁", "a", "bc", "▁", "<0xC3>", "<0xA9>"]
    assert "".join(map(format.detokenizer(), [*ids, tokens.index("a")])) == "abc éa"


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"general.type": "adapter"}, "is an adapter"),
        ({"general.architecture": "clip"}, "is a projector"),
        ({"general.architecture": "gemma3"}, "has the architecture 'gemma3'"),
        ({"llama.pooling_type": 3}, "is an embedding model"),
        ({"llama.expert_count": 8}, "mixture of experts"),
        ({"llama.rope.scaling.type": "yarn", "llama.rope.scaling.factor": 4.0}, "has yarn RoPE scaling"),
        ({"llama.rope.dimension_count": 16}, "only a part of each head"),
        ({"llama.block_count": None}, "does not state llama.block_count"),
        ({"split.count": 2}, "is one part of a split model"),
        ({"tokenizer.ggml.model": "bert"}, "tokenizer of the kind 'bert'"),
        ({"tokenizer.ggml.pre": "default"}, "pre-tokenizer 'default'"),
        ({"tokenizer.ggml.pre": None}, "does not state tokenizer.ggml.pre"),
        ({"tokenizer.ggml.eos_token_id": 999}, "contradict"),
        ({"tokenizer.chat_template": None}, "has no chat template"),
        ({"tokenizer.chat_template": "{% if"}, "template or tokenizer that fails"),
        ({"tokenizer.chat_template": "{{ raise_exception('No system role') }}"}, "No system role"),
        ({"tokenizer.chat_template": "{{ messages.__class__.__mro__ }}"}, "unsafe"),
    ],
)
def test_what_cannot_be_run_exactly_is_refused(prompter, metadata, cause):
    with pytest.raises(GgufError, match=rf"m\.gguf .*{cause}"):
        prompter(metadata)


def test_weights_that_are_not_numbers_are_refused(published, source, convert):
    write_gguf(source / "m.gguf", published, tensors={"output_norm.weight": np.full(192, np.nan, np.float32)})
    with pytest.raises(GgufError, match="is damaged"):
        convert(source)


def test_a_file_that_is_cut_short_is_refused_and_a_changed_byte_is_no_crash(published, source):
    whole = write_gguf(path := source / "m.gguf", published, "Q4_0").read_bytes()
    header = min(each.offset for each in GgufFile([path]).tensors.values())
    places = np.random.default_rng(0).integers(0, header, 40)
    for length in [0, 4, *places, len(whole) - 100]:
        path.write_bytes(whole[:length])
        with pytest.raises(GgufError, match="cut short"):
            GgufFile([path])
    for place in places:
        path.write_bytes(whole[:place] + b"\x7f" + whole[place + 1 :])
        with suppress(GgufError):
            write_description(GgufFile([path]), source)


@pytest.mark.skipif(
    not (os.environ.get("LLAMA_SERVER") and os.environ.get("LLAMA_MODEL")),
    reason="needs llama.cpp's programs and a GGUF file, named by LLAMA_SERVER and LLAMA_MODEL",
)
def test_a_real_file_gives_llama_cpps_tokens(source):
    model, text = os.environ["LLAMA_MODEL"], "I'LL pay 12345 €,  d'accord?\n\n 日本語 🙂"
    write_description(GgufFile([Path(model)]), source)
    program = Path(os.environ["LLAMA_SERVER"]).with_name("llama-tokenize")
    listed = subprocess.check_output([program, "-m", model, "-p", text, "--ids", "--no-bos", "--log-disable"])
    assert Prompter(source).encode_text(text) == json.loads(listed)
