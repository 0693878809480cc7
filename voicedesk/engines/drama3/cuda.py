"""The backbone and the tower on the CUDA kernels. A frame, with its ten samples, is one CUDA graph."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3 import sampling
from voicedesk.engines.drama3.config import BACKBONE, Config
from voicedesk.engines.drama3.config import Attention as AttentionSizes
from voicedesk.engines.drama3.experts import EXPERT_PRECISION
from voicedesk.engines.drama3.networks import Embedded
from voicedesk.engines.drama3.sampling import FIRST_CODE_DRAWS, RECENT_FRAMES, UNKNOWN, Codes
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.cuda.attention import Attention, Rotary
from voicedesk.runtime.cuda.delta_net import DeltaRule
from voicedesk.runtime.cuda.device import Buffer, Device, RecurrentState, invalid_numbers
from voicedesk.runtime.cuda.experts import Experts, place_experts
from voicedesk.runtime.cuda.packing import Embedding, Installed
from voicedesk.runtime.cuda.products import GatedMlp, Linear, RmsNorm
from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.cuda.sampling import Redraw, sample
from voicedesk.runtime.weights import Weights

_SPARE_BYTES = 400 * 2**20  # on the card: for packing the experts, for snapshots, and for the desktop


@dataclass(frozen=True)
class _Run:
    """A program, and the buffers that the host writes and reads."""

    program: Program
    rows: Buffer
    detail: Buffer
    following: Buffer
    logits: list[Buffer]
    """Those of each code of the following row."""

    def start(self, embedded: Embedded, following: Codes) -> None:
        self.rows.write(embedded.rows)
        self.detail.write(embedded.detail)
        self.following.write(following)
        self.program.run(embedded.start, len(following))


class CudaNetworks:
    """`Networks` on an NVIDIA card. Experts that it has no room for stay in the host's memory."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, capacity: int) -> None:
        self._config, self._device = config, (device := Device.shared())
        self.run_lengths, self.state = range(1, backend.tokens_per_step + 1), RecurrentState(device)
        source = _Source(device, weights, config, capacity, self.state)
        self._layers = [_BackboneLayer(source, index) for index in range(len(config.layer_attends))]
        self._norm = RmsNorm.load(device, weights, f"{BACKBONE}.norm", config.norm_epsilon)
        self._tower = [_TowerLayer(source, name) for name in config.tower_layers]
        self._heads = [source.linear("head"), *(source.linear(f"heads.{n}") for n in range(config.books - 1))]
        self._sampler = sampling.other_codes_sampler(weights)
        self._draws, self._recent = (
            device.zeros(1, 1 + config.books),
            device.zeros(1, RECENT_FRAMES, np.int32),
        )
        self.frame, self.prompt = self._record(1), self._record(backend.tokens_per_step)
        self.experts = [layer.experts for layer in self._layers]
        place_experts(self.experts, device.free_bytes - _SPARE_BYTES - backend.spare_bytes)

    def score(self, embedded: Embedded, following: Codes, cancel: CancelToken) -> tuple[Floats, Floats]:
        cancel.check()
        run = self.frame if len(following) == 1 else self.prompt
        run.start(embedded, following)
        first, *others = (each.read(len(following)) for each in run.logits)
        return first[:, : self._config.book_size + 1], np.stack(others, axis=1)

    def generate(
        self, embedded: Embedded, recent: Collection[int], draws: Floats, cancel: CancelToken
    ) -> Codes | None:
        cancel.check()
        self._draws.write(draws)
        self._recent.write([*recent, *[UNKNOWN] * (RECENT_FRAMES - len(recent))])
        self.frame.start(embedded, np.full((1, self._config.books), UNKNOWN, np.int32))
        codes: Codes = self.frame.following.read()[0]
        if UNKNOWN in codes:
            raise invalid_numbers()
        return None if codes[0] == self._config.book_size else codes

    def _record(self, positions: int) -> _Run:
        config, program = self._config, Program(self._device, positions)
        x, detail = (self._device.zeros(positions, config.width) for _ in range(2))
        run = _Run(program, x, detail, self._device.zeros(positions, config.books, np.int32), [])
        for layer in self._layers:
            layer(program, x)
        state = self._norm(program, x)
        code = self._predict(run, state)
        for index, tower_layer in enumerate(self._tower):
            state = tower_layer(program, state, code, None if index else detail)
            if index >= config.shared_layers:
                code = self._predict(run, state)
        program.finish()
        return run

    def _predict(self, run: _Run, state: Buffer) -> Buffer:
        """Adds the next head, and for a single row the sampling. Returns the column of its code."""
        book = len(run.logits)
        logits, code = self._heads[book](run.program, state), run.following.columns(book, 1)
        run.logits.append(logits)
        if state.rows == 1 and book:
            sample(
                run.program, logits, self._sampler, self._draws.columns(FIRST_CODE_DRAWS + book - 1, 1), code
            )
        elif state.rows == 1:
            logits = logits.columns(0, self._config.book_size + 1)
            sampler, redraw = (
                sampling.first_code_sampler(logits.width),
                Redraw(self._recent, sampling.RESAMPLER),
            )
            sample(run.program, logits, sampler, self._draws, code, redraw)
        return code


