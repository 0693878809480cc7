"""--hear-directly, and the setting that stands for it."""

from argparse import Namespace

from voicedesk.cli.choosing import given_choice
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.errors import UsageError
from voicedesk.install.profiles import candidates, chosen
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.voices.options import cannot_hear, will_hear


def check_hearing(options: Namespace, settings: Settings) -> None:
    """Refuses the option before any download, if no chat model that may be used can hear."""
    models = candidates(chosen(given_choice(options), settings), "llm", ModelStore())
    if options.hear_directly and not any(model.hears for model in models):
        raise UsageError(cannot_hear(models[0]))


def hears_directly(model: Model, options: Namespace, settings: Settings) -> bool:
    if options.hear_directly is None:
        return settings.hear_directly and will_hear(model, warn)
    if options.hear_directly and not model.hears:  # the profile has stepped down
        raise UsageError(cannot_hear(model))
    return bool(options.hear_directly)
