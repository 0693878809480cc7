"""The file of what has been measured on this machine. Reading it loads no runtime, so the window may."""

import hashlib
import json
import platform
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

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
_LOCK_TIMEOUT_S = 10
_SAFE_GAIN = 5  # a backend that won by more would have won on a quiet machine too


@dataclass
class _Contents:
    """The file's fields. A result's key reads "MODEL [as ROLE] on BACKEND"."""

    devices: str = ""
    trials: dict[str, Trial] = field(default_factory=dict)
    findings: dict[str, CheckResult] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)
    """The notices that are given only once."""
    crashed_at_s: dict[str, float] = field(default_factory=dict)
    """By backend, in Unix time."""
    smoke_tests: dict[str, Literal["passed", "due", "crashed"]] = field(default_factory=dict)
    load_watched: bool = True

    def drop(self, is_stale: Callable[[str, Trial | CheckResult], bool]) -> None:
        self.trials = {key: each for key, each in self.trials.items() if not is_stale(key, each)}
        self.findings = {key: each for key, each in self.findings.items() if not is_stale(key, each)}


class Measurements:
    """The only reader and writer of the file. Results are kept until the hardware or the runtime changes.

    Each change is made to the file as it then is, under a lock, so any number of instances and processes can
    share it. Questions are answered from the last reading. If the file cannot be written, changes last as
    long as the instance.
    """

    def __init__(self, store: ModelStore) -> None:
        processor = [platform.machine(), platform.processor(), psutil.cpu_count()]
        self._store, self._header = store, {"format": FORMAT, "processor": _digest(processor)}
        self._contents, self._last_seen = _Contents(), b""
        self.reload()

    def reload(self) -> None:
        """Reads what others have written since the last reading."""
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # it is only a cache
            if (data := (self._store.root / MEASUREMENTS_FILE).read_bytes()) != self._last_seen:
                self._last_seen, saved = data, json.loads(data)
                if all(saved[key] == value for key, value in self._header.items()):
                    self._contents = _parse(saved)

    def trial(self, model: Model | None, backend: str) -> Trial | None:
        """Returns the model's trial on the backend, or without a model the backend's probe."""
        return self._contents.trials.get(_trial_key(model, backend))

    def finding(self, model: Model, role: Role, backend: str) -> CheckResult | None:
        return self._contents.findings.get(_finding_key(model, role, backend))

    def alternatives(self) -> dict[str, Trial]:
        """Returns the probes, by backend, of those besides the reference that are known to work."""
        trials = self._contents.trials.items()
        probes = {_backend(key): trial for key, trial in trials if _subject(key) == _PROBE}
        return {name: trial for name, trial in probes.items() if name != CPU.id and not trial.problem}

    def disturbed_backends(self, model: Model) -> list[str]:
        """Returns the backends on which the model's speed should be measured again."""
        findings = self._contents.findings.items()
        keys = (key for key, each in findings if each.disturbed and _subject(key) == model.id)
        return list(dict.fromkeys(map(_backend, keys)))

    def needs_smoke_test(self, model: Model) -> bool:
        """Whether loading the model on this processor might crash."""
        if outcome := self._contents.smoke_tests.get(model.id):
            return outcome != "passed"
        finding = self.finding(model, model.role, CPU.id)
        return not finding or bool(finding.problem)

    def add_trial(self, model: Model | None, backend: str, trial: Trial) -> None:
        with self._changing() as contents:
            contents.trials[_trial_key(model, backend)] = trial

    def add_findings(self, model: Model, backend: str, findings: dict[Role, CheckResult]) -> None:
        with self._changing() as contents:
            contents.findings |= {_finding_key(model, role, backend): each for role, each in findings.items()}

    def add_smoke_test(self, model: Model, crash: str = "") -> None:
        """Records that the model ran on the CPU, or its `crash`, which is a finding until it next runs."""
        key = _finding_key(model, model.role, CPU.id)
        with self._changing() as contents:
            if crash:
                contents.findings[key] = CheckResult(crash)
            elif contents.smoke_tests.get(model.id) == "crashed":
                contents.findings.pop(key, None)
            contents.smoke_tests[model.id] = "crashed" if crash else "passed"

    def require_smoke_tests(self, model_ids: Collection[str]) -> None:
        for id in model_ids:
            with self._changing() as contents:
                if contents.smoke_tests.get(id) != "crashed":
                    contents.smoke_tests[id] = "due"

    def note_crash(self, backend: str, at_s: float) -> float:
        """Records a crash while the backend was in use. Returns the time of the one before, or 0."""
        with self._changing() as contents:
            earlier_s, contents.crashed_at_s[backend] = contents.crashed_at_s.get(backend, 0.0), at_s
        return earlier_s

    def first_time(self, notice: str) -> bool:
        """Whether the notice is new. It is then recorded, so that it is not repeated at every start."""
        if notice in self._contents.told:
            return False
        with self._changing() as contents:
            if is_new := notice not in contents.told:
                contents.told.append(notice)
        return is_new

    def expect_devices(self, inventory: object) -> None:
        """Drops all but the reference backend's results if the devices are not those that were measured."""
        if (devices := _digest(inventory)) != self._contents.devices:
            with self._changing() as contents:
                if devices != contents.devices:
                    contents.devices = devices
                    contents.drop(lambda key, result: _backend(key) != CPU.id)

    def replace_disturbed(self, model: Model, backend: str, findings: dict[Role, CheckResult]) -> None:
        """Replaces the disturbed speeds with new ones. Of two disturbed speeds, the higher is kept."""
        with self._changing() as contents:
            for role in model.roles:
                key, new = _finding_key(model, role, backend), findings.get(role)
                if not (old := contents.findings.get(key)) or not old.disturbed:
                    continue
                if not new or new.problem:
                    del contents.findings[key]
                elif not new.disturbed or new.speed > old.speed:
                    contents.findings[key] = new

    def forget(self) -> None:
        with self._changing() as contents:
            self._contents = _Contents(contents.devices)

    def forget_model(self, model: Model) -> None:
        with self._changing() as contents:
            contents.drop(lambda key, result: _subject(key) == model.id)
            contents.smoke_tests.pop(model.id, None)

    def forget_disturbed_trials(self, is_busy: Callable[[], bool], *, of_reference: bool) -> None:
        """Drops the disturbed trials of the reference backend, or of the others, if the machine is quiet."""
        keys = {
            key
            for key, each in self._contents.trials.items()
            if each.disturbed and (_backend(key) == CPU.id) == of_reference
        }
        if keys and not is_busy():
            with self._changing() as contents:
                contents.drop(lambda key, result: key in keys and result.disturbed)

    def forget_failures(self, backend: str) -> None:
        with self._changing() as contents:
            if (probe := self.trial(None, backend)) and probe.problem:
                contents.crashed_at_s.pop(backend, None)
            contents.drop(lambda key, result: _backend(key) == backend and bool(result.problem))

    @contextmanager
    def _changing(self) -> Iterator[_Contents]:
        """Locks the file, reads it, and writes it back after the block."""
        import filelock  # slow to import, and most runs change nothing

        if self._store.unreachable:  # writing would make the folder, on the wrong disk
            yield self._contents
            return
        root = self._store.root
        with ExitStack() as lock:
            with suppress(OSError):  # a read-only folder, or a process that is stuck with the lock
                (root / ".locks").mkdir(parents=True, exist_ok=True)
                lock.enter_context(filelock.FileLock(root / ".locks" / "measurements", _LOCK_TIMEOUT_S))
            self.reload()
            yield self._contents
            with suppress(OSError):
                data = json.dumps(self._header | asdict(self._contents)).encode()
                write_atomically(root / MEASUREMENTS_FILE, data)
                self._last_seen = data


