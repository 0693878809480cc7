"""Which voice a command speaks in."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace

from voicedesk.cli.choosing import given_choice
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.install.profiles import candidates, chosen
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.voices.names import find_voice, options_for, options_or_default


def likely_models(options: Namespace, settings: Settings) -> list[Model]:
    """The voice models that the command may come to use, the likeliest first."""
    return candidates(chosen(given_choice(options), settings), "tts", ModelStore())


def check_voices(names: Sequence[str], options: Namespace, settings: Settings) -> None:
    """Refuses a voice from the command line before any download. A model's id there stands for --tts."""
    for voice in map(find_voice, filter(None, names)):
        if voice.kind == "model" and not options.tts:
            options.tts = voice.name
        models = likely_models(options, settings)
        options_for(voice.name, next((model for model in models if model in voice.models), models[0]))


def credit(models: Iterable[Model]) -> None:
    """Shows the words that licences require to be shown."""
    for attribution in dict.fromkeys(model.attribution for model in models if model.attribution):
        warn(attribution)


def chosen_voice_options(named: str, model: Model, settings: Settings) -> VoiceOptions:
    voice_options = options_for(named, model) if named else options_or_default(settings.voice, model, warn)
    return replace(voice_options, rate=settings.speaking_rate)
