"""The codec's decoder on the CUDA kernels."""

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.codec import layout, transformer
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.cuda.attention import Attention, Rotary, Window
from voicedesk.runtime.cuda.convolutions import Convolutions
from voicedesk.runtime.cuda.device import Buffer, Device, RecurrentState
from voicedesk.runtime.cuda.products import Activation, GatedMlp, Linear, RmsNorm
from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.kv_cache import AttentionShape
from voicedesk.runtime.weights import Weights


class CudaNetwork:
    """What `GraphNetwork` does, as one CUDA graph."""

    max_frames = 4

    def __init__(self, weights: Weights) -> None:
        self._weights, self._device = weights, Device.shared()
        self.program, self.state = Program(self._device, self.max_frames), RecurrentState(self._device)
        self._convolutions = Convolutions(self.program, weights, self.state)
        self._entries = self._device.zeros(self.max_frames, weights.matrices["codec.books"].inputs)
        frames = self._transformer(self._linear("codec.books")(self.program, self._entries))
        self._samples = self._waveform(self._latents(frames))
        self.program.finish()

    def run(self, entries: Floats, start: int, cancel: CancelToken) -> Floats:
        cancel.check()
        self._entries.write(entries)
        self.program.run(start, len(entries))
        return self._samples.read(len(entries) * layout.FRAME_SAMPLES)

    def _transformer(self, x: Buffer) -> Buffer:
        program, name, heads = self.program, "codec.decoder.frames", x.width // layout.HEAD_SIZE
        shape, window = (
            AttentionShape(heads, heads, layout.HEAD_SIZE),
            Window(layout.FRAME_WINDOW, self.state),
        )
        rotary = Rotary(transformer.FREQUENCIES, interleaved=True, coarse=True)
        for layer in transformer.layer_names(self._weights, name):
            attention = Attention(self._device, shape, self.max_frames, rotary, window=window)
            qkv = self._linear(f"{layer}.qkv")(program, x, self._norm(f"{layer}.attention_norm"))
            self._linear(f"{layer}.out")(program, attention(program, *qkv.split(*[x.width] * 3)), add_to=x)
            GatedMlp(self._device, self._weights, layer, self._norm(f"{layer}.ffn_norm"))(program, x)
        return self._norm(f"{name}.norm")(program, x)

    def _latents(self, x: Buffer) -> Buffer:
        for index, stride in enumerate(reversed(layout.LATENT_STRIDES)):
            name = f"codec.decoder.latent.{index}"
            x = self._linear(f"{name}.resample")(self.program, x).unfolded(stride)
            y = self._convolutions.depthwise_and_norm(
                x, f"{name}.depthwise", f"{name}.norm", layout.CONVNEXT_EPSILON
            )
            y = self._linear(f"{name}.up")(self.program, y, activation=Activation.GELU)
            self._linear(f"{name}.down")(self.program, y, add_to=x)
        return x

    def _waveform(self, x: Buffer) -> Buffer:
        convolve = self._convolutions.causal
        x = convolve(x, "codec.decoder.first")
        for index, stride in enumerate(reversed(layout.WAVE_STRIDES)):
            name = f"codec.decoder.wave.{index}"
            x = convolve(x, f"{name}.resample", snake=True).unfolded(stride)
            for unit, dilation in enumerate(layout.DILATIONS):
                y = convolve(x, f"{name}.{unit}.dilated", snake=True, dilation=dilation)
                convolve(y, f"{name}.{unit}.pointwise", snake=True, add_to=x)
        return convolve(x, "codec.decoder.last", snake=True, activation=Activation.TANH)

    def _linear(self, name: str) -> Linear:
        return Linear(self._device, self._weights, name)

    def _norm(self, name: str) -> RmsNorm:
        return RmsNorm.load(self._device, self._weights, name, transformer.EPSILON)
