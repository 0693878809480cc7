"""Stores what mlx-audio computes for a small Drama 3, so that the tests need no MLX.

pip install "mlx[cpu]==0.32.5" numpy scipy ml_dtypes safetensors transformers miniaudio
pip install --no-deps mlx-audio==0.6.5
python -m tests.reference.drama3
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from tests.support.checkpoints import uniform
from tests.support.drama3 import TINY, TINY_RESIDUAL_CODES, write_drama3

EXPECTED = Path(__file__).with_suffix(".npz")
TRANSCRIPT, TEXT = "We asked.", "[sighs] Pi is 3.14, café 今天"
_CODES = (uniform("codes", (17, 10), mean=0.5, deviation=0.28) * TINY_RESIDUAL_CODES).astype(np.int32)
REFERENCE_CODES, SPOKEN_CODES = _CODES[:7], _CODES[7:]


def _load(source, target):
    import mlx.core as mx
    from mlx_audio.tts.models.fish_drama3 import Model, ModelConfig
    from mlx_audio.tts.models.fish_drama3.convert import convert
    from tokenizers import Tokenizer

    convert(source, target, codec=False)
    model = Model(ModelConfig.from_dict(json.loads((target / "config.json").read_text())))
    weights = mx.load(str(target / "model-00001.safetensors"))
    model.load_weights([(name, weight.astype(mx.float32)) for name, weight in weights.items()])
    model.tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    model.eval()
    return model


def _logits(model, prompt):
    """Returns the logits of each teacher-forced frame after the prompt."""
    import mlx.core as mx

    def forced(logits):
        others.append(np.array(logits[0, 0]))
        return mx.array([[next(codes)]])

    caches = model.backbone.make_cache(), model.tower.make_cache()
    hidden, row = model._prefill(prompt, caches, 0, len(prompt)), prompt[None, -1:]
    first, others = [], []
    for frame in SPOKEN_CODES.tolist():
        first.append(np.array(model.semantic_head(hidden)[0, 0]))
        codes = iter(frame[1:])
        model.tower.residual_codes(hidden, mx.array([frame[:1]]), mx.array([[True]]), row, caches[1], forced)
        row = mx.array([[[TINY["semantic_start_token_id"] + frame[0], *frame]]])
        hidden = model.backbone.model(None, cache=caches[0], input_embeddings=model._embed(row))
    return np.array(first), np.array(others).reshape(len(first), 9, -1)


def main():
    import mlx.core as mx

    arrays = {}
    for case in ("coarse", "fine"):
        with tempfile.TemporaryDirectory() as folder:
            source = write_drama3(Path(folder, "source"), coarse=case == "coarse", residual_codes=0)
            model = _load(source, Path(folder, "converted"))
            prompt, _ = model.build_frames([(TRANSCRIPT, mx.array(REFERENCE_CODES.T))], [], TEXT)
            arrays[f"{case}.first"], arrays[f"{case}.others"] = _logits(model, prompt)
    arrays |= {"prompt": np.array(prompt), "bare_prompt": np.array(model.build_frames([], [], TEXT)[0])}
    np.savez_compressed(EXPECTED, **arrays)


if __name__ == "__main__":
    main()
