"""What there is to know about each model on this machine, for the window and the command line alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from voicedesk.hardware.estimate import ALL_AUTO, Machine
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import assign_backends
from voicedesk.install.profiles import LIGHT_PROFILE, Choice, plan_for
from voicedesk.models.catalogue import MODELS, SPOKEN_TOKENS_PER_S, Model, Role, list_imported
from voicedesk.models.store import ModelStore


@dataclass(frozen=True)
class ModelStatus:
    """Whether a model is installed, and how it suits this machine."""

    model: Model
    """In the form that is installed, or that an install would likely take."""
    installed: bool
    fault: str
    """Why it no longer counts as installed."""
    disk_bytes: int
    misfit: str
    """Why it does not suit this machine, if it does not: for want of memory, or of speed."""
    fits_in_memory: bool
    is_slow: bool
    backend: str
    speed: float
    """In times real time. 0 if unknown."""
    measured: bool
    """Whether `speed` was measured, and not forecast."""
    disturbed: bool
    """Whether other programs may have slowed the measurement, or the probe behind the forecast."""


def overview(
    store: ModelStore, backends: Mapping[Role, str] = ALL_AUTO, models: list[Model] | None = None
) -> list[ModelStatus]:
    """Returns each model's status, as if it ran alone. It reads the measurements, and makes none."""
    list_imported(store.root)
    machine = Machine(Measurements(store), backends)
    return [_status(model, store, machine) for model in (list(MODELS.values()) if models is None else models)]


def _status(model: Model, store: ModelStore, machine: Machine) -> ModelStatus:
    model = _likely_form(model, store, machine)
    device_map = assign_backends({model.role: model}, machine)
    backend = device_map.backends[model]
    speed, finding = (
        machine.speed(model, model.role, backend),
        machine.measurements.finding(model, model.role, backend),
    )
    if device_map.excess_bytes:
        misfit = device_map.explain_excess()
    elif finding and finding.problem:
        misfit = finding.problem
    else:
        misfit = device_map.explain_lag(model.role) if device_map.lags else ""
    return ModelStatus(
        model,
        store.is_installed(model),
        store.fault(model),
        store.size_on_disk(model),
        misfit,
        not device_map.excess_bytes,
        bool(device_map.lags) and not device_map.excess_bytes,
        backend,
        speed if math.isfinite(speed) else 0.0,
        bool(finding and finding.speed),
        machine.is_disturbed(model, model.role, backend),
    )


def _likely_form(model: Model, store: ModelStore, machine: Machine) -> Model:
    if not model.other_form:
        return model
    return plan_for(Choice(LIGHT_PROFILE, llm=model.id), store, machine).models["llm"]


def format_speed(role: Role, speed: float) -> str:
    if role == "llm":
        return f"{_rounded(speed * SPOKEN_TOKENS_PER_S)} tokens a second"
    return f"{_rounded(speed)} times real time"


def _rounded(value: float) -> str:
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}"
