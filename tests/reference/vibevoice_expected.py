"""Writes vibevoice.npz. Run it with `python -m`, beside torch, transformers 5.27 and diffusers."""

import json
import re
from unittest.mock import patch

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import (
    LogitsProcessorList,
    UnbatchedClassifierFreeGuidanceLogitsProcessor,
    VibeVoiceAcousticTokenizerFeatureExtractor,
    VibeVoiceConfig,
    VibeVoiceForConditionalGeneration,
)

from tests.reference.vibevoice_cases import CASES, EXPECTED_FILE, GUIDANCE, KEPT, NOISE
from tests.support.vibevoice import END, FRAME, START, STOP, TINY, tensors, tokenizer

FRAME_SAMPLES = 3200
RENAMINGS = [
    (r"speech_(\w+_factor)", r"latent_\1"),
    (r"connector\.fc(\d)", r"connector.linear_\1"),
    (r"connector\.norm", "connector.act"),
    ("acoustic_connector", "multi_modal_projector"),
    ("prediction_head", "diffusion_head"),
    (r"t_embedder\.mlp\.(\d)", lambda match: f"timestep_proj.fc{int(match[1]) // 2 + 1}"),
    (r"final_layer\.linear", "final_layer.linear_2"),
    (r"final_layer\.adaLN_modulation\.1", "final_layer.linear_1"),
    (r"adaLN_modulation\.1", "linear"),
    ("acoustic_tokenizer", "audio_tower"),
    (r"semantic_tokenizer\.encoder", "semantic_tokenizer_encoder"),
    (r"\w+sample_layers\.0\.0", "stem"),
    (r"stages\.0", "stem.stage"),
    (r"\w+sample_layers\.(\d)\.0", lambda match: f"conv_layers.{int(match[1]) - 1}"),
    (r"stages\.(\d)", lambda match: f"conv_layers.{int(match[1]) - 1}.stage"),
    (r"(mixer|head)(\.conv)+", r"\1.conv"),
]


def make_model():
    def codec(kind, model_type):
        published = TINY[f"{kind}_tokenizer_config"]
        return {
            "model_type": model_type,
            "hidden_size": published["vae_dim"],
            "num_filters": published["encoder_n_filters"],
            "downsampling_ratios": published["encoder_ratios"][::-1],
            "depths": [int(depth) for depth in published["encoder_depths"].split("-")],
        }

    head = TINY["diffusion_head_config"]
    config = VibeVoiceConfig(
        text_config=dict(TINY["decoder_config"]),
        audio_config=codec("acoustic", "vibevoice_acoustic_tokenizer"),
        semantic_model_config=codec("semantic", "vibevoice_acoustic_tokenizer_encoder"),
        diffusion_head_config={
            "num_hidden_layers": head["head_layers"],
            "intermediate_size": int(head["hidden_size"] * head["head_ffn_ratio"]),
        },
        pad_token_id=STOP,
        eos_token_id=STOP,
        audio_bos_token_id=START,
        audio_eos_token_id=END,
        audio_token_id=FRAME,
    )
    weights = {}
    for name, tensor in tensors().items():
        for pattern, replacement in RENAMINGS:
            name = re.sub(pattern, replacement, name)
        weights[name] = torch.tensor(tensor.astype(np.float32))
    model = VibeVoiceForConditionalGeneration(config).eval()
    model.load_state_dict(weights | {"lm_head.weight": weights["model.language_model.embed_tokens.weight"]})
    return model


def prompt(case):
    """Returns the prompt's tokens, as the makers' processor writes them."""
    text = (
        " Transform the text provided by various speakers into speech output, "
        "utilizing the distinct voice of each respective speaker.\n"
    )
    text += " Voice input:\n" * bool(case.clips)
    for number, clip in enumerate(case.clips):
        frames = "<|vision_pad|>" * -(-len(clip) // FRAME_SAMPLES)
        text += f" Speaker {number}:<|vision_start|>{frames}<|vision_end|>\n"
    text += " Text input:\n" + "".join(f" Speaker {number}: {line}\n" for number, line in case.lines)
    text += " Speech output:\n<|vision_start|>"
    return torch.tensor([Tokenizer.from_str(json.dumps(tokenizer())).encode(text.replace("’", "'")).ids])


def generate(model, case):
    tokens, forced, noise = prompt(case), iter([*case.forced, STOP]), iter(NOISE)
    logits, hidden, caches = [], [], []

    def choose(tokens, scores):
        logits.append(scores[0, [FRAME, START, END, STOP]])
        if not case.forced:
            return scores
        if (token := next(forced)) == END:  # the makers' code clears the codec here; transformers does not
            for layer in (layer for cache in caches for layer in cache.layers.values()):
                layer.cache.zero_()
        return torch.where(torch.arange(scores.shape[1]) == token, 0.0, -torch.inf)[None]

    def keep_cache(module, inputs, output):
        caches.append(output.padding_cache)

    def solve(positive_condition, negative_condition, *rest, solve=model._sample_audio_latent, **named):
        hidden.append(torch.cat([positive_condition, negative_condition]))
        with patch("torch.randn", return_value=torch.tensor(next(noise)).repeat(2, 1)):
            return solve(positive_condition, negative_condition, *rest, **named)

    voices = {}
    if case.clips:
        voices = VibeVoiceAcousticTokenizerFeatureExtractor()(
            case.clips, sampling_rate=24_000, pad_to_multiple_of=FRAME_SAMPLES, return_tensors="pt"
        )
    with (
        model.model.audio_tower.decoder.register_forward_hook(keep_cache),
        model.model.semantic_tokenizer_encoder.register_forward_hook(keep_cache),
        patch.object(model, "_sample_audio_latent", solve),
        # Its general code would guide the choice of token too, which the makers' does not.
        patch.object(
            UnbatchedClassifierFreeGuidanceLogitsProcessor, "__call__", lambda _, ids, scores: scores
        ),
    ):
        (audio,) = model.generate(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            **voices,
            sample=False,
            guidance_scale=GUIDANCE,
            num_diffusion_steps=case.steps,
            max_new_tokens=len(NOISE),
            logits_processor=LogitsProcessorList([choose]),
        )
    return {"audio": audio.ravel()[KEPT], "logits": torch.stack(logits), "hidden": torch.stack(hidden)}


if __name__ == "__main__":
    oracle = make_model()
    arrays = {
        f"{name}/{part}": array.numpy()
        for name, case in CASES.items()
        for part, array in generate(oracle, case).items()
    }
    np.savez_compressed(EXPECTED_FILE, **arrays)
    print({name: (array.shape, float(array.std())) for name, array in arrays.items()})
