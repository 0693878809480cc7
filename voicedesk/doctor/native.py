"""The libraries and the backends. They are tried in a child process, since a bad one may kill it."""

import importlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.desktop import libraries
from voicedesk.doctor.checks import Check
from voicedesk.hardware.results import BackendStatus
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.models.catalogue import Role
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO

NATIVE_MODULES = ("onnxruntime", "onnx", "tokenizers", "av", "soxr", "PySide6.QtWidgets")
_REINSTALL = "Install voicedesk again. On Windows, also update Microsoft's Visual C++ runtime."
_CRASHED = (
    "Install voicedesk again. After an illegal instruction, this processor is too old for that library."
)


def check_system_libraries() -> Iterator[Check]:
    if not libraries.has_screen():
        fix = "Start it from a desktop session. Commands such as `voicedesk ask` need no screen."
        yield Check("libraries", "screen", "warning", "There is no screen to open the window on.", fix)
    for name, needs in (("window", libraries.for_window()), ("sound", libraries.for_sound())):
        if absent := libraries.missing(needs):
            detail = f"Missing: {', '.join(need.name for need in absent)}."
            yield Check(
                "libraries", name, "problem", detail, libraries.install_advice(absent).split(". ", 1)[-1]
            )
        else:
            yield Check("libraries", name, "ok", "The system has what it needs.")


def check_runtime(wanted: Mapping[Role, str], cancel: CancelToken) -> Iterator[Check]:
    """Checks that the bundled native libraries load, and then which backends work."""
    reached: list[str] = []
    with tempfile.TemporaryDirectory() as folder:  # the home may be what is wrong
        log = Path(folder, "child.log")
        try:
            versions = call_in_child(partial(_load, NATIVE_MODULES), reached.append, log, cancel)
        except ChildFailure as failure:
            detail = f"Loading {reached[-1] if reached else 'voicedesk'} {failure}."
            yield Check(
                "libraries", "bundled", "problem", detail, _CRASHED if failure.crashed else _REINSTALL
            )
            return
        yield Check("libraries", "bundled", "ok", f"{', '.join(versions)}.")
        try:
            statuses = call_in_child(_survey, print, log, cancel)
        except ChildFailure as failure:
            fix = "Update the graphics driver, or start voicedesk with --backend cpu."
            yield Check("backends", "search", "problem", f"Looking for backends {failure}.", fix)
            return
    yield from _check_backends(statuses, set(wanted.values()) - {AUTO})


def _check_backends(statuses: Sequence[BackendStatus], chosen: set[str]) -> Iterator[Check]:
    for backend in statuses:
        failures = [trial.problem for trial in backend.trials.values() if trial.problem]
        if backend.available and failures:
            fix = "Update the driver, and run `voicedesk backends --retest`."
            yield Check("backends", backend.id, "warning", " ".join(failures), fix)
        elif backend.available:
            yield Check("backends", backend.id, "ok", backend.reason)
        elif backend.id in chosen:
            fix = "Or choose Automatic in Settings, under Hardware."
            yield Check("backends", backend.id, "problem", backend.reason, fix)
    if absent := [each.id for each in statuses if not each.available and each.id not in chosen]:
        detail = f"Not available, and not needed: {', '.join(absent)}. `voicedesk backends` says why."
        yield Check("backends", "others", "ok", detail)
    for name in sorted(chosen - {backend.id for backend in statuses}):
        fix = "Choose Automatic in Settings, under Hardware, or a name from `voicedesk backends`."
        yield Check("backends", name, "problem", "There is no such backend.", fix)


def _load(modules: Sequence[str], report: Report) -> list[str]:
    versions = []
    for module in modules:
        report(package := module.partition(".")[0])
        importlib.import_module(module)
        versions.append(f"{package} {getattr(importlib.import_module(package), '__version__', '')}".strip())
    return versions


def _survey(report: Report) -> list[BackendStatus]:
    from voicedesk.hardware.devices import Hardware  # brings ONNX Runtime, which only the child may load

    return Hardware(ModelStore(), report, CancelToken()).survey()
