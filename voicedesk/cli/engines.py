"""Loading the models that a command needs."""

from argparse import Namespace
from collections.abc import Sequence

from voicedesk.cancel import CancelToken
from voicedesk.cli.choosing import given_choice, obtain
from voicedesk.cli.console import warn
from voicedesk.engines.transcription import personalise
from voicedesk.models.catalogue import Role
from voicedesk.models.fleet import Fleet, Loaded
from voicedesk.models.hardware import Hardware
from voicedesk.models.profiles import chosen_backends
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO
from voicedesk.settings import Settings


def load_engines(options: Namespace, settings: Settings, roles: Sequence[Role]) -> dict[Role, Loaded]:
    store, backends = ModelStore(), chosen_backends(options.backend, settings)
    given_choice(options)  # wrong usage comes before any other failure
    for name in {backends[role] for role in roles} - {AUTO}:  # before any download
        Hardware(store, warn, CancelToken()).require(name, afresh=bool(options.backend))
    fleet = Fleet(store, warn, forgiving=False)
    models = list(obtain(options, settings, roles).values())
    fleet.switch(fleet.place(models, backends, CancelToken()), backends)
    for loaded in fleet.loaded.values():
        personalise(loaded.engine, settings)
    return {role: fleet.loaded[role] for role in roles}
