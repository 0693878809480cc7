"""Stores what mlx-audio's codec makes of the tiny random checkpoint.

Needs mlx[cpu] 0.32.5 and mlx-audio 0.6.5: python -m tests.reference.drama3_codec
"""

from pathlib import Path

import numpy as np

from tests.support.drama3_codec import TINY, codec_tensors

EXPECTED = Path(__file__).with_suffix(".npz")
BOOK_SIZES = {"semantic_codes": 48, "residual_codes": 20}
FRAMES = 150  # beyond every attention window
EVERY = 11  # only these samples are stored; it shares no factor with any stride
# Some lie outside their books, on either side.
CODES = np.random.default_rng(1).integers(-1, [50, *[22] * 9], (FRAMES, 10))


def clip():
    """Noise whose loudness and pitch keep changing. It ends inside a frame."""
    random, time = np.random.default_rng(2), np.arange(FRAMES * 2048 - 700)
    loudness, pitch = random.random((2, FRAMES * 4)).repeat(512, axis=1)[:, : len(time)]
    return (loudness * (np.sin(pitch * time) + 0.3 * random.standard_normal(len(time)))).astype(np.float32)


def main():
    import mlx.core as mx
    from mlx.utils import tree_flatten
    from mlx_audio.codec.models.fish_s1_dac import fish_s1_dac as reference

    def transformer():
        shape = {"n_layer": TINY.layers, "n_head": TINY.width // 64, "intermediate_size": TINY.inner}
        return reference.WindowLimitedTransformer(
            reference.ModelArgs(dim=TINY.width, **shape), TINY.width, 128
        )

    quantizer = reference.DownsampleResidualVectorQuantize(
        input_dim=TINY.width,
        semantic_codebook_size=BOOK_SIZES["semantic_codes"],
        codebook_size=BOOK_SIZES["residual_codes"],
        pre_module=transformer(),
        post_module=transformer(),
    )
    model = reference.DAC(
        encoder_dim=TINY.encoder_channels,
        latent_dim=TINY.width,
        decoder_dim=TINY.decoder_channels,
        quantizer=quantizer,
        encoder_transformer_layers=[0, 0, 0, TINY.encoder_layers],
        transformer_general_config=reference.ModelArgs,
    )
    published_table = reference.precompute_freqs_cis(4096, 64, dtype=mx.bfloat16)
    tensors = model.sanitize(codec_tensors(**BOOK_SIZES))
    assert set(tensors) == {name for name, _ in tree_flatten(model.parameters()) if ".conv.conv." not in name}
    weights = [(name, published_table if "freqs" in name else mx.array(t)) for name, t in tensors.items()]
    model.load_weights(weights, strict=False)
    samples, _ = model.decode(mx.array(CODES.T[None]), mx.array([FRAMES]))
    codes, _ = model.encode(mx.array(clip()[None, None]))
    np.savez_compressed(
        EXPECTED, samples=np.array(samples).ravel()[::EVERY], codes=np.array(codes)[0].T.astype(np.uint8)
    )


if __name__ == "__main__":
    main()
