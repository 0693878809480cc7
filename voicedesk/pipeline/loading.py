"""Taking a choice of models the whole way, in one blocking call: plan, ask, install, check, place, load."""

from collections.abc import Callable, Sequence

from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.measurements import Measurements
from voicedesk.install.consent import Consent
from voicedesk.install.context import InstallContext
from voicedesk.install.installer import Installer
from voicedesk.install.profiles import Choice, chosen, chosen_backends
from voicedesk.models.catalogue import Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pool import ModelPool
from voicedesk.runtime.backends import AUTO
from voicedesk.skills.encoder import WITHOUT_ENCODER, lacks_encoder


def load_models(
    choice: Choice,
    roles: Sequence[Role],
    backend: str,
    settings: Settings,
    consent: Consent,
    on_notice: Callable[[str], None],
    on_progress: Callable[[Progress], None],
) -> ModelPool:
    """Returns a pool with a model for each role. The settings fill in what the arguments leave open."""
    store, backends, cancel = ModelStore(), chosen_backends(backend, settings), CancelToken()
    for name in {backends[role] for role in roles} - {AUTO}:  # before any download
        Hardware(store, on_notice, cancel).require(name, afresh=bool(backend))
    context = InstallContext(store, backends, consent, cancel, on_progress, on_notice)
    models = Installer(chosen(choice, settings), context).install(roles)
    if lacks_encoder(models, store) and Measurements(store).first_time(WITHOUT_ENCODER):
        on_notice(WITHOUT_ENCODER)
    pool = ModelPool(store, on_notice, forgiving=False)
    try:
        pool.switch(pool.place(list(models.values()), backends, cancel), backends)
    except BaseException:
        pool.close()
        raise
    return pool
