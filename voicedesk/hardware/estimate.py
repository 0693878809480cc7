"""This machine's memory and speed, as measured or else as forecast. Nothing here runs a model."""

import math
from collections.abc import Iterable, Mapping

import psutil

from voicedesk.hardware.measurements import Measurements
from voicedesk.models.catalogue import ROLES, SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.runtime.backends import AUTO, CPU, is_accelerator, known

RESERVED_MEMORY_BYTES = 1_500_000_000
"""For the system, and for voicedesk apart from its models."""
RESERVED_GPU_BYTES = 800_000_000
"""For the desktop and the driver."""
ALL_AUTO: Mapping[Role, str] = {"asr": AUTO, "llm": AUTO, "tts": AUTO}
# Roughly, how often a second of speech reads a model's weights, or takes as long as that would.
_READINGS_PER_S = {"asr": 1.4, "llm": SPOKEN_TOKENS_PER_S, "tts": 25}

# The forecast of the wait, fitted to `./run bench wait` and `./run bench larger`.
_FIXED_WAIT_S = 0.04
_AWAITED_SPEECH_S = {"asr": 0.5, "tts": 0.8}  # the question's end, and the voice's start
_PROMPT_RUNS = 2.0  # runs of a chat model over many tokens, which are bound by arithmetic
_TOKEN_RUNS = 3.0  # its runs over one or a few, which are bound by memory


class Machine:
    """All that placement knows: the measurements, the memory, and what the user asked for.

    `wanted` is the backend chosen for each role. `failed` gives the cause for each backend that is known not
    to work, although the measurements do not say so.
    """

    def __init__(
        self,
        measurements: Measurements,
        wanted: Mapping[Role, str] = ALL_AUTO,
        failed: Mapping[str, str] | None = None,
    ) -> None:
        self.measurements, self._wanted, self.failed = measurements, wanted, failed or {}
        self.memory_bytes: int = psutil.virtual_memory().total
        self.probes = measurements.alternatives()
        """By backend, for those besides the reference that passed theirs."""
        self.gpu = next((probe.gpu for probe in self.probes.values() if probe.gpu), None)
        """None if there is none, or if its memory is unknown."""

    @property
    def gpu_is_unknown(self) -> bool:
        """Whether an accelerator works, but the size of its memory could not be found."""
        return any(map(is_accelerator, self.probes)) and not self.gpu

    def wanted(self, model: Model) -> str:
        """Returns the id of the backend that the user chose, if it runs such models, or else `AUTO`."""
        chosen = self._wanted.get(model.role, AUTO) if model.role in ROLES and not model.is_remote else CPU.id
        return chosen if known(chosen).runs(model.engine) else AUTO

    def candidates(self, model: Model) -> list[str]:
        """Returns the backends besides the reference that the user's choice allows the model.

        One with kernels for it comes first, as the likeliest to be fastest and to have room.
        """
        wanted = self.wanted(model)
        names = [name for name in (self.probes if wanted == AUTO else [wanted]) if name != CPU.id]
        able = (name for name in names if known(name).runs(model.engine))
        return sorted(able, key=lambda name: not known(name).has_kernels)

    def is_discrete_gpu(self, backend: str) -> bool:
        """Whether the backend is known to be a discrete GPU, with memory of its own."""
        probe = self.probes.get(backend)
        return bool(probe and probe.gpu and not probe.gpu.shared)

    def measured_speed(self, model: Model, role: Role, backend: str) -> float:
        """Returns the speed that the check measured, in times real time, or 0."""
        finding = self.measurements.finding(model, role, backend)
        return finding.speed if finding else 0.0

    def speed(self, model: Model, role: Role, backend: str) -> float:
        """Returns the measured speed, or else a forecast, in times real time.

        The forecast for a discrete GPU is infinite, since the probe is too small to show what one can do.
        """
        forecast = math.inf if self.is_discrete_gpu(backend) else self._forecast_speed(model, role, backend)
        return self.measured_speed(model, role, backend) or forecast

    def is_disturbed(self, model: Model, role: Role, backend: str) -> bool:
        """Whether `speed` rests on a timing that other programs may have slowed."""
        if (finding := self.measurements.finding(model, role, backend)) and finding.speed:
            return finding.disturbed
        return self.probe_is_disturbed and math.isfinite(self.speed(model, role, backend))

    @property
    def probe_is_disturbed(self) -> bool:
        """Whether other programs may have slowed the timing on which forecasts rest."""
        return bool((probe := self.measurements.trial(None, CPU.id)) and probe.disturbed)

    @property
    def is_timed(self) -> bool:
        """Whether the probe has timed the processor. Until then, every forecast is infinite."""
        return bool(self._rates(CPU.id)[0])

    def wait_s(self, model_set: Iterable[tuple[Role, Model, str]]) -> float:
        """Forecasts the time from key release to first sound, with each model on the backend beside it."""
        if not self.is_timed:
            return math.inf
        return _FIXED_WAIT_S + sum(self._share_of_wait_s(*each) for each in model_set)

    def _share_of_wait_s(self, role: Role, model: Model, backend: str) -> float:
        if role != "llm":
            speech_s = model.awaited_speech_s or _AWAITED_SPEECH_S[role]
            return speech_s / self._forecast_speed(model, role, backend)
        # Fewer bits leave less to read, but just as much to multiply.
        read, multiplied = (
            work_bytes_per_s(each) / SPOKEN_TOKENS_PER_S for each in (model, model.in_form("full"))
        )
        bytes_per_s, prompt_bytes_per_s = self._rates(backend)
        return _TOKEN_RUNS * read / bytes_per_s + _PROMPT_RUNS * multiplied / prompt_bytes_per_s

    def _forecast_speed(self, model: Model, role: Role, backend: str) -> float:
        (bytes_per_s, _), work = self._rates(backend), work_bytes_per_s(model)
        return bytes_per_s / work if bytes_per_s and work and role == model.role else math.inf

    def _rates(self, backend: str) -> tuple[float, float]:
        """Returns how fast weights are read for a token and for a prompt: there, or on the CPU if faster."""
        probes = [probe for name in (CPU.id, backend) if (probe := self.measurements.trial(None, name))]
        return (
            max((each.bytes_per_s for each in probes), default=0.0),
            max((each.prompt_bytes_per_s or each.bytes_per_s for each in probes), default=0.0),
        )


def work_bytes_per_s(model: Model) -> float:
    """Returns the bytes of weights that the model reads for each second of speech."""
    return model.work_bytes_per_s or model.installed_bytes * _READINGS_PER_S.get(model.role, 0)


def memory_bytes(models: Iterable[Model]) -> int:
    return sum(model.memory_bytes + memory_bytes(model.helpers) for model in models)


def fits_in_memory(model: Model) -> bool:
    """Whether the model, alone, fits in the machine's memory."""
    return model.is_remote or RESERVED_MEMORY_BYTES + memory_bytes([model]) <= int(
        psutil.virtual_memory().total
    )
