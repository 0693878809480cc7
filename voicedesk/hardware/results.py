"""What is known of the backends. The window shows it without loading ONNX Runtime."""

from dataclasses import dataclass, field

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.gpu import Gpu

WHILE_BUSY = "while other programs may have been busy"
"""The words that follow a disturbed figure."""
HEARING = "hearing"
"""The part of a chat model that takes speech directly."""
_WORTH_MOVING = 0.8  # a backend that only draws level with the CPU is not worth its start-up


@dataclass(frozen=True)
class Trial:
    """The result of running a model's trial workload, or the probe, on a backend."""

    problem: str = ""
    """Why the backend cannot run it, with the fix."""
    ms: float = 0.0
    cpu_ms: float = 0.0
    """The time on the reference backend. 0 if the model was too large to try there, or failed there."""
    failed_on_cpu: bool = False
    nodes_on_cpu: int = 0
    """How many of the model's operations the backend cannot do."""
    bytes_per_s: float = 0.0
    prompt_bytes_per_s: float = 0.0
    """How fast the backend reads weights, for one token and for a short prompt. The probe measures both."""
    gpu: Gpu | None = None
    """The GPU that the probe found."""
    disturbed: bool = False
    """Whether other programs may have been busy, so that it should be timed again."""

    @property
    def beats_the_cpu(self) -> bool:
        return not self.problem and (not self.cpu_ms or self.ms < _WORTH_MOVING * self.cpu_ms)


@dataclass(frozen=True)
class CheckResult:
    """What the check found of a model in one role, on one backend."""

    problem: str = ""
    speed: float = 0.0
    """Seconds of speech recognised, written or spoken for each second of work. 0 if unknown."""
    disturbed: bool = False
    """Whether other programs may have been busy, so that the speed may be too low."""
    failed_parts: dict[str, str] = field(default_factory=dict)
    """The problem of each part that the role can do without: `HEARING`, or a speaker by name."""


@dataclass(frozen=True)
class BackendStatus:
    """A backend, as `voicedesk backends` and the Hardware page list it."""

    id: str
    available: bool
    reason: str
    """Why it is unavailable, with the fix, or else the device that was found."""
    tested: bool
    trials: dict[str, Trial] = field(default_factory=dict)
    """By model id."""
    findings: tuple[str, ...] = ()
    """What the checks on it found, a sentence each."""


@dataclass(frozen=True)
class Placement:
    """The backend that a model runs on, and why."""

    backend: Backend
    reason: str
