"""What is known of the backends. The window shows it without loading ONNX Runtime."""

from dataclasses import dataclass, field

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.gpu import Gpu

WHILE_BUSY = "while other programs may have been busy"
"""The words that follow a disturbed figure."""
_WORTH_MOVING = 0.8  # a backend that only draws level with the CPU is not worth its start-up


@dataclass(frozen=True)
class Trial:
    problem: str = ""
    """Why it cannot run there, with the fix."""
    ms: float = 0.0
    cpu_ms: float = 0.0
    """0 if the model is too large to try there, or failed there."""
    failed_on_cpu: bool = False
    nodes_on_cpu: int = 0
    """How many of the model's operations the backend cannot do."""
    bytes_per_s: float = 0.0
    gpu: Gpu | None = None
    """These two come from the trial of a backend alone: how fast it reads weights, and what it found."""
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
    """Seconds of speech heard, written or spoken for each second of work. 0 if it could not be told."""
    disturbed: bool = False
    """Whether other programs may have been busy, so that the speed may be too low."""


@dataclass(frozen=True)
class BackendStatus:
    id: str
    available: bool
    reason: str
    """Why not, with the fix; or else the device that was found."""
    tested: bool
    trials: dict[str, Trial] = field(default_factory=dict)
    """By model id."""
    findings: tuple[str, ...] = ()
    """What the checks on it found, a sentence each."""


@dataclass(frozen=True)
class Placement:
    backend: Backend
    reason: str
