"""The codec's hyperparameters that its tensors do not show. It is published with no configuration file."""

import math

RATE_HZ = 44_100
CODEBOOKS = 10

WAVE_STRIDES = (2, 4, 8, 8)
"""The strides from samples to latents. The decoder takes them in reverse."""
LATENT_STRIDES = (2, 2)
"""The strides from latents to frames."""
LATENTS_PER_FRAME = math.prod(LATENT_STRIDES)
FRAME_SAMPLES = math.prod(WAVE_STRIDES) * LATENTS_PER_FRAME

KERNEL = 7
LATENT_KERNEL = 3
DILATIONS = (1, 3, 9)
CONVNEXT_EPSILON = 1e-6

HEAD_SIZE = 64
FRAME_WINDOW = 128
LATENT_WINDOW = 512
