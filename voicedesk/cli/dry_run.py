"""--dry-run: which skill would answer each request, and with what."""

from argparse import Namespace
from collections.abc import Iterable

from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.loading import given_choice, install_context
from voicedesk.cli.terminal_chat import turn_as_json
from voicedesk.config.settings import Settings
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event, Notice
from voicedesk.install.installer import install_model
from voicedesk.models.catalogue import ENCODER, ROLES
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.chat_session import ChatSession, Response
from voicedesk.pipeline.options import planned_models
from voicedesk.skills.encoder import WITHOUT_ENCODER


def dry_run(requests: Iterable[str], options: Namespace, settings: Settings) -> int:
    """Reports on each request by itself, with no model but the sentence encoder. Returns the exit status."""
    _find_encoder(options, settings)
    session, status = ChatSession(settings, _warn_of), 0
    session.models = planned_models(given_choice(options), settings)
    models = {"models": {role: session.models[role].id for role in ROLES}, "backend": dict.fromkeys(ROLES)}
    for request in requests:
        try:
            response = session.dry_run(request)
        except VoicedeskError as error:
            status = 1
            warn(str(error))
            if options.json:
                show_json({"heard": request, "error": str(error)})
            continue
        if options.json:
            unanswered = {} if response else {"reply": None}
            show_json(
                turn_as_json(request, response or Response("")) | {"spoken": None} | unanswered | models
            )
        else:
            show(f"{response.skill}: {response.reply}" if response else "The chat model would answer.")
    return status


def _find_encoder(options: Namespace, settings: Settings) -> None:
    if options.download or options.yes:
        with install_context(options, settings, []) as context:
            install_model(ENCODER, given_choice(options), context)
    elif not ModelStore().is_installed(ENCODER):
        warn(WITHOUT_ENCODER)


def _warn_of(event: Event) -> None:
    if isinstance(event, Notice):
        warn(event.text)
