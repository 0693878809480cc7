"""Whether the chosen models are there, whole, and suit this machine."""

import asyncio
from collections.abc import Iterator, Mapping

from voicedesk.config.addresses import parse_address
from voicedesk.doctor.checks import Check
from voicedesk.errors import VoicedeskError
from voicedesk.install.profiles import Choice, recall_plan
from voicedesk.models.catalogue import ENCODER, ROLE_NAMES, Model, Role
from voicedesk.models.store import ModelStore


def check_models(choice: Choice, backends: Mapping[Role, str]) -> Iterator[Check]:
    store = ModelStore()
    if store.unreachable:
        yield Check.failed("models", "folder", store.unreachable)
        return
    plan = recall_plan(choice, store, backends)
    for role, model in plan.models.items():
        yield _check_server(role, model) if model.is_remote else _check_model(role, model, store)
    for helper in dict.fromkeys(helper for model in plan.models.values() for helper in model.helpers):
        if not store.is_installed(helper):
            loss = (
                "only exact wordings are understood"
                if helper == ENCODER
                else "speech is told from noise less well"
            )
            detail = f"{helper.name} is not installed, so {loss}."
            yield Check("models", helper.id, "warning", detail, _install(helper))
    for step in (each for each in plan.steps if not each.is_routine):
        fix = f"To insist on it, start voicedesk with --{step.role} {step.passed.id}."
        yield Check("models", step.passed.id, "warning", str(step), fix)
    if plan.device_map.excess_bytes:
        fix = "Choose a smaller profile in Settings."
        yield Check("models", "memory", "problem", plan.device_map.explain_excess(), fix)


def _check_model(role: Role, model: Model, store: ModelStore) -> Check:
    if store.is_installed(model):
        return Check("models", ROLE_NAMES[role], "ok", f"{model.name} is installed.")
    detail = store.fault(model) or f"{model.name} is not installed."
    return Check("models", ROLE_NAMES[role], "problem", detail, _install(model))


def _check_server(role: Role, model: Model) -> Check:
    from voicedesk.engines.remote.server import Server  # slow to import, and seldom needed

    try:
        asyncio.run(Server(parse_address(model.id), role).check())
    except VoicedeskError as error:
        return Check.failed("models", ROLE_NAMES[role], error)
    return Check("models", ROLE_NAMES[role], "ok", f"{model.name} answers.")


def _install(model: Model) -> str:
    return f"Download it in Settings, under Models, or run `voicedesk models install {model.id}`."
