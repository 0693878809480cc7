"""Trials: whether a backend can run a model, and how fast. Each is run once, and its result recorded."""

import threading
from contextlib import suppress
from pathlib import Path

import psutil

from voicedesk import paths
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import Trial
from voicedesk.hardware.subprocess_job import ChildFailure
from voicedesk.hardware.validation_job import JobSteps, ValidationJob
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import Backend, BackendError
from voicedesk.runtime.cuda.driver import find_card
from voicedesk.runtime.executor import executor_of
from voicedesk.runtime.ort import providers

_TIMEOUT_S = 180
_MORE_S_PER_GB = 60  # it is loaded twice, perhaps from a slow disk
_MEMORY_MARGIN = 1.2  # if the CPU's copy ran out of memory, the other backend would get the blame


class Trials:
    """Runs and records trials. One without a model is the probe, which tests the backend alone."""

    def __init__(self, store: ModelStore) -> None:
        self._store, self.measurements = store, Measurements(store)
        self._devices_checked = False

    def check_devices(self) -> None:
        """Drops the results of changed devices. It loads every plug-in, so using the CPU skips it."""
        if not self._devices_checked:
            devices = providers.inventory()
            with suppress(BackendError):
                devices.append(find_card())
            self.measurements.expect_devices(devices)
            self._devices_checked = True

    def known(self, model: Model | None, backend: Backend) -> Trial | None:
        if not backend.is_reference:
            self.check_devices()
        return self.measurements.trial(model, backend.id)

    def is_due(self, model: Model | None, backend: Backend) -> bool:
        """Whether the trial never ran, or lacked the memory for the CPU's side, which is now free."""
        if not (trial := self.known(model, backend)):
            return True
        is_complete = trial.problem or trial.cpu_ms or trial.failed_on_cpu
        return bool(model and not is_complete and _has_room_for(model))

    def result(
        self, model: Model | None, backend: Backend, cancel: CancelToken, folder: Path | None = None
    ) -> Trial:
        """Returns the trial, running it if it is due. `folder` is for a model not yet in the store."""
        try:
            executor_of(backend).describe_device(backend)
        except BackendError as error:
            return Trial(str(error))
        if not (trial := self.known(model, backend)) or self.is_due(model, backend):
            self.record(model, backend, trial := self._run(model, backend, cancel, folder))
        return trial

    def record(self, model: Model | None, backend: Backend, trial: Trial) -> None:
        if not backend.is_reference:
            self.check_devices()
        self.measurements.add_trial(model, backend.id, trial)

    def _run(self, model: Model | None, backend: Backend, cancel: CancelToken, folder: Path | None) -> Trial:
        steps = JobSteps.RUN | JobSteps.TIME
        if _has_room_for(model) if model else not backend.is_reference:
            steps |= JobSteps.COMPARE
        job = ValidationJob(model, self._store, backend, steps, folder)
        timeout_s = _TIMEOUT_S + (model.installed_bytes // 10**9 * _MORE_S_PER_GB if model else 0)
        limited = CancelToken(cancel)
        timer = threading.Timer(timeout_s, limited.cancel)
        timer.start()
        try:
            return job.run(paths.logs() / f"trial-{backend.id}.log", limited).trial
        except Cancelled:
            cancel.check()
            late = BackendError(backend, f"its trial took over {timeout_s} s")
            return Trial(str(late), disturbed=cpu_load.is_busy())
        except ChildFailure as failure:
            return Trial(str(BackendError(backend, f"its trial {failure}")))
        except OSError as error:
            return Trial(str(BackendError(backend, f"its trial cannot start ({error})")))
        except VoicedeskError as error:
            return Trial(str(error))
        finally:
            timer.cancel()


def _has_room_for(model: Model) -> bool:
    return bool(psutil.virtual_memory().available > _MEMORY_MARGIN * model.memory_bytes)
