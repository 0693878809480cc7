"""Which voice a command speaks in."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace

from voicedesk.cli.choosing import given_choice
from voicedesk.cli.console import warn
from voicedesk.engines.protocols import Delivery
from voicedesk.models.catalogue import Model
from voicedesk.models.profiles import candidates, chosen
from voicedesk.models.store import ModelStore
from voicedesk.settings import Settings
from voicedesk.voices.names import delivery_of, delivery_or_default, find_voice


def likely_models(options: Namespace, settings: Settings) -> list[Model]:
    """The voice models that the command may come to use, the likeliest first."""
    return candidates(chosen(given_choice(options), settings), "tts", ModelStore())


def check_voices(names: Sequence[str], options: Namespace, settings: Settings) -> None:
    """Refuses a voice from the command line before any download. A model's id there stands for --tts."""
    for voice in map(find_voice, filter(None, names)):
        if voice.kind == "model" and not options.tts:
            options.tts = voice.name
        models = likely_models(options, settings)
        delivery_of(voice.name, next((model for model in models if model in voice.models), models[0]))


def credit(models: Iterable[Model]) -> None:
    """Shows the words that licences require to be shown."""
    for attribution in dict.fromkeys(model.attribution for model in models if model.attribution):
        warn(attribution)


def chosen_delivery(named: str, model: Model, settings: Settings) -> Delivery:
    delivery = delivery_of(named, model) if named else delivery_or_default(settings.voice, model, warn)
    return replace(delivery, rate=settings.speaking_rate)
