"""Loading the models that a command needs."""

from argparse import Namespace
from collections.abc import Sequence

from voicedesk.cancel import CancelToken
from voicedesk.cli.choosing import given_choice, obtain
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.engines.common.transcription import configure_recognizer
from voicedesk.hardware.devices import Hardware
from voicedesk.install.profiles import chosen_backends
from voicedesk.models.catalogue import Role
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pool import LoadedModel, ModelPool
from voicedesk.runtime.backends import AUTO


def load_engines(options: Namespace, settings: Settings, roles: Sequence[Role]) -> dict[Role, LoadedModel]:
    store, backends = ModelStore(), chosen_backends(options.backend, settings)
    given_choice(options)  # wrong usage comes before any other failure
    for name in {backends[role] for role in roles} - {AUTO}:  # before any download
        Hardware(store, warn, CancelToken()).require(name, afresh=bool(options.backend))
    pool = ModelPool(store, warn, forgiving=False)
    models = list(obtain(options, settings, roles).values())
    pool.switch(pool.place(models, backends, CancelToken()), backends)
    for loaded in pool.loaded.values():
        configure_recognizer(loaded.engine, settings)
    return {role: pool.loaded[role] for role in roles}
