"""Graphs with the inputs, outputs and arrangement of weights that MOSS-TTS-Nano's published ones have.

Only the encoder is a stand-in, which gives each frame codes that depend on its samples.
"""

import hashlib
from functools import partial
from itertools import count

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT, LONG = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
CODEC_STATE = ("offset", "cached_keys", "cached_values", "cached_positions")
SAMPLING = {
    "text_temperature": 1.0,
    "audio_temperature": 0.8,
    "audio_top_p": 0.95,
    "audio_top_k": 25,
    "audio_repetition_penalty": 1.2,
}
_END, _SPEECH_SLOT, _FRAME_SAMPLES = 7, 9, 3840


def write(folder, sizes, weights):
    """Returns each graph's input names and output names."""
    files = {
        "moss_tts_global_shared": {"moss_tts_prefill": _prefill, "moss_tts_decode_step": _decode_step},
        "moss_tts_local_shared": {
            "moss_tts_local_decoder": _local_decoder,
            "moss_tts_local_fixed_sampled_frame": _sampled_frame,
        },
        "moss_audio_tokenizer_decode_shared": {"moss_audio_tokenizer_decode_step": _codec_step},
        "moss_audio_tokenizer_encode": {"moss_audio_tokenizer_encode": _encode},
    }
    signatures = {}
    for data_name, graphs in files.items():
        with (folder / f"{data_name}.data").open("wb") as data:
            offsets = {}
            for name, compute in graphs.items():
                g = _Writer(weights, data, f"{data_name}.data", offsets)
                compute(g, sizes)
                (folder / f"{name}.onnx").write_bytes(g.model().SerializeToString())
                signatures[name] = [each.name for each in g.inputs], [each.name for each in g.outputs]
    return signatures