def _parse(saved: dict[str, Any]) -> _Contents:
    trials = saved["trials"].items()
    contents = _Contents(
        saved["devices"],
        {key: Trial(**each | {"gpu": each["gpu"] and Gpu(**each["gpu"])}) for key, each in trials},
        {key: CheckResult(**each) for key, each in saved["findings"].items()},
        list(saved["told"]),
        {key: float(at_s) for key, at_s in saved.get("crashed_at_s", {}).items()},
        dict(saved.get("smoke_tests", {})),
    )
    if "smoke_tests" not in saved:
        _migrate_smoke_tests(contents)
    if not saved.get("load_watched"):
        _mark_all_disturbed(contents)
    if "prompt_bytes_per_s" not in saved["trials"].get(key := _trial_key(None, CPU.id), {}):
        contents.trials.pop(key, None)  # that release's probe ran from the processor's cache
    return contents


def _migrate_smoke_tests(contents: _Contents) -> None:
    """Reads the outcomes that earlier releases kept as a notice "MODEL ran", or a problem "Loading ..."."""
    for notice in list(contents.told):
        if notice.split()[1:] == ["ran"]:
            contents.told.remove(notice)
            contents.smoke_tests[_subject(notice)] = "passed"
    for key, finding in contents.findings.items():
        if _backend(key) == CPU.id and finding.problem.startswith("Loading"):
            contents.smoke_tests[_subject(key)] = "crashed"


def _mark_all_disturbed(contents: _Contents) -> None:
    """Distrusts the timings of a release that kept them whatever else was running."""
    for key, finding in contents.findings.items():
        contents.findings[key] = replace(finding, disturbed=bool(finding.speed))
    for key, trial in contents.trials.items():
        is_close = _subject(key) != _PROBE and 0 < trial.cpu_ms < _SAFE_GAIN * trial.ms
        contents.trials[key] = replace(trial, disturbed=is_close)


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
