"""What transformers makes of the small Whisper checkpoint. To store it again, with make_expected.py's Python:

../reference-env/bin/python -m tests.reference.whisper
"""

import tempfile
from pathlib import Path

import numpy as np

from tests.reference.cases import clip
from tests.support.whisper import CONFIG, END, GENERATION, write_whisper

EXPECTED_FILE = Path(__file__).with_suffix(".npz")

WINDOW_SAMPLES = 320 * CONFIG["max_source_positions"]
CLIP_SAMPLES = 7_111
FEATURE_CASES = [(80, CLIP_SAMPLES), (128, WINDOW_SAMPLES), (80, WINDOW_SAMPLES - 77), (80, 90)]
"""Bins and samples."""
TOKENS = [(7 * position**2 + 13 * position + 5) % 340 for position in range(CONFIG["max_target_positions"])]


def expected(name):
    with np.load(EXPECTED_FILE) as arrays:
        return arrays[name]


def _arrays(folder):
    import torch
    import transformers

    from tests.reference.make_expected import load

    def features(bins, samples):
        extractor = transformers.WhisperFeatureExtractor(bins)
        settings = {"sampling_rate": 16_000, "max_length": WINDOW_SAMPLES, "return_tensors": "pt"}
        return extractor(clip(samples), **settings).input_features

    for bins, samples in FEATURE_CASES:
        yield f"features {bins} {samples}", features(bins, samples)[0]
    model = load(transformers.WhisperForConditionalGeneration, write_whisper(folder)).requires_grad_(False)
    input_features = features(CONFIG["num_mel_bins"], CLIP_SAMPLES)
    output = model(input_features, decoder_input_ids=torch.tensor([TOKENS]), output_attentions=True)
    yield "encoded", output.encoder_last_hidden_state[0]
    yield "logits", output.logits[0]
    heads = [output.cross_attentions[layer][0, head] for layer, head in GENERATION["alignment_heads"]]
    yield "attention", torch.stack(heads, dim=1)
    # Trained models write no special token but the end. This one has to be told.
    model.generation_config.suppress_tokens += range(END + 1, CONFIG["vocab_size"])
    settings = {"task": "transcribe", "max_length": len(TOKENS), "return_dict_in_generate": True}
    yield "generated", model.generate(input_features, **settings).sequences[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        np.savez_compressed(EXPECTED_FILE, **dict(_arrays(Path(scratch))))
