"""Attention, the delta net, experts, sampling and convolutions against float64."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from tests.reference.cases import typical_error
from tests.support.kernels import HALF_ERROR, Runner, from_blocks, rms_norm, sigmoid, silu, softmax, stored
from voicedesk.runtime import convolutions
from voicedesk.runtime.convert.quantise import Precision, in_blocks
from voicedesk.runtime.cuda.attention import Attention, Rotary, Window
from voicedesk.runtime.cuda.convolutions import Convolutions
from voicedesk.runtime.cuda.delta_net import DeltaRule
from voicedesk.runtime.cuda.device import RecurrentState
from voicedesk.runtime.cuda.experts import Experts, place_experts
from voicedesk.runtime.cuda.products import RmsNorm
from voicedesk.runtime.cuda.sampling import Redraw, sample
from voicedesk.runtime.kv_cache import AttentionShape
from voicedesk.runtime.sampling import NucleusSampler


def rotated(x, rotary):
    """`x` is [positions, heads, size]."""
    pairs, y = len(rotary.frequencies), x.copy()
    angles = np.arange(len(x))[:, None, None] * rotary.frequencies
    cos, sin = (
        f(angles).astype(ml_dtypes.bfloat16 if rotary.coarse else float).astype(float)
        for f in (np.cos, np.sin)
    )
    a, b = (
        (np.s_[..., 0 : 2 * pairs : 2], np.s_[..., 1 : 2 * pairs : 2])
        if rotary.interleaved
        else (np.s_[..., :pairs], np.s_[..., pairs : 2 * pairs])
    )
    y[a], y[b] = x[a] * cos - x[b] * sin, x[b] * cos + x[a] * sin
    return y


@pytest.mark.parametrize("positions", [1, 16])
@pytest.mark.parametrize(
    ("size", "pairs", "interleaved", "window"),
    [(256, 32, False, 0), (128, 64, False, 0), (80, 0, False, 0), (64, 32, True, 20)],
)
def test_attention_over_its_cache(device, random, positions, size, pairs, interleaved, window):
    shape, length, gains = AttentionShape(4, 2, size), 141, random.normal(1.5, 0.3, (2, size))
    rotary = Rotary(np.geomspace(1, 1e-3, pairs), interleaved, coarse=bool(window))
    attention = Attention(
        device,
        shape,
        positions if window else length,
        rotary if pairs else None,
        tuple(RmsNorm(device.upload(gain, np.float32), 0.1) for gain in gains),
        Window(window, RecurrentState(device)) if window else None,
    )
    widths = [heads * size for heads in (4, 2, 2, 4)]
    run = Runner(device, positions, sum(widths), lambda program, x: attention(program, *x.split(*widths)))
    x = random.standard_normal((length, sum(widths)))
    q, k, v, gate = (part.reshape(length, -1, size) for part in np.hsplit(x, np.cumsum(widths[:-1])))
    q, k = (rotated(rms_norm(part, gain, 0.1), rotary) for part, gain in zip((q, k), gains, strict=True))
    age = np.arange(length)[:, None] - np.arange(length)
    scores = np.einsum("phd,shd->hps", q, k.repeat(2, axis=1)) / size**0.5
    weights = softmax(np.where((age >= 0) & (age < (window or length)), scores, -np.inf))
    expected = (np.einsum("hps,shd->phd", weights, v.repeat(2, axis=1)) * sigmoid(gate)).reshape(length, -1)
    assert typical_error(run(x), expected) < HALF_ERROR
    if not window:
        run(-x[130:], start=130)
        assert typical_error(run(x[128:], start=128), expected[128:]) < HALF_ERROR


@pytest.mark.parametrize("positions", [1, 8])
@pytest.mark.parametrize(("key", "value"), [(128, 128), (32, 64)])
def test_the_delta_rule_carries_its_state_from_run_to_run(device, random, tmp_path, positions, key, value):
    mixed, length = 4 * key + 4 * value, 13
    taps, gain = random.standard_normal((mixed, 1, 4)), random.normal(1, 0.3, value)
    bias, scale = random.standard_normal(4), -random.random(4)
    tensors = {"net.convolution": taps, "net.decay_bias": bias, "net.decay_scale": scale, "net.gain": gain}
    rule = DeltaRule(device, stored(tmp_path, tensors), "net", 2, 1e-4, state := RecurrentState(device))
    x = random.standard_normal((length, mixed + 4 * value + 8))
    raw, gates, decays, betas = np.hsplit(x, [mixed, -8, -4])
    padded, memory, expected = np.pad(raw, [(3, 0), (0, 0)]), np.zeros((4, key, value)), []
    for row in range(length):
        q, k, v = np.split(silu((padded[row : row + 4].T * taps[:, 0]).sum(axis=1)), [2 * key, 4 * key])
        q, k = (rms_norm(each.reshape(2, key), key**-0.5, 1e-6 / key).repeat(2, axis=0) for each in (q, k))
        memory *= np.exp(scale * np.logaddexp(0, decays[row] + bias))[:, None, None]
        error = v.reshape(4, value) - np.einsum("hkv,hk->hv", memory, k)
        memory += np.einsum("hk,hv,h->hkv", k, error, sigmoid(betas[row]))
        recalled = np.einsum("hkv,hk->hv", memory, q) / key**0.5
        expected.append(rms_norm(recalled, gain, 1e-4).ravel() * silu(gates[row]))
    run = Runner(device, positions, x.shape[1], rule)
    first, saved = run(x[:2]), state.save()
    run(x[5:8])
    state.restore(saved)
    assert typical_error(np.vstack([first, run(x[2:])]), np.array(expected)) < 1e-5


@pytest.mark.parametrize(("positions", "length"), [(1, 4), (64, 57)])
@pytest.mark.parametrize("on_card", [40, 15, 0])
def test_experts_give_the_same_from_the_card_and_the_host(
    device, random, tmp_path, positions, length, on_card
):
    count, width, inner, precision, tensors, values = 40, 128, 64, Precision(4, 64), {}, {}
    for part, (outputs, inputs) in {"up": (2 * inner, width), "down": (width, inner)}.items():
        both = in_blocks(random.standard_normal((count * outputs, inputs), np.float32) / 9, precision)
        codes, scales = (each.reshape(count, outputs, -1) for each in both)
        tensors |= {f"experts.{part}.codes": codes, f"experts.{part}.scales": scales}
        values[part] = from_blocks(codes, scales, 4)
    experts = Experts(device, stored(tmp_path, tensors), "experts", 3, precision)
    place_experts([experts], room_bytes=on_card * experts.bytes_each + 100)
    norm = RmsNorm(device.upload(gain := random.normal(1, 0.3, width), np.float32), 1e-6)

    def layer(program, inputs):
        x, scores, shared, gate, _ = inputs.split(width, count, width, 1, 3)
        experts(program, x, norm, scores, shared, gate)
        return inputs

    inputs = random.standard_normal((length, 2 * width + count + 4))
    x, scores, shared, gate, _ = np.hsplit(inputs, np.cumsum([width, count, width, 1]))
    scores[:, 33] += 3  # so that one expert has more rows than a block takes at once
    expected = sigmoid(gate) * shared
    for row, chosen in enumerate(np.argsort(-scores)[:, :3]):
        up = values["up"][chosen] @ rms_norm(x[row], gain, 1e-6)
        results = np.einsum("eoi,ei->eo", values["down"][chosen], silu(up[:, ::2]) * up[:, 1::2])
        expected[row] += softmax(scores[row, chosen]) @ results
    assert experts.on_card == on_card
    assert (
        typical_error(Runner(device, positions, inputs.shape[1], layer)(inputs)[:, :width] - x, expected)
        < HALF_ERROR
    )


def picker(device, width, sampler, redraw=None):
    draws, id = device.zeros(1, 2), device.zeros(1, 1, np.int32)
    run = Runner(device, 1, width, lambda program, x: sample(program, x, sampler, draws, id, redraw) or id)

    def pick(logits, *numbers, known=-1):
        draws.write(numbers)
        id.write([known])
        return run(logits[None]).item()

    return pick


@pytest.mark.parametrize(("width", "top_k", "strict"), [(1025, 1025, False), (300, 30, True), (7, 30, True)])
def test_samples_are_those_of_the_host(device, random, width, top_k, strict):
    sampler = NucleusSampler(temperature=1, top_p=0.9, top_k=top_k, strict=strict)
    pick = picker(device, width, sampler)
    for spread in (0.5, 1, 2, 4, 20):
        logits = np.round(spread * random.standard_normal(width, np.float32), 1)  # with ties
        for draw in (0, *random.random(3), 1 - 1e-7):
            assert pick(logits, draw) == sampler.pick(logits, draw)


def test_a_recent_id_is_drawn_again_a_known_one_stays_and_invalid_logits_give_none(device):
    sampler, logits = (
        NucleusSampler(temperature=1, top_p=1, top_k=4),
        np.log(np.float32([0.1, 0.4, 0.3, 0.2])),
    )
    pick = picker(device, 4, sampler, Redraw(device.upload(np.int32([-1, 1])), replace(sampler, top_k=3)))
    assert [pick(logits, 0.5, 0.99), pick(logits, 0.1, 0.99), pick(logits, 0.1, 0.1)] == [2, 3, 1]
    assert pick(logits, 0.5, 0.5, known=0) == 0
    assert [pick(np.float32([1, bad, 0, 2]), 0.5, 0.5) for bad in (np.nan, np.inf)] == [-1, -1]


def convolved(x, kernel, dilation=1):
    """`kernel` is [outputs, inputs, taps]."""
    padded = np.pad(x, [((kernel.shape[2] - 1) * dilation, 0), (0, 0)])
    return sum(padded[tap * dilation :][: len(x)] @ kernel[:, :, tap].T for tap in range(kernel.shape[2]))


@pytest.mark.parametrize("positions", [3, 40])
@pytest.mark.parametrize(("taps", "dilation", "has_alpha"), [(7, 9, True), (1, 1, False)])
def test_a_snake_and_a_convolution_stream(device, random, tmp_path, positions, taps, dilation, has_alpha):
    kernel, bias, x = (random.standard_normal(shape, np.float32) for shape in ((20, 70, taps), 20, (150, 70)))
    alpha = np.float32(10 ** random.uniform(-9, 0.5, 70))
    weights = stored(
        tmp_path,
        {"layer.alpha": alpha} if has_alpha else {},
        lambda writer: convolutions.add_causal(writer, "layer", kernel / alpha[:, None], bias),
    )

    def layer(program, x):
        return Convolutions(program, weights, RecurrentState(device)).causal(
            x, "layer", dilation=dilation, snake=True
        )

    u = x * alpha.astype(float)
    expected = convolved((u + np.sin(u) ** 2) / alpha, kernel, dilation) + bias
    assert typical_error(Runner(device, positions, 70, layer)(x if has_alpha else u), expected) < HALF_ERROR


def test_a_depthwise_convolution_and_its_norm_stream(device, random, tmp_path):
    taps, (bias, gain, shift), x = (
        random.standard_normal(shape) for shape in ((300, 1, 7), (3, 300), (30, 300))
    )
    weights = stored(tmp_path, {"a.weight": taps, "a.bias": bias, "b.weight": gain, "b.bias": shift})

    def layer(program, x):
        return Convolutions(program, weights, RecurrentState(device)).depthwise_and_norm(x, "a", "b", 0.1)

    y = convolved(x, np.eye(300)[:, :, None] * taps) + bias
    expected = rms_norm(y - y.mean(axis=1, keepdims=True), gain, 0.1) + shift
    assert typical_error(Runner(device, 4, 300, layer)(x), expected) < HALF_ERROR