class _Writer:
    """`g.Add(x, 1.0)` adds a node. Numbers and lists become constants."""

    def __init__(self, weights, data, location, offsets):
        self.weights, self._data, self._location, self._offsets = weights, data, location, offsets
        self.inputs, self.outputs, self._nodes, self._stored = [], [], [], {}
        self._names = (f"v{number}" for number in count())

    def __getattr__(self, kind):
        return partial(self._node, kind)

    def _node(self, kind, *inputs, results=1, **attributes):
        named = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(kind, named, outputs, **attributes))
        return outputs if results > 1 else outputs[0]

    def _constant(self, array):
        narrowed = array.astype(np.float32) if array.dtype == float else array
        return self.Constant(value=numpy_helper.from_array(narrowed))

    def input(self, name, kind, *shape):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return self.Cast(name, to=LONG) if kind == INT else name

    def output(self, name, kind, value):
        self._nodes.append(helper.make_node("Cast", [value], [name], to=kind))
        self.outputs.append(helper.make_tensor_value_info(name, kind, None))

    def stored(self, array):
        """Stores a tensor as PyTorch's export does: equal ones once, and those under 1 kB in the graph."""
        content = array.tobytes()
        key = hashlib.sha1(content).hexdigest()
        if key in self._stored:
            return self.Identity(key)
        if len(content) < 1024:
            self._stored[key] = numpy_helper.from_array(array, key)
            return key
        if key not in self._offsets:
            self._offsets[key] = self._data.tell()
            self._data.write(content)
        tensor = TensorProto(name=key, data_type=FLOAT, dims=array.shape, data_location=TensorProto.EXTERNAL)
        place = {"location": self._location, "offset": self._offsets[key], "length": len(content)}
        for entry, value in place.items():
            tensor.external_data.add(key=entry, value=str(value))
        self._stored[key] = tensor
        return key

    def weight(self, name):
        return self.stored(self.weights[name])

    def linear(self, x, name):
        product = self.MatMul(x, self.stored(self.weights[f"{name}.weight"].T))
        return self.Add(self.weight(f"{name}.bias"), product) if f"{name}.bias" in self.weights else product

    def norm(self, x, name):
        return self.LayerNormalization(x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def count_to(self, x, axis):
        return self.Range(0, self.Gather(self.Shape(x), axis), 1)

    def model(self):
        graph = helper.make_graph(self._nodes, "main", self.inputs, self.outputs, list(self._stored.values()))
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _rotated_heads(g, qkv, positions, heads, size):
    """Queries, keys and values, each [1, time, heads, size]."""
    query, key, value = g.Split(g.Reshape(qkv, [1, -1, 3 * heads, size]), axis=2, results=3)
    rates = np.repeat(10_000.0 ** -(np.arange(0, size, 2) / size), 2)
    angles = g.Mul(g.Reshape(g.Cast(positions, to=FLOAT), [1, -1, 1, 1]), rates)
    cos, sin = g.Cos(angles), g.Mul(g.Sin(angles), np.resize([-1.0, 1.0], size))
    partners = np.arange(size) ^ 1
    return *(g.Add(g.Mul(x, cos), g.Mul(g.Gather(x, partners, axis=3), sin)) for x in (query, key)), value


def _attend(g, query, keys, values, seen, heads, size):
    """All three are [1, heads, time, size]."""
    scores = g.Mul(g.MatMul(query, g.Transpose(keys, perm=[0, 1, 3, 2])), size**-0.5)
    attended = g.MatMul(g.Softmax(g.Where(seen, scores, -1e30)), values)
    return g.Reshape(_swapped(g, attended), [1, -1, heads * size])


def _swapped(g, x):
    return g.Transpose(x, perm=[0, 2, 1, 3])


def _transformer(g, x, model, layers, sizes, start=0, past=()):
    """Returns the hidden states, and each layer's keys and values."""
    size, present = sizes.width // sizes.heads, []
    positions = g.Add(g.count_to(x, 1), start)
    for layer in range(layers):
        name = f"{model}.h.{layer}"
        qkv = g.linear(g.norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
        query, *cache = _rotated_heads(g, qkv, positions, sizes.heads, size)
        if past:
            cache = [g.Concat(old, new, axis=1) for old, new in zip(past[layer], cache, strict=True)]
        present.append(cache)
        seen = g.LessOrEqual(g.count_to(cache[0], 1), g.Unsqueeze(positions, [1]))
        attended = _attend(g, *(_swapped(g, each) for each in (query, *cache)), seen, sizes.heads, size)
        x = g.Add(x, g.linear(attended, f"{name}.attn.c_proj"))
        y = g.linear(g.norm(x, f"{name}.ln_2"), f"{name}.mlp.fc_in")
        curve = g.Tanh(g.Mul(g.Add(y, g.Mul(g.Pow(y, 3.0), 0.044715)), (2 / np.pi) ** 0.5))
        x = g.Add(x, g.linear(g.Mul(g.Mul(y, 0.5), g.Add(curve, 1.0)), f"{name}.mlp.fc_out"))
    return g.norm(x, f"{model}.ln_f"), present


def _embedded_code(g, codes, book, sizes):
    """Padding counts as nothing."""
    real = g.Cast(g.Not(g.Equal(codes, sizes.codes)), to=LONG)
    found = g.Gather(g.weight(f"audio_embeddings.{book}.weight"), g.Mul(codes, real))
    return g.Mul(found, g.Unsqueeze(g.Cast(real, to=FLOAT), [-1]))


def _backbone(g, rows, sizes, start=0, past=()):
    x = g.Gather(g.weight("transformer.wte.weight"), g.Gather(rows, 0, axis=2))
    for book in range(sizes.codebooks):
        x = g.Add(x, _embedded_code(g, g.Gather(rows, book + 1, axis=2), book, sizes))
    hidden, present = _transformer(g, x, "transformer", sizes.layers, sizes, start, past)
    g.output("global_hidden", FLOAT, hidden)
    for layer, (keys, values) in enumerate(present):
        g.output(f"present_key_{layer}", FLOAT, keys)
        g.output(f"present_value_{layer}", FLOAT, values)


def _prefill(g, sizes):
    rows = g.input("input_ids", INT, 1, "rows", sizes.codebooks + 1)
    g.input("attention_mask", INT, 1, "rows")
    _backbone(g, rows, sizes)


def _decode_step(g, sizes):
    row, start = g.input("input_ids", INT, 1, 1, sizes.codebooks + 1), g.input("past_valid_lengths", INT, 1)
    shape = 1, "past", sizes.heads, sizes.width // sizes.heads
    past = [
        [g.input(f"past_{part}_{layer}", FLOAT, *shape) for part in ("key", "value")]
        for layer in range(sizes.layers)
    ]
    _backbone(g, row, sizes, start, past)


def _local_decoder(g, sizes):
    pieces = [
        g.input("global_hidden", FLOAT, 1, sizes.width),
        g.Gather(g.weight("transformer.wte.weight"), g.input("text_token_id", INT, 1)),
    ]
    codes = g.input("audio_prefix_token_ids", INT, 1, sizes.codebooks - 1)
    pieces += [_embedded_code(g, g.Gather(codes, n, axis=1), n, sizes) for n in range(sizes.codebooks - 1)]
    hidden, _ = _transformer(g, g.Unsqueeze(g.Concat(*pieces, axis=0), [0]), "local_transformer", 1, sizes)
    g.output("text_logits", FLOAT, g.linear(g.Gather(hidden, 0, axis=1), "transformer.wte"))
    logits = [
        g.linear(g.Gather(hidden, [book + 1], axis=1), f"audio_embeddings.{book}")
        for book in range(sizes.codebooks)
    ]
    g.output("audio_logits", FLOAT, g.Concat(*logits, axis=1))


def _sampled_frame(g, sizes):
    x = g.Unsqueeze(g.input("global_hidden", FLOAT, 1, sizes.width), [0])
    seen = g.input("repetition_seen_mask", INT, 1, sizes.codebooks, sizes.codes)
    draw, draws = (
        g.input("assistant_random_u", FLOAT, 1),
        g.input("audio_random_u", FLOAT, 1, sizes.codebooks),
    )
    hidden, past = _transformer(g, x, "local_transformer", 1, sizes)
    choices = g.Gather(g.linear(hidden, "transformer.wte"), [_SPEECH_SLOT, _END], axis=2)
    goes_on = g.LessOrEqual(draw, g.Gather(g.Softmax(choices), 0, axis=2))
    x, codes = g.Gather(g.weight("transformer.wte.weight"), g.Where(goes_on, _SPEECH_SLOT, _END)), []
    penalty = SAMPLING["audio_repetition_penalty"]
    for book in range(sizes.codebooks):
        hidden, past = _transformer(g, x, "local_transformer", 1, sizes, book + 1, past)
        logits = g.Reshape(g.linear(hidden, f"audio_embeddings.{book}"), [1, -1])
        penalised = g.Where(g.Less(logits, 0.0), g.Mul(logits, penalty), g.Div(logits, penalty))
        logits = g.Where(g.Equal(g.Gather(seen, book, axis=1), 1), penalised, logits)
        best, places = g.TopK(
            g.Div(logits, SAMPLING["audio_temperature"]), [SAMPLING["audio_top_k"]], results=2
        )
        kept = g.Less(g.CumSum(g.Softmax(best), 1, exclusive=1), SAMPLING["audio_top_p"])
        below = g.Less(g.CumSum(g.Softmax(g.Where(kept, best, -1e30)), 1), g.Gather(draws, book, axis=1))
        rank = g.Min(g.ReduceSum(g.Cast(below, to=LONG), [1]), SAMPLING["audio_top_k"] - 1)
        codes.append(g.GatherElements(places, rank, axis=1))
        x = g.Gather(g.weight(f"audio_embeddings.{book}.weight"), codes[-1])
    g.output("should_continue", INT, goes_on)
    g.output("frame_token_ids", INT, g.Concat(*codes, axis=1))


def _codec_step(g, sizes):
    def pointwise(x, name):
        return g.Conv(x, g.weight(f"{name}.weight"), g.weight(f"{name}.bias"))

    def unpatched(x, channels, wanted):
        split = g.Reshape(x, [1, wanted, channels // wanted, -1])
        return g.Reshape(g.Transpose(split, perm=[0, 1, 3, 2]), [1, wanted, -1])

    codes, frames = (
        g.input("audio_codes", INT, 1, "frames", sizes.codebooks),
        g.input("audio_code_lengths", INT, 1),
    )
    offsets = [g.input(f"transformer_offset_{index}", INT, 1) for index in range(len(sizes.stages))]
    x, channels, numbers, updates = 0.0, sizes.latent[1], count(), []
    for book in range(sizes.codebooks):
        name = f"quantizer.quantizers.{book}"
        found = g.Gather(g.weight(f"{name}.codebook.weight"), g.Gather(codes, book, axis=2))
        x = g.Add(x, pointwise(g.Transpose(found, perm=[0, 2, 1]), f"{name}.out_proj"))
    x = pointwise(x, "quantizer.output_proj")
    for index, stage in enumerate(sizes.stages):
        name = f"decoder.{2 * index + 1}"
        x = g.linear(g.Transpose(unpatched(x, channels, stage.inputs), perm=[0, 2, 1]), f"{name}.input_proj")
        offsets[index] = g.Add(offsets[index], g.Gather(g.Shape(x), 1))
        for layer in range(stage.layers):
            x = _codec_layer(g, x, f"{name}.transformer.layers.{layer}", next(numbers), stage, sizes, updates)
        x, channels = g.Transpose(g.linear(x, f"{name}.output_proj"), perm=[0, 2, 1]), stage.outputs
    g.output("audio", FLOAT, g.Transpose(g.Reshape(unpatched(x, channels, 1), [1, -1, 2]), perm=[0, 2, 1]))
    g.output("audio_lengths", INT, g.Mul(frames, _FRAME_SAMPLES))
    for update in [
        *((f"transformer_offset_out_{k}", INT, offset) for k, offset in enumerate(offsets)),
        *updates,
    ]:
        g.output(*update)


def _codec_layer(g, x, name, number, stage, sizes, updates):
    heads, size = sizes.codec_heads, sizes.codec_width // sizes.codec_heads
    offset = g.input(f"attn_offset_{number}", INT, 1)
    past = [
        g.input(f"attn_{part}_{number}", FLOAT, 1, heads, stage.context, size) for part in CODEC_STATE[1:3]
    ]
    past_positions = g.input(f"attn_cached_positions_{number}", INT, 1, stage.context)
    positions = g.Add(g.count_to(x, 1), offset)
    qkv = g.linear(g.norm(x, f"{name}.norm1"), f"{name}.self_attn.in_proj")
    query, *new = (_swapped(g, each) for each in _rotated_heads(g, qkv, positions, heads, size))
    keys, values = (g.Concat(old, part, axis=2) for old, part in zip(past, new, strict=True))
    known = g.Concat(past_positions, g.Unsqueeze(positions, [0]), axis=1)
    back = g.Sub(g.Unsqueeze(positions, [1]), known)
    seen = g.And(g.GreaterOrEqual(known, 0), g.And(g.GreaterOrEqual(back, 0), g.Less(back, stage.context)))
    attended = g.linear(_attend(g, query, keys, values, seen, heads, size), f"{name}.self_attn.out_proj")
    x = g.Add(x, g.Mul(g.weight(f"{name}.layer_scale_1.scale"), attended))
    y = g.linear(g.norm(x, f"{name}.norm2"), f"{name}.ffn.0")
    y = g.linear(g.Mul(g.Mul(y, g.Add(g.Erf(g.Div(y, 2**0.5)), 1.0)), 0.5), f"{name}.ffn.2")
    latest = [
        g.Slice(each, [-stage.context], [2**31], [axis])
        for each, axis in ((keys, 2), (values, 2), (known, 1))
    ]
    states = [g.Add(offset, g.Shape(positions)), *latest]
    for part, kind, state in zip(CODEC_STATE, (INT, FLOAT, FLOAT, INT), states, strict=True):
        updates.append((f"attn_{part}_out_{number}", kind, state))
    return g.Add(x, g.Mul(g.weight(f"{name}.layer_scale_2.scale"), y))


def _encode(g, sizes):
    waveform, length = g.input("waveform", FLOAT, 1, 2, "samples"), g.input("input_lengths", INT, 1)
    frames = g.Reshape(g.ReduceMean(waveform, axes=[1]), [1, -1, _FRAME_SAMPLES])
    mixing = np.random.default_rng(0).standard_normal((_FRAME_SAMPLES, sizes.codebooks), np.float32)
    levels = g.Cast(g.Abs(g.MatMul(frames, g.stored(100 * mixing))), to=LONG)
    g.output("audio_codes", INT, g.Mod(levels, sizes.codes))
    g.output("audio_code_lengths", INT, g.Div(length, _FRAME_SAMPLES))
