"""`models`: list, install and remove."""

from argparse import Namespace

from voicedesk.cancel import CancelToken
from voicedesk.cli.choosing import ProgressBars, announce, given_choice, read_settings, supply
from voicedesk.cli.console import show_json, show_table, warn
from voicedesk.models.catalogue import MODELS, ROLES, Model, find_model
from voicedesk.models.install import install
from voicedesk.models.profiles import Choice, chosen, preferences
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore


def run(options: Namespace) -> int:
    store = ModelStore()
    if options.action == "list":
        models = list(MODELS.values())
    else:
        models = [find_model(id) for id in options.ids]
        models = _install(models, store, options) if options.action == "install" else _remove(models, store)
    if options.json:
        show_json([_describe(model, store) for model in models])
    elif options.action == "list":
        _show_table(models, store)
    return 0


def _install(models: list[Model], store: ModelStore, options: Namespace) -> list[Model]:
    settings = read_settings()
    if not models:
        choice = chosen(given_choice(options), settings)
        roles = [role for role in ROLES if getattr(options, role) and not options.profile] or ROLES
        # `./run` comes this way at every start, so what was declined or refused waits to be named.
        for model in (each for role in roles for each in preferences(choice)[role][:-1]):
            if reason := store.passed_over(model):
                warn(f"{model.name} was passed over. {reason}")
        return list(dict.fromkeys(supply(choice, roles, options, settings).values()))
    for model in models:
        if model.role in ROLES:  # it is checked where it would run, which depends on the profile's others
            choice = chosen(Choice(options.profile, **{model.role: model.id}), settings)
            supply(choice, [model.role], options, settings)
        elif not store.is_installed(model):
            announce(model, store)
            with ProgressBars() as bars:
                install(model, store, bars.show, bars.tell, CancelToken())
        warn(f"{model.name} is installed.")
    return models


def _remove(models: list[Model], store: ModelStore) -> list[Model]:
    for model in models:
        size = store.size_on_disk(model)
        store.remove(model)
        warn(f"Removed {model.name}, {format_size(size)}." if size else f"{model.name} was not installed.")
    return models


def _describe(model: Model, store: ModelStore) -> dict[str, object]:
    return {
        "id": model.id,
        "role": model.role,
        "installed": store.is_installed(model),
        "licence": model.licence,
        "bytes": model.download_bytes,
        "tested": model.tested,
    }


def _show_table(models: list[Model], store: ModelStore) -> None:
    rows = [("MODEL", "ROLE", "INSTALLED", "DOWNLOAD", "TESTED", "LICENCE")]
    for model in models:
        installed = "yes" if store.is_installed(model) else "no"
        rows.append(
            (model.id, model.role, installed, format_size(model.download_bytes), model.tested, model.licence)
        )
    show_table(rows)
