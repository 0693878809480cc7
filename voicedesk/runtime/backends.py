"""The backends, as rows of data: each is a device, and an executor that runs graphs on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from voicedesk.errors import VoicedeskError


@dataclass(frozen=True)
class Backend:
    """A way to run graphs. Several may share a device, or an executor."""

    id: str
    provider: str = ""
    """The name of its execution provider, if ONNX Runtime is its executor."""
    device: Literal["cpu", "gpu", "unknown"] = "unknown"
    executor: str = "voicedesk.runtime.ort"
    """The name of a module that is an `Executor`."""
    plugin: str = ""
    """The Python package that holds the provider, if ONNX Runtime itself does not."""
    provider_options: Mapping[str, str] = field(default_factory=dict, hash=False)
    memory: str = "cpu"
    """Where state that lasts between runs is kept."""
    integer_matmul: bool = False
    """Whether it has DynamicQuantizeMatMul. All the others get MatMulNBits."""
    graph_capture: bool = False
    """Whether it can record a run's commands, and repeat them with less overhead."""
    compiles: bool = False
    """Whether it compiles kernels on first use, and other ones for an input of another length."""
    leaks_weights: bool = False
    """Whether a dropped session's weights stay on the device until a convolution is next prepared."""
    tokens_per_step: int = 64
    """How many tokens to prefill before more urgent work gets its turn."""
    fix: str = "Check its driver, or choose another backend."
    tested: bool = False
    engines: tuple[str, ...] = ()
    """If there are any, it runs no graphs, but only these engines, on kernels that were written for them."""
    beside: "Backend | None" = None
    """Where such an engine's other graphs run, if not on the CPU. Placement chooses it."""
    spare_bytes: int = 0
    """If not 0, the card lacks room for all the model's experts, and they must leave this much more free."""

    @property
    def has_kernels(self) -> bool:
        return bool(self.engines)

    def runs(self, engine: str) -> bool:
        return not self.has_kernels or engine in self.engines

    @property
    def for_graphs(self) -> "Backend":
        """The backend that runs the graphs of a model that was placed on this one."""
        return (self.beside or CPU) if self.has_kernels else self

    @property
    def is_accelerator(self) -> bool:
        """Whether its device is not the processor. One of unknown kind counts."""
        return self.device != "cpu"

    @property
    def is_reference(self) -> bool:
        """Whether it is `CPU`: the backend that the others are compared with, and fall back to."""
        return self.id == CPU.id


class BackendError(VoicedeskError):
    """A failure that is blamed on a backend, so that another may do better."""

    def __init__(self, backend: Backend, cause: str, fix: str = "") -> None:
        super().__init__(f"The {backend.id} backend cannot run: {cause}. {fix or backend.fix}")
        self.backend = backend


OUT_OF_MEMORY_FIX = "Close other programs that use it, or choose smaller models."
AUTO = "auto"
CPU = Backend("cpu", "CPUExecutionProvider", "cpu", integer_matmul=True, tokens_per_step=24, tested=True)
CUDA = Backend(
    "cuda",
    device="gpu",
    executor="voicedesk.runtime.cuda",
    memory="cuda",
    fix="It needs an NVIDIA card from Turing on, with a driver of series 580 or later.",
    tested=True,
    engines=tuple(f"voicedesk.engines.{name}" for name in ("decoder", "omni", "drama3")),
)

KNOWN = (
    CPU,
    Backend(
        "webgpu",
        "WebGpuExecutionProvider",
        device="gpu",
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
    CUDA,
)


def known(backend_id: str) -> Backend:
    """Returns a backend by id, for callers that must not load an executor. An unknown one has defaults."""
    return next((backend for backend in KNOWN if backend.id == backend_id), None) or Backend(backend_id)


def is_accelerator(backend_id: str) -> bool:
    return known(backend_id).is_accelerator