@dataclass(frozen=True)
class _Source:
    """What the layers are loaded from, and onto."""

    device: Device
    weights: Weights
    config: Config
    capacity: int
    state: RecurrentState

    def linear(self, name: str, gated: int = 0) -> Linear:
        return Linear(self.device, self.weights, name, gated)

    def norm(self, name: str, epsilon: float) -> RmsNorm:
        return RmsNorm.load(self.device, self.weights, name, epsilon)


class _GatedAttention:
    def __init__(self, source: _Source, name: str, sizes: AttentionSizes, norm: RmsNorm) -> None:
        self._widths, self._norm = sizes.widths, norm
        self._in, self._out = source.linear(f"{name}.in"), source.linear(f"{name}.out")
        norms = source.norm(f"{name}.q_norm", norm.epsilon), source.norm(f"{name}.k_norm", norm.epsilon)
        rotary = Rotary(sizes.frequencies, sizes.interleaved)
        self._attention = Attention(source.device, sizes.shape, source.capacity, rotary, norms)

    def __call__(self, program: Program, x: Buffer) -> None:
        queries, gates, keys, values = self._in(program, x, self._norm).split(*self._widths)
        self._out(program, self._attention(program, queries, keys, values, gates), add_to=x)


class _DeltaNet:
    def __init__(self, source: _Source, name: str, norm: RmsNorm) -> None:
        self._norm, self._in, self._out = norm, source.linear(f"{name}.in"), source.linear(f"{name}.out")
        key_heads = source.config.delta_net.key_heads
        self._rule = DeltaRule(source.device, source.weights, name, key_heads, norm.epsilon, source.state)

    def __call__(self, program: Program, x: Buffer) -> None:
        self._out(program, self._rule(program, self._in(program, x, self._norm)), add_to=x)


class _BackboneLayer:
    def __init__(self, source: _Source, index: int) -> None:
        config, name = source.config, f"{BACKBONE}.layers.{index}"
        norm = source.norm(f"{name}.input_layernorm", config.norm_epsilon)
        self._mixer = (
            _GatedAttention(source, f"{name}.self_attn", config.attention, norm)
            if config.layer_attends[index]
            else _DeltaNet(source, f"{name}.linear_attn", norm)
        )
        self._norm = source.norm(f"{name}.post_attention_layernorm", config.norm_epsilon)
        self._widths = config.experts.shared_width, config.experts.count, 1
        self._in = source.linear(f"{name}.mlp.in", gated=config.experts.shared_width)
        self._shared_down = source.linear(f"{name}.mlp.shared_down")
        chosen = config.experts.chosen
        self.experts = Experts(source.device, source.weights, f"{name}.mlp.experts", chosen, EXPERT_PRECISION)

    def __call__(self, program: Program, x: Buffer) -> None:
        self._mixer(program, x)
        inner, scores, gate = self._in(program, x, self._norm).split(*self._widths)
        self.experts(program, x, self._norm, scores, self._shared_down(program, inner), gate)


class _TowerLayer:
    def __init__(self, source: _Source, name: str) -> None:
        config, block = source.config, f"{name}.transformer_layer"
        norm = partial(source.norm, epsilon=config.tower_epsilon)
        self._embedding = Embedding(source.device, Installed.read(source.weights, f"{name}.embedding"))
        self._enorm, self._hnorm = norm(f"{name}.enorm"), norm(f"{name}.hnorm")
        self._join, self._final_norm = source.linear(f"{name}.eh_proj"), norm(f"{name}.final_layernorm")
        self._attention = _GatedAttention(
            source, f"{block}.attention", config.tower_attention, norm(f"{block}.attention_norm")
        )
        self._mlp = GatedMlp(
            source.device, source.weights, f"{block}.feed_forward", norm(f"{block}.ffn_norm")
        )

    def __call__(self, program: Program, state: Buffer, code: Buffer, detail: Buffer | None) -> Buffer:
        both = program.temporary(state.rows, 2 * state.width)
        self._enorm(program, self._embedding(program, code, detail), into=both.columns(0, state.width))
        self._hnorm(program, state, into=both.columns(state.width, state.width))
        x = self._join(program, both)
        self._attention(program, x)
        self._mlp(program, x)
        return self._final_norm(program, x)
