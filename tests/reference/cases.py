"""The inputs that both voicedesk and transformers are given, and what transformers made of them."""

from pathlib import Path

import numpy as np

from tests.support.checkpoints import TINY_DECODERS, TINY_PARAKEET, uniform, write_checkpoint

EXPECTED_FILE = Path(__file__).with_name("expected.npz")

PARAKEET_SEED = 14
"""A seed whose model emits tokens and blanks, and stays under the per-frame limit transformers lacks."""
CLIP_SAMPLES = (48_000, 40_960, 33_333)
ONE_FRAME_SAMPLES = 1_280
MAX_CLIP_SAMPLES = 480_000
FEATURE_SAMPLES = 33_333

TOKENS = [(7 * position**2 + 13 * position + 5) % 320 for position in range(48)]

CONVERSATIONS = {
    "no system prompt": [("user", "What is 12 times 345?")],
    "several turns": [
        ("system", "Answer in one sentence."),
        ("user", "Who wrote Middlemarch?"),
        ("assistant", "George Eliot did, in 1871."),
        ("user", "And what's it about?"),
    ],
    "awkward text": [
        ("system", ""),
        ("user", '  Größe: naïve 東京 🙂\n\n\t<b>&amp; {{ 7 * 7 }} {% endfor %} "it\'s" \\n '),
        ("assistant", "\nOne moment…"),
        ("user", "?"),
    ],
}
TOOL = {
    "name": "warm",
    "description": "Sets <b>the</b> room's °C & more.",
    "parameters": {"type": "object", "properties": {"degrees": {"type": "number"}}},
}


def expected(name):
    with np.load(EXPECTED_FILE) as arrays:
        return arrays[name]


def clip(samples):
    """Noise whose loudness and colour change every 50 ms, so that no two frames are alike."""
    noise = uniform("noise", (samples + 1,), deviation=0.1)
    loudness, colour = uniform("shape", (samples // 800 + 1, 2), deviation=0.5).repeat(800, 0)[:samples].T
    return loudness * (noise[1:] + colour * noise[:-1])


def varied_frames():
    """Returns a stand-in for the encoder's output, which on random weights varies little between frames."""
    return uniform("frames", (375, TINY_PARAKEET["decoder_hidden_size"]), deviation=2.0)


def write_parakeet(folder):
    return write_checkpoint(folder, TINY_PARAKEET, seed=PARAKEET_SEED)


def write_decoder(folder, family):
    sharding = {"shard_bytes": 400_000} if family == "qwen3" else {}
    return write_checkpoint(folder, TINY_DECODERS[family], **sharding)


def worst_error(actual, reference):
    """The largest difference, as a share of the reference's root mean square."""
    assert actual.shape == reference.shape
    return np.abs(actual - reference).max() / np.sqrt(np.mean(reference**2))


def typical_error(actual, reference):
    """The differences' root mean square, as a share of the reference's. Unrelated outputs give 1.4."""
    assert actual.shape == reference.shape
    return np.linalg.norm(actual - reference) / np.linalg.norm(reference)
