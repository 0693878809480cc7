"""Stores what the makers' PyTorch models and their runtime make of the small random MOSS-TTS-Nano.

    python -m tests.reference.moss GENERATOR_CODE CODEC_CODE RUNTIME_CHECKOUT

The first two are the Python files of OpenMOSS-Team/MOSS-TTS-Nano-100M and MOSS-Audio-Tokenizer-Nano, and
the third is github.com/OpenMOSS/MOSS-TTS-Nano. It needs torch, torchaudio and transformers.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support import moss as small

EXPECTED = Path(__file__).with_suffix(".npz")
TOKENS = list(range(300, 311))
SEED = 3
CODEC_FRAMES = np.random.default_rng(0).integers(small.SMALL.codes, size=(9, small.SMALL.codebooks))


def makers_generator(code: Path, sizes: small.Sizes, weights):
    import torch

    settings = {"n_embd": sizes.width, "n_head": sizes.heads, "n_layer": sizes.layers}
    config = _module(code, "configuration_moss_tts_nano").MossTTSNanoConfig(
        gpt2_config=settings | {"vocab_size": sizes.vocabulary, "position_embedding_type": "rope"},
        n_vq=sizes.codebooks,
        audio_vocab_size=sizes.codes,
        audio_pad_token_id=sizes.codes,
        pad_token_id=3,
        audio_start_token_id=small.AUDIO_START,
        audio_end_token_id=small.AUDIO_END,
        audio_user_slot_token_id=small.VOICE_SLOT,
        audio_assistant_slot_token_id=small.SPEECH_SLOT,
        local_transformer_layers=1,
        attn_implementation="eager",
    )
    model = _module(code, "modeling_moss_tts_nano").MossTTSNanoForCausalLM(config)
    for name, parameter in model.named_parameters():
        parameter.data = torch.from_numpy(weights[name])
    return model.eval()


def makers_codec(code: Path, sizes: small.Sizes, weights):
    """Returns the makers' codec. Its encoder, which is not compared, keeps its initial weights."""
    import torch

    def patch(size):
        return {"module_type": "PatchedPretransform", "patch_size": size}

    def transformer(inputs, outputs, layers, seconds):
        return {
            "module_type": "Transformer",
            "input_dimension": inputs,
            "output_dimension": outputs,
            "d_model": sizes.codec_width,
            "dim_feedforward": 4 * sizes.codec_width,
            "num_heads": sizes.codec_heads,
            "num_layers": layers,
            "context_duration": seconds,
            "causal": True,
            "positional_embedding": "rope",
            "layer_scale": 0.01,
            "max_period": 10_000,
        }

    encoder, decoder, channels, rate_hz = [], [], sizes.latent[1], small.RATE_HZ / small.FRAME_SAMPLES
    for stage in sizes.stages:
        ratio, channels = channels // stage.inputs, stage.outputs
        rate_hz *= ratio
        rest = stage.layers, stage.context / rate_hz
        decoder += [patch(ratio), transformer(stage.inputs, stage.outputs, *rest)]
        encoder = [transformer(stage.outputs, stage.inputs, *rest), patch(ratio), *encoder]
    config = _module(code, "configuration_moss_audio_tokenizer").MossAudioTokenizerConfig(
        sampling_rate=small.RATE_HZ,
        downsample_rate=small.FRAME_SAMPLES,
        number_channels=small.CHANNELS,
        encoder_kwargs=[patch(channels), *encoder],
        decoder_kwargs=[*decoder, patch(channels)],
        quantizer_type="rlfq",
        quantizer_kwargs={
            "input_dim": sizes.latent[1],
            "rvq_dim": sizes.latent[0],
            "output_dim": sizes.latent[1],
            "num_quantizers": sizes.codebooks,
            "codebook_size": sizes.codes,
            "codebook_dim": 8,
        },
    )
    model = _module(code, "modeling_moss_audio_tokenizer").MossAudioTokenizerModel(config)
    for module in list(model.modules()):
        if torch.nn.utils.parametrize.is_parametrized(module):
            torch.nn.utils.parametrize.remove_parametrizations(module, "weight")
    tensors = model.state_dict()
    for name in (name for name in weights if name.startswith(("quantizer.", "decoder."))):
        tensors[name].copy_(torch.from_numpy(weights[name]))
    return model.eval()


def makers_runtime(checkout: Path, folder: Path, threads: int = 1):
    """Returns the makers' ONNX runtime, made to skip two graphs that it would open but never run."""
    sys.path.append(str(checkout))

    class Runtime(importlib.import_module("ort_cpu_runtime").OrtCpuRuntime):
        def resolve_manifest_relative_path(self, relative_path):
            return folder / Path(relative_path).name

        def _create_sessions(self):
            self.tts_meta["files"].pop("local_cached_step", None)
            self.codec_meta["files"]["decode_full"] = self.codec_meta["files"]["encode"]
            return super()._create_sessions()

    return Runtime(folder, thread_count=threads)


def _module(code: Path, name: str):
    sys.path.append(str(code.parent))
    return importlib.import_module(f"{code.name}.{name}")


def main(generator_code: Path, codec_code: Path, checkout: Path) -> None:
    import torch

    weights = small.random_weights(small.SMALL)
    with tempfile.TemporaryDirectory() as folder:
        runtime = makers_runtime(checkout, small.write_published(Path(folder)))
        (voice,) = (each for each in runtime.list_builtin_voices() if each["voice"] == "Ava")
        request = runtime.build_voice_clone_request_rows(voice["prompt_audio_codes"], TOKENS)
        runtime.rng = np.random.default_rng(SEED)
        frames = runtime.generate_audio_frames(request)
        rows = torch.tensor([request["inputIds"] + [[small.SPEECH_SLOT, *frame] for frame in frames]])
    model = makers_generator(generator_code, small.SMALL, weights)
    with torch.no_grad():
        hidden = model.transformer(inputs_embeds=model._build_inputs_embeds(rows)).last_hidden_state
        hidden = hidden[0, len(request["inputIds"]) - 1 :]
        tables = [model.transformer.wte, *model.audio_embeddings]
        pieces = [
            hidden[0],
            *(table(token) for table, token in zip(tables, rows[0, -len(frames)], strict=True)),
        ]
        local = model.local_transformer(inputs_embeds=torch.stack(pieces[:-1])[None]).last_hidden_state[0]
        logits = torch.stack([head(x) for head, x in zip(model.audio_lm_heads, local[1:], strict=True)])
        codec = makers_codec(codec_code, small.SMALL, weights)
        sound = codec._decode_frame(torch.from_numpy(CODEC_FRAMES).T[:, None]).audio[0].mean(0)
    np.savez_compressed(
        EXPECTED, rows=request["inputIds"], frames=frames, hidden=hidden, logits=logits, sound=sound
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
