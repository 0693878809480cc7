"""The hardware that graphs can run on, as rows of data. `session.py` acts on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from voicedesk.errors import VoicedeskError


@dataclass(frozen=True)
class Backend:
    id: str
    provider: str
    plugin: str = ""
    """The Python package that holds the provider, if ONNX Runtime itself does not."""
    provider_options: Mapping[str, str] = field(default_factory=dict, hash=False)
    memory: str = "cpu"
    """Where state that lasts between runs is kept."""
    cache_type: str = "float32"
    """Of attention caches. All else is float32: real models overflow halves, and WebGPU gains nothing."""
    integer_matmul: bool = False
    """Whether it has DynamicQuantizeMatMul. All the others get MatMulNBits."""
    graph_capture: bool = False
    """Whether it can record a run's commands, and repeat them with less overhead."""
    compiles: bool = False
    """Whether it compiles kernels on first use, and other ones for an input of another length."""
    leaks_weights: bool = False
    """Whether a dropped session's weights stay on the device until a convolution is next prepared."""
    tokens_per_step: int = 64
    """How much of a prompt to read before more urgent work gets its turn."""
    fix: str = "Check its driver, or choose another backend."
    tested: bool = False


class BackendError(VoicedeskError):
    def __init__(self, backend: Backend, cause: str) -> None:
        super().__init__(f"The {backend.id} backend cannot run: {cause}. {backend.fix}")
        self.backend = backend


AUTO = "auto"
CPU = Backend("cpu", "CPUExecutionProvider", integer_matmul=True, tokens_per_step=24, tested=True)

KNOWN = (
    CPU,
    Backend(
        "webgpu",
        "WebGpuExecutionProvider",
        plugin="onnxruntime_ep_webgpu",
        provider_options={
            "maxNumPendingDispatches": "64",  # fewer submissions: a tenth off each token
            "enableInt64": "1",  # or the indices that TopK and ArgMax give would go through the CPU
        },
        memory="webgpu",
        graph_capture=True,
        compiles=True,
        leaks_weights=True,
        fix="It needs a GPU with a current driver; on Linux, also the libvulkan1 and libegl1 packages.",
        tested=True,
    ),
    Backend(
        "cuda",
        "CUDAExecutionProvider",
        provider_options={"arena_extend_strategy": "kSameAsRequested"},
        memory="cuda",
        cache_type="float16",  # its GroupQueryAttention takes nothing wider
        fix="It needs an NVIDIA driver of series 580 or later, and onnxruntime-gpu[cuda,cudnn] "
        "in place of onnxruntime.",
    ),
)
