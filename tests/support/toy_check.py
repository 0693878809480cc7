"""The check of the toy engine. TOY_FAULT, which the child process inherits, says how it goes."""

import os
from functools import partial

from voicedesk.hardware import validation_job
from voicedesk.hardware.results import CheckResult


def check_model(model, folder, store, backend, on_progress):
    assert (folder / "graph" / "weights").exists()
    with (store.root / "checks").open("a") as log:
        print(f"{model.id} on {backend.id}", file=log)
    on_progress(0.5)
    fault = os.environ.get("TOY_FAULT")

    def finding(role):
        if fault in (f"{model.id} answers wrongly{how}" for how in ("", f" on {backend.id}", f" as {role}")):
            return CheckResult(problem=f"{model.name} failed its check.")
        return CheckResult(speed=0.5 if fault == f"{model.id} is slow" else 10)

    return {role: finding(role) for role in model.roles}


def use_check(monkeypatch, check=check_model):
    """Makes child processes call `check`, a module's own function, in place of `checks.check_model`."""
    monkeypatch.setattr(validation_job, "execute", partial(_execute_with, check))


def _execute_with(check, *arguments):
    from voicedesk.hardware import checks

    checks.check_model = check
    return validation_job.execute(*arguments)
