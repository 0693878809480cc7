"""Assembles LLaMA-Omni from transformers' parts, runs the cases, and stores the results.

In the environment that make_expected.py describes: `python -m tests.reference.omni_expected`.
"""

import itertools
import re
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from torch.nn.functional import linear
from transformers.models.seamless_m4t.modeling_seamless_m4t import SeamlessM4TCodeHifiGan
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from tests.reference import omni_cases as cases
from tests.support import omni
from tests.support.omni import TINY

ENCODER_NAMES = {
    "blocks": "layers",
    "attn.query": "self_attn.q_proj",
    "attn.key": "self_attn.k_proj",
    "attn.value": "self_attn.v_proj",
    "attn.out": "self_attn.out_proj",
    "attn_ln": "self_attn_layer_norm",
    "mlp_ln": "final_layer_norm",
    "mlp.0": "fc1",
    "mlp.2": "fc2",
    "ln_post": "layer_norm",
    "positional_embedding": "embed_positions.weight",
}
VOCODER_NAMES = {
    "dict": "unit_embedding",
    "conv1.0": "conv1",
    "conv2.0": "conv2",
    "ups": "hifi_gan.upsampler",
    **{name: f"hifi_gan.{name}" for name in ("conv_pre", "resblocks", "conv_post")},
}


def under(prefix, tensors, names=None):
    def renamed(name):
        for old, new in (names or {}).items():
            name = re.sub(rf"\b{re.escape(old)}\b", new, name)
        return name

    return {renamed(name.removeprefix(prefix)): t for name, t in tensors.items() if name.startswith(prefix)}


def dense(x, tensors, name):
    return linear(x, tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def llama_config(config):
    settings = {key: value for key, value in config.items() if key not in ("model_type", "torch_dtype")}
    rope = settings.pop("rope_scaling") | {"rope_theta": settings.pop("rope_theta")}
    return transformers.LlamaConfig(**settings, rope_parameters=rope, bos_token_id=omni.BEGIN)


def speech_embeddings(tensors):
    width = TINY.encoder_width
    config = transformers.WhisperConfig(
        d_model=width,
        encoder_layers=TINY.encoder_layers,
        encoder_attention_heads=width // 64,
        encoder_ffn_dim=4 * width,
        num_mel_bins=128,
    )
    encoder = WhisperEncoder(config).eval()
    encoder.load_state_dict(under("model.speech_encoder.", tensors, ENCODER_NAMES))
    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    features = extractor(cases.SPEECH, sampling_rate=16_000, return_tensors="pt").input_features
    joined = encoder(features).last_hidden_state.view(300, 5 * width)
    inner = dense(joined, tensors, "model.speech_projector.linear1").relu()
    return dense(inner, tensors, "model.speech_projector.linear2")


def generated(tensors, folder, speech):
    """The greedy reply's tokens, and the logits and the states from which each was chosen."""
    model = transformers.LlamaForCausalLM(llama_config(TINY.config)).eval()
    model.load_state_dict({name: tensor for name, tensor in tensors.items() if "speech" not in name})
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    turns = ("system", omni.SYSTEM), ("user", f"<speech>{omni.AFTER_SPEECH}")
    prompt = "".join(
        f"<|start_header_id|>{role}<|end_header_id|>\n\n{text}<|eot_id|>" for role, text in turns
    )
    prompt = f"<|begin_of_text|>{prompt}<|start_header_id|>assistant<|end_header_id|>\n\n"
    embed = model.get_input_embeddings()
    before, after = (embed(torch.tensor(tokenizer(part).input_ids)) for part in prompt.split("<speech>"))
    output = model.generate(
        inputs_embeds=torch.cat([before, speech, after])[None],
        max_new_tokens=cases.REPLY_TOKENS,
        do_sample=False,
        output_logits=True,
        output_hidden_states=True,
        return_dict_in_generate=True,
    )
    assert len(output.logits) == cases.REPLY_TOKENS, "the reply stopped early"
    states = torch.stack([step[-1][0, -1] for step in output.hidden_states])
    return output.sequences[0], torch.cat(output.logits), states


def unit_scores(tensors, states):
    """All slots in one run."""
    model = transformers.LlamaModel(llama_config(omni.generator_config(TINY.config))).eval()
    model.layers.load_state_dict(under("speech_generator.layers.", tensors))
    model.norm = torch.nn.Identity()
    slots = dense(states.repeat_interleave(25, 0), tensors, "speech_generator.input_proj")
    return dense(
        model(inputs_embeds=slots[None]).last_hidden_state[0], tensors, "speech_generator.output_proj"
    )


def vocoded(folder):
    config = transformers.SeamlessM4TConfig(
        spkr_embed_dim=0,
        lang_embed_dim=0,
        vocoder_num_spkrs=1,
        vocoder_num_langs=1,
        unit_hifi_gan_vocab_size=TINY.vocoder["num_embeddings"],
        unit_embed_dim=TINY.vocoder["embedding_dim"],
        upsample_initial_channel=TINY.vocoder["upsample_initial_channel"],
    )
    model = SeamlessM4TCodeHifiGan(config).eval()
    for module in model.hifi_gan.modules():
        if isinstance(module, torch.nn.Conv1d | torch.nn.ConvTranspose1d):
            torch.nn.utils.weight_norm(module)
    tensors = under("", torch.load(folder / "vocoder.pt")["generator"], VOCODER_NAMES)
    unused = {f"{name}_embedding.weight": torch.zeros(1, 0) for name in ("speaker", "language")}
    model.load_state_dict(tensors | unused)
    units, nobody = torch.tensor([cases.UNITS]), torch.zeros(1, 1, dtype=torch.long)
    return model.dur_predictor(model.unit_embedding(units))[0], model(units, nobody, nobody)[0].flatten()


def arrays(folder):
    tensors = {
        name: t.float() for path in folder.glob("*.safetensors") for name, t in load_file(path).items()
    }
    speech = speech_embeddings(tensors)
    tokens, logits, states = generated(tensors, folder, speech)
    choices = itertools.groupby(unit_scores(tensors, states).argmax(1).tolist())
    log_durations, samples = vocoded(folder)
    return {
        "embeddings": speech[cases.KEPT_EMBEDDINGS],
        "tokens": tokens,
        "logits": logits,
        "states": states,
        "units": [unit for unit, _ in choices if unit != TINY.config["unit_vocab_size"]],
        "scores": unit_scores(tensors, torch.from_numpy(cases.STATES)),
        "log durations": log_durations,
        "samples": samples,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        results = arrays(omni.write_checkpoint(Path(scratch), answers=False))
    np.savez_compressed(cases.EXPECTED_FILE, **{name: np.asarray(value) for name, value in results.items()})
