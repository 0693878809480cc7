"""Runs the cases in transformers and stores the results, so that the tests need no torch.

Run it again after changing cases.py or the tiny checkpoints. From the repository's root:

    python -m venv ../reference-env
    ../reference-env/bin/pip install torch transformers==5.27.1 librosa ml-dtypes
    ../reference-env/bin/python -m tests.reference.make_expected

It downloads SmolLM2's tokenizer, and nothing else.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

from tests.reference import cases
from tests.support.checkpoints import TINY_DECODERS

SMOLLM2 = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMOLLM2_REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"


def load(model_class, folder):
    model, problems = model_class.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not any(problems.values()), f"transformers disagrees about the tensors: {problems}"
    return model.eval()


def parakeet_arrays(folder):
    model = load(transformers.ParakeetForTDT, cases.write_parakeet(folder))
    extractor = transformers.ParakeetFeatureExtractor(feature_size=128)
    for samples in (*cases.CLIP_SAMPLES, cases.ONE_FRAME_SAMPLES, cases.MAX_CLIP_SAMPLES):
        # transformers adds a spare frame. The mask hides it from the encoder, and says where to cut.
        inputs = extractor(cases.clip(samples), sampling_rate=16_000, return_tensors="pt")
        encoded = model.get_audio_features(**inputs, output_attention_mask=True)
        yield f"encoded {samples}", encoded.pooler_output[encoded.attention_mask.bool()].numpy()
        if samples == cases.FEATURE_SAMPLES:
            yield "features", inputs.input_features[inputs.attention_mask.bool()].numpy()
        if samples in cases.CLIP_SAMPLES:
            yield f"emissions {samples}", emissions(model, inputs)
    frames = torch.from_numpy(cases.varied_frames())[None]
    model.encoder_projector.register_forward_hook(lambda *_: frames)
    inputs = extractor(cases.clip(frames.shape[1] * 1280), sampling_rate=16_000, return_tensors="pt")
    yield "emissions varied", emissions(model, inputs)


def emissions(model, inputs):
    """Rows of token, frame and duration."""
    config = model.config
    settings = transformers.GenerationConfig(
        decoder_start_token_id=config.blank_token_id,
        pad_token_id=config.pad_token_id,
        suppress_tokens=list(range(config.vocab_size, config.vocab_size + len(config.durations))),
        max_new_tokens=1000,
    )
    output = model.generate(**inputs, generation_config=settings)
    tokens, durations = output.sequences[0].numpy(), output.durations[0].numpy()
    rows = np.column_stack([tokens, durations.cumsum() - durations, durations])
    rows = rows[tokens != config.blank_token_id]
    assert np.bincount(rows[:, 1]).max() < config.max_symbols_per_step, "choose another PARAKEET_SEED"
    return rows


def decoder_arrays(folder):
    for family in TINY_DECODERS:
        model = load(transformers.AutoModelForCausalLM, cases.write_decoder(folder / family, family))
        yield f"logits {family}", model(torch.tensor([cases.TOKENS])).logits[0].numpy()


def prompt_arrays(folder):
    smollm2 = transformers.AutoTokenizer.from_pretrained(SMOLLM2, revision=SMOLLM2_REVISION)
    tiny = transformers.PreTrainedTokenizerFast.from_pretrained(cases.write_decoder(folder, "llama-tied"))
    for name, turns in cases.CONVERSATIONS.items():
        yield f"smollm2 prompt {name}", prompt(smollm2, turns)
        yield f"tiny prompt {name}", prompt(tiny, turns, [{"type": "function", "function": cases.TOOL}])


def prompt(tokenizer, turns, tools=None):
    messages = [{"role": role, "content": text} for role, text in turns]
    return tokenizer.apply_chat_template(messages, tools, add_generation_prompt=True)["input_ids"]


def main():
    arrays = {}
    for make in (parakeet_arrays, decoder_arrays, prompt_arrays):
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            arrays.update(make(Path(folder)))
    np.savez_compressed(cases.EXPECTED_FILE, **arrays)


if __name__ == "__main__":
    main()
