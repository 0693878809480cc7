"""--hear-directly, and the setting that stands for it."""

from argparse import Namespace

from voicedesk.assistant import cannot_hear
from voicedesk.cli.choosing import given_choice
from voicedesk.cli.console import warn
from voicedesk.errors import UsageError
from voicedesk.models.catalogue import Model
from voicedesk.models.profiles import candidates, chosen
from voicedesk.models.store import ModelStore
from voicedesk.settings import Settings


def check_hearing(options: Namespace, settings: Settings) -> None:
    """Refuses the option before any download, if no chat model that may be used can hear."""
    models = candidates(chosen(given_choice(options), settings), "llm", ModelStore())
    if options.hear_directly and not any(model.hears for model in models):
        raise UsageError(cannot_hear(models[0]))


def hears_directly(model: Model, options: Namespace, settings: Settings) -> bool:
    wanted = settings.hear_directly if options.hear_directly is None else options.hear_directly
    if wanted and not model.hears:
        if options.hear_directly:
            raise UsageError(cannot_hear(model))
        warn(f"{cannot_hear(model)} The transcript is used instead.")
    return wanted and model.hears
