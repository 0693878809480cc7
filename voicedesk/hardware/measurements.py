"""What has been measured on this machine. Reading it loads no runtime, so the window may do it."""

import hashlib
import json
import platform
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

import psutil

from voicedesk.hardware.results import CheckResult, Trial
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.gpu import Gpu
from voicedesk.storage.files import write_atomically

FORMAT = 2
MEASUREMENTS_FILE = ".trials.json"
_PROBE = "probe"
_SAFE_GAIN = 5  # a backend that won by more would have won on a quiet machine too


class Measurements:
    """Kept until the hardware or the runtime changes. A key reads "MODEL [as ROLE] on BACKEND"."""

    def __init__(self, store: ModelStore) -> None:
        self._path, self._is_reachable = store.root / MEASUREMENTS_FILE, not store.unreachable
        processor = [platform.machine(), platform.processor(), psutil.cpu_count()]
        self._header = {"format": FORMAT, "processor": _digest(processor)}
        self._devices = ""
        self._trials: dict[str, Trial] = {}
        self._findings: dict[str, CheckResult] = {}
        self._told: list[str] = []
        self._crashed_at_s: dict[str, float] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # it is only a cache
            saved = json.loads(self._path.read_bytes())
            if all(saved[key] == value for key, value in self._header.items()):
                self._trials = {
                    key: Trial(**each | {"gpu": each["gpu"] and Gpu(**each["gpu"])})
                    for key, each in saved["trials"].items()
                }
                self._findings = {key: CheckResult(**each) for key, each in saved["findings"].items()}
                self._devices, self._told = saved["devices"], list(saved["told"])
                self._crashed_at_s = {key: float(at_s) for key, at_s in saved.get("crashed_at_s", {}).items()}
                if not saved.get("load_watched"):
                    self._mark_all_disturbed()

    def trial(self, model: Model | None, backend: str) -> Trial | None:
        """Without a model, it is of the backend alone."""
        return self._trials.get(_trial_key(model, backend))

    def finding(self, model: Model, role: Role, backend: str) -> CheckResult | None:
        return self._findings.get(_finding_key(model, role, backend))

    def accelerators(self) -> dict[str, Trial]:
        """The backends besides the CPU that are known to work."""
        probes = {_backend(key): trial for key, trial in self._trials.items() if _subject(key) == _PROBE}
        return {name: trial for name, trial in probes.items() if name != CPU.id and not trial.problem}

    def add_trial(self, model: Model | None, backend: str, trial: Trial) -> None:
        self._trials[_trial_key(model, backend)] = trial
        self._save()

    def add_findings(self, model: Model, backend: str, findings: dict[Role, CheckResult]) -> None:
        self._findings |= {_finding_key(model, role, backend): each for role, each in findings.items()}
        self._save()

    def has_run(self, model: Model) -> bool:
        """Whether it is known not to crash on this processor."""
        finding = self.finding(model, model.role, CPU.id)
        return not finding.problem if finding else f"{model.id} ran" in self._told

    def note_run(self, model: Model) -> None:
        self.first_time(f"{model.id} ran")

    def note_crash(self, backend: str, at_s: float) -> float:
        """Notes a crash while the backend was on. Returns the time of the one before, or 0."""
        earlier_s, self._crashed_at_s[backend] = self._crashed_at_s.get(backend, 0.0), at_s
        self._save()
        return earlier_s

    def first_time(self, notice: str) -> bool:
        """True only once, so that what holds at every start is not announced at every start."""
        if notice in self._told:
            return False
        self._told.append(notice)
        self._save()
        return True

    def expect_devices(self, inventory: object) -> None:
        if (devices := _digest(inventory)) != self._devices:
            self._devices = devices
            self._drop(lambda key, result: _backend(key) != CPU.id)

    def forget(self) -> None:
        self._told.clear()
        self._crashed_at_s.clear()
        self._drop(lambda key, result: True)

    def forget_model(self, model: Model) -> None:
        self._drop(lambda key, result: _subject(key) == model.id)

    def disturbed_backends(self, model: Model) -> list[str]:
        """Those on which the model's speed should be measured again."""
        keys = (key for key, each in self._findings.items() if each.disturbed and _subject(key) == model.id)
        return list(dict.fromkeys(map(_backend, keys)))

    def replace_disturbed(self, model: Model, backend: str, findings: dict[Role, CheckResult]) -> None:
        """Takes new speeds for the disturbed ones. Of two disturbed speeds, the higher is kept."""
        for role in model.roles:
            key, new = _finding_key(model, role, backend), findings.get(role)
            if not (old := self._findings.get(key)) or not old.disturbed:
                continue
            if not new or new.problem:
                del self._findings[key]
            elif not new.disturbed or new.speed > old.speed:
                self._findings[key] = new
        self._save()

    def forget_disturbed_trials(self, is_busy: Callable[[], bool], *, on_cpu: bool) -> None:
        """Those of the CPU, or of the other backends, unless they would only be disturbed again."""
        keys = {
            key
            for key, each in self._trials.items()
            if each.disturbed and (_backend(key) == CPU.id) == on_cpu
        }
        if keys and not is_busy():
            self._drop(lambda key, result: key in keys)

    def forget_failures(self, backend: str) -> None:
        if (probe := self.trial(None, backend)) and probe.problem:
            self._crashed_at_s.pop(backend, None)
        self._drop(lambda key, result: _backend(key) == backend and bool(result.problem))

    def _mark_all_disturbed(self) -> None:
        """For a file without `load_watched`, whose timings were kept whatever else was running."""
        for key, finding in self._findings.items():
            self._findings[key] = replace(finding, disturbed=bool(finding.speed))
        for key, trial in self._trials.items():
            is_close = _subject(key) != _PROBE and 0 < trial.cpu_ms < _SAFE_GAIN * trial.ms
            self._trials[key] = replace(trial, disturbed=is_close or key == _trial_key(None, CPU.id))

    def _drop(self, is_stale: Callable[[str, Trial | CheckResult], bool]) -> None:
        self._trials = {key: each for key, each in self._trials.items() if not is_stale(key, each)}
        self._findings = {key: each for key, each in self._findings.items() if not is_stale(key, each)}
        self._save()

    def _save(self) -> None:
        if not self._is_reachable:  # writing would make the folder, on the wrong disk
            return
        body = {
            "devices": self._devices,
            "trials": self._trials,
            "findings": self._findings,
            "told": self._told,
            "load_watched": True,
            "crashed_at_s": self._crashed_at_s,
        }
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, json.dumps(self._header | body, default=asdict).encode())


def _trial_key(model: Model | None, backend: str) -> str:
    return f"{model.id if model else _PROBE} on {backend}"


def _finding_key(model: Model, role: Role, backend: str) -> str:
    return f"{model.id} as {role} on {backend}"


def _subject(key: str) -> str:
    return key.split()[0]


def _backend(key: str) -> str:
    return key.split()[-1]


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
