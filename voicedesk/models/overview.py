"""What there is to know about each model on this machine, for the window and the command line alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from voicedesk.models.catalogue import MODELS, SPOKEN_TOKENS_PER_S, Model, Role, list_imported
from voicedesk.models.machine import ALL_AUTO, Machine
from voicedesk.models.records import Records
from voicedesk.models.seating import seat
from voicedesk.models.store import ModelStore


@dataclass(frozen=True)
class Standing:
    model: Model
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
    """In times the pace of speech. 0 if unknown."""
    measured: bool
    """Or else the speed is a forecast."""
    disturbed: bool
    """Whether other programs may have slowed the measurement, or the probe behind the forecast."""


def overview(
    store: ModelStore, backends: Mapping[Role, str] = ALL_AUTO, models: list[Model] | None = None
) -> list[Standing]:
    """By what is on record, so it measures nothing. Each model is judged alone."""
    list_imported(store.root)
    machine = Machine(Records(store), backends)
    return [
        _standing(model, store, machine) for model in (list(MODELS.values()) if models is None else models)
    ]


def _standing(model: Model, store: ModelStore, machine: Machine) -> Standing:
    seating = seat({model.role: model}, machine)
    backend = seating.backends[model]
    speed, finding = (
        machine.speed(model, model.role, backend),
        machine.records.finding(model, model.role, backend),
    )
    if seating.excess_bytes:
        misfit = seating.explain_excess()
    elif finding and finding.problem:
        misfit = finding.problem
    else:
        misfit = seating.explain_lag(model.role) if seating.lags else ""
    return Standing(
        model,
        store.is_installed(model),
        store.fault(model),
        store.size_on_disk(model),
        misfit,
        not seating.excess_bytes,
        bool(seating.lags) and not seating.excess_bytes,
        backend,
        speed if math.isfinite(speed) else 0.0,
        bool(finding and finding.speed),
        machine.is_disturbed(model, model.role, backend),
    )


def format_speed(role: Role, speed: float) -> str:
    if role == "llm":
        return f"{_rounded(speed * SPOKEN_TOKENS_PER_S)} tokens a second"
    return f"{_rounded(speed)} times real time"


def _rounded(value: float) -> str:
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}"
