"""From a command's options and the settings to installed models, or to a loaded `Pipeline`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from voicedesk.cancel import CancelToken
from voicedesk.cli.consent import TerminalConsent
from voicedesk.cli.console import warn
from voicedesk.cli.progress_bars import ProgressBars
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.install.context import InstallContext
from voicedesk.install.offers import better_offer, may_offer_better
from voicedesk.install.profiles import (
    Choice,
    chosen,
    chosen_backends,
    preferences,
    recall_plan,
    usable_settings,
)
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.options import likely_models, require_audio_input, with_voices

if TYPE_CHECKING:
    from voicedesk.pipeline.pipeline import Pipeline


def read_settings() -> Settings:
    """Returns the saved settings, and warns of any that cannot be used."""
    settings, problems = usable_settings(SettingsStore())
    for problem in problems:
        warn(problem)
    return settings


def given_choice(options: Namespace) -> Choice:
    """Returns the models that the options name. Raises for an unknown name or an impossible pair."""
    choice = Choice(options.profile, options.asr, options.llm, options.tts)
    preferences(choice)
    return choice


def resolve_voices(names: Sequence[str], options: Namespace, settings: Settings) -> None:
    """Refuses an unusable voice before any download. A model's id among the names sets `options.tts`."""
    options.tts = with_voices(given_choice(options), settings, names).tts


def resolve_conversation_options(options: Namespace, settings: Settings) -> None:
    """Refuses an impossible --hear-directly or --voice before any other work. It may set `options.tts`."""
    if options.hear_directly:
        require_audio_input(given_choice(options), settings)
    resolve_voices([options.voice], options, settings)


def likely_voice_model(options: Namespace, settings: Settings) -> Model:
    """Returns the voice model that the command will use, unless its install fails."""
    return likely_models(given_choice(options), settings, "tts")[0]


def load_pipeline(
    options: Namespace, settings: Settings, roles: Sequence[Role], voice: str = ""
) -> "Pipeline":
    """Loads the models for `roles`, after installing any that are missing with the user's consent."""
    from voicedesk.pipeline.pipeline import Pipeline  # listing models or voices starts sooner without it

    with ProgressBars() as bars:
        consent = TerminalConsent(options, bars, roles)
        if "llm" in roles and consent.can_ask:
            _mention_better_models(options, settings)
        return Pipeline.load(
            options.profile,
            asr=options.asr,
            llm=options.llm,
            tts=options.tts,
            backend=options.backend,
            voice=voice,
            hear_directly=options.hear_directly,
            roles=roles,
            on_notice=bars.warn,
            on_progress=bars.show,
            settings=settings,
            consent=consent,
        )


def _mention_better_models(options: Namespace, settings: Settings) -> None:
    """Tells an install that keeps its models about better ones. It looks once, and downloads nothing."""
    from voicedesk.hardware.devices import Hardware

    store, backends = ModelStore(), chosen_backends(options.backend, settings)
    if not may_offer_better(choice := chosen(given_choice(options), settings), settings):
        return
    in_use, hardware = recall_plan(choice, store, backends).models, Hardware(store, warn, CancelToken())
    if not (store.is_installed(in_use["llm"]) and hardware.measurements.first_time("Sought better models.")):
        return
    if offer := better_offer(choice, in_use, store, hardware.probe(backends, with_speed=True)):
        warn(
            f"This computer can run better models: {' and '.join(model.name for model in offer.models)}, "
            f"with a wait of about {offer.wait_s:.1f} s and {format_size(offer.download_bytes)} to download. "
            f"Add --profile {offer.profile.id}, or choose {offer.profile.name} in the window's Settings."
        )


@contextmanager
def install_context(
    options: Namespace, settings: Settings, roles: Sequence[Role]
) -> Iterator[InstallContext]:
    """Gives the context for installing models for `roles`, with progress bars and questions."""
    with ProgressBars() as bars:
        consent, backends = TerminalConsent(options, bars, roles), chosen_backends(options.backend, settings)
        yield InstallContext(ModelStore(), backends, consent, CancelToken(), bars.show, bars.warn)
