"""What is known of the backends. The window shows it without loading ONNX Runtime."""

from dataclasses import dataclass, field

from voicedesk.runtime.backends import Backend


@dataclass(frozen=True)
class Trial:
    problem: str = ""
    """Why it cannot run there, with the fix."""
    ms: float = 0.0
    cpu_ms: float = 0.0


@dataclass(frozen=True)
class Finding:
    """What the check found of a model in one role, on one backend."""

    problem: str = ""
    speed: float = 0.0
    """Seconds of speech heard, written or spoken for each second of work. 0 if it could not be told."""


@dataclass(frozen=True)
class BackendStatus:
    id: str
    available: bool
    reason: str
    """Why not, with the fix; or else the device that was found."""
    tested: bool
    trials: dict[str, Trial] = field(default_factory=dict)
    """By model id."""


@dataclass(frozen=True)
class Placement:
    backend: Backend
    reason: str
