"""`backends`: the hardware, and what runs where."""

from argparse import Namespace

from voicedesk.cancel import CancelToken
from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.loading import given_choice, read_settings
from voicedesk.desktop.executable import localise_commands
from voicedesk.hardware.devices import Hardware
from voicedesk.install.profiles import chosen, chosen_backends, plan_for
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pool import ModelPool


def run(options: Namespace) -> int:
    store, settings, cancel = ModelStore(), read_settings(), CancelToken()
    if options.retest:
        Hardware(store, warn, cancel).measurements.forget()
    choice = chosen(given_choice(options), settings)
    backends = chosen_backends(options.backend, settings)
    planned = plan_for(choice, store, Hardware(store, warn, cancel).probe(backends, with_speed=True))
    models = [model for model in planned.models.values() if store.is_installed(model)]
    pool = ModelPool(store, warn, forgiving=not options.backend)
    placements = pool.place(models, backends, cancel)
    statuses = Hardware(store, warn, cancel).survey()
    placed = {
        status.id: {
            model.id: place.reason for model, place in placements.items() if place.backend.id == status.id
        }
        for status in statuses
    }
    if options.json:
        for step in planned.steps:
            warn(str(step))
        fields = ("id", "available", "reason", "tested")
        show_json(
            [{key: getattr(each, key) for key in fields} | {"runs": [*placed[each.id]]} for each in statuses]
        )
        return 0
    for status in statuses:
        state = ("available" if status.available else "unavailable") + ("" if status.tested else ", untested")
        show(f"{status.id}: {state}\n  {status.reason}")
        for model_id, reason in placed[status.id].items():
            show(f"  runs {model_id} ({reason})")
        for model, backend in planned.device_map.backends.items():
            if backend == status.id and model not in models:
                moved = (
                    f" {planned.device_map.explain_move(model)}"
                    if planned.device_map.is_offloaded(model)
                    else ""
                )
                show(f"  would run {model.id}, which is not installed.{moved}")
        for finding in status.findings:
            show(f"  {localise_commands(finding)}")
    for step in planned.steps:
        show(localise_commands(str(step)))
    return 0
