"""Trying a model on a backend, once, in a child process."""

import importlib
import tempfile
import threading
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from voicedesk import paths
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import Trial
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.runtime import probe
from voicedesk.runtime.backends import CPU, Backend, BackendError
from voicedesk.runtime.executor import Array
from voicedesk.runtime.gpu import find_gpu
from voicedesk.runtime.ort import providers
from voicedesk.runtime.ort.session import nodes_left_to_cpu

LONGEST_TRIAL_S = 180
_MORE_S_PER_GB = 60  # it is loaded twice, perhaps from a slow disk
_MEMORY_MARGIN = 1.2  # if the CPU's copy ran out of memory, the other backend would get the blame
_MOST_DIFFERENCE = 0.3  # backends round activations to 8 bits differently; a broken kernel gives about 1


class Trials:
    def __init__(self, store: ModelStore) -> None:
        self._store, self.measurements = store, Measurements(store)
        self._devices_checked = False

    def check_devices(self) -> None:
        """This loads every plug-in, which someone who asks for the CPU is spared."""
        if not self._devices_checked:
            self.measurements.expect_devices(providers.inventory())
            self._devices_checked = True

    def known(self, model: Model | None, backend: Backend) -> Trial | None:
        if backend != CPU:
            self.check_devices()
        return self.measurements.trial(model, backend.id)

    def is_due(self, model: Model | None, backend: Backend) -> bool:
        return self._standing(model, backend) is None

    def result(
        self, model: Model | None, backend: Backend, cancel: CancelToken, folder: Path | None = None
    ) -> Trial:
        """Runs the trial unless it is known. `folder` is for a model that is not yet in its place."""
        try:
            providers.describe_device(backend)
        except BackendError as error:
            return Trial(str(error))
        if (trial := self._standing(model, backend)) is None:
            self.record(model, backend, trial := self._run(model, backend, cancel, folder))
        return trial

    def record(self, model: Model | None, backend: Backend, trial: Trial) -> None:
        if backend != CPU:
            self.check_devices()
        self.measurements.add_trial(model, backend.id, trial)

    def forget(self) -> None:
        self.measurements.forget()

    def _standing(self, model: Model | None, backend: Backend) -> Trial | None:
        """A trial that had no room for the CPU's side stands only until there is some."""
        trial = self.known(model, backend)
        if (
            trial
            and model
            and not (trial.problem or trial.cpu_ms or trial.failed_on_cpu)
            and _has_room_for(model)
        ):
            return None
        return trial

    def _run(self, model: Model | None, backend: Backend, cancel: CancelToken, folder: Path | None) -> Trial:
        limit_s = LONGEST_TRIAL_S + (model.installed_bytes // 10**9 * _MORE_S_PER_GB if model else 0)
        limited = CancelToken(cancel)
        timer = threading.Timer(limit_s, limited.cancel)
        timer.start()
        log = paths.logs() / f"trial-{backend.id}.log"
        passed: list[Trial] = []  # the backend's side, once only the CPU's is left
        try:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                if model:
                    folder = folder or self._store.folder(model)
                    job = partial(_compare, model, folder, backend, _has_room_for(model))
                else:
                    job = partial(_probe, Path(scratch), backend)
                trial, load = call_in_child(partial(_with_load, job), passed.append, log, limited)
                is_timed = bool(trial.cpu_ms) if model else backend == CPU
                return replace(trial, disturbed=is_timed and cpu_load.disturbs(load))
        except Cancelled:
            cancel.check()
            return Trial(
                str(BackendError(backend, f"its trial took over {limit_s} s")), disturbed=cpu_load.is_busy()
            )
        except ChildFailure as failure:
            if model and passed:
                return replace(passed[0], failed_on_cpu=True)
            return Trial(str(BackendError(backend, f"its trial {failure}")))
        except OSError as error:
            return Trial(str(BackendError(backend, f"its trial cannot start ({error})")))
        except VoicedeskError as error:
            return Trial(str(error))
        finally:
            timer.cancel()


def _has_room_for(model: Model) -> bool:
    return bool(psutil.virtual_memory().available > _MEMORY_MARGIN * model.memory_bytes)


def _with_load(job: Callable[[Report], Trial], report: Report) -> tuple[Trial, float]:
    """The job's result, and other programs' load while it ran."""
    load = cpu_load.LoadMeter()
    return job(report), load.peak()


def _probe(scratch: Path, backend: Backend, report: Report) -> Trial:
    trial = _compare(None, scratch, backend, backend != CPU, report)
    gpu = None if backend.memory == CPU.memory else find_gpu()
    return replace(trial, bytes_per_s=probe.WORK_BYTES * 1000 / trial.ms, gpu=gpu)


def _compare(model: Model | None, folder: Path, backend: Backend, with_cpu: bool, report: Report) -> Trial:
    def measure(where: Backend) -> tuple[Array, Trial]:
        if model:
            run = importlib.import_module(model.engine).trial_workload(folder, model.options, where)
        else:
            run = probe.trial_workload(folder / where.id, where)
        output, ms = run(), round(1000 * min(timeit.repeat(run, number=1, repeat=3)), 1)
        return output, Trial(ms=ms, nodes_on_cpu=nodes_left_to_cpu())

    output, trial = measure(backend)
    if not with_cpu:
        return trial
    report(trial)
    expected, on_cpu = measure(CPU)
    if not np.linalg.norm(output - expected) <= _MOST_DIFFERENCE * np.linalg.norm(expected):
        raise BackendError(backend, "its results differ from the CPU's")
    return replace(trial, cpu_ms=on_cpu.ms)
