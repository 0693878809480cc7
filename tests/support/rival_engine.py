"""An engine whose trial goes as the backend's name says."""

import os
import signal
import time

import numpy as np

from voicedesk.runtime.backends import BackendError


def trial_workload(folder, options, backend):
    with (folder / "trials").open("a") as log:
        print(backend.id, file=log)
    if backend.id == os.environ.get("RIVAL_CRASHES_ON", "crashing"):
        os.kill(os.getpid(), signal.SIGABRT)

    def run():
        time.sleep({"cpu": 0.1, "slow": 0.2}.get(backend.id, 0))
        return np.ones(8) * {"wrong": -1, "invalid": np.nan}.get(backend.id, 1)

    return run


def load(folder, options, backend):
    if backend.id == "full":
        raise BackendError(backend, "out of memory")
    return backend.id
