"""The transformer on the CUDA kernels."""

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.config import Config
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.cuda.attention import Attention, Rotary
from voicedesk.runtime.cuda.device import Buffer, Device
from voicedesk.runtime.cuda.products import GatedMlp, Linear, RmsNorm
from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.weights import Weights


class CudaTransformer:
    """What `GraphTransformer` does, as CUDA graphs: one for a token, one for a part of a prompt."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, context: int) -> None:
        self._context, device = context, Device.shared()
        # The head first, since packing holds a matrix twice, and this is the largest.
        head = Linear(device, weights, "embedding" if config.tied_head else "head")
        norm = RmsNorm.load(device, weights, "model.norm", config.norm_epsilon)
        layers = [_Layer(device, weights, config, index, context) for index in range(config.layers)]
        self.step, self.prompt, self.head = (Program(device, n) for n in (1, backend.tokens_per_step, 1))
        self._rows = {each: device.zeros(each.positions, config.width) for each in (self.step, self.prompt)}
        for program, x in self._rows.items():
            for layer in layers:
                layer(program, x)
        self._state, self._logits = device.zeros(1, config.width), device.zeros(1, config.vocabulary)
        for program in (self.step, self.head):  # a prompt's rows go to the head through the step's buffer
            head(program, norm(program, self._rows[self.step], into=self._state), into=self._logits)
        for program in (self.step, self.prompt, self.head):
            program.finish()

    def run(
        self, embeddings: Floats, start: int, predictions: int, cancel: CancelToken
    ) -> tuple[Floats, Floats]:
        """Returns the logits and hidden states of the last rows. The first row is at position `start`."""
        if (length := start + len(embeddings)) > self._context:
            raise ValueError(f"{length} positions do not fit a cache of {self._context}")
        # Every part of a prompt takes the same kernels, so its result does not depend on how it was cut.
        program = self.step if len(embeddings) == 1 else self.prompt
        results = []
        for first in range(0, len(embeddings), program.positions):
            cancel.check()
            part = embeddings[first : first + program.positions]
            self._rows[program].write(part)
            program.run(start + first, len(part))
            for row in range(max(len(embeddings) - predictions - first, 0), len(part)):
                if program is self.prompt:
                    self._rows[self.step].copy_from(self._rows[program].row(row))
                    self.head.run()
                results.append((self._logits.read(), self._state.read()))
        logits, states = map(np.vstack, zip(*results, strict=True))
        return logits, states


class _Layer:
    def __init__(self, device: Device, weights: Weights, config: Config, index: int, context: int) -> None:
        def norm(part: str) -> RmsNorm:
            return RmsNorm.load(device, weights, f"{name}.{part}", config.norm_epsilon)

        name, self._widths = f"model.layers.{index}", config.qkv_widths
        self._norm = norm("input_layernorm")
        self._qkv, self._out = (
            Linear(device, weights, f"{name}.self_attn.{part}") for part in ("qkv", "out")
        )
        rotary = None if index in config.layers_without_rope else Rotary(config.rotary_frequencies)
        head_norms = (norm("self_attn.q_norm"), norm("self_attn.k_norm")) if config.head_norms else None
        self._attention = Attention(device, config.attention, context, rotary, head_norms)
        self._mlp = GatedMlp(device, weights, f"{name}.mlp", norm("post_attention_layernorm"))

    def __call__(self, program: Program, x: Buffer) -> None:
        attended = self._attention(program, *self._qkv(program, x, self._norm).split(*self._widths))
        self._out(program, attended, add_to=x)
        self._mlp(program, x)
