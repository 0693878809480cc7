"""Changing models from any page. Nothing is downloaded without asking."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.conversation.events import Phase
from voicedesk.gui.models.download_question import DownloadQuestion
from voicedesk.install.profiles import missing
from voicedesk.models.catalogue import ROLES


def choose_models(
    parent: QWidget,
    assistant: Assistant,
    changes: dict[str, str],
    agreed: Callable[[dict[str, str]], None],
    declined: Callable[[], None] = lambda: None,
) -> None:
    """Raises `VoicedeskError` if the models cannot go together, or one does not exist."""
    absent = partial(missing, roles=ROLES, store=assistant.store, backends=assistant.backends)
    # While others stand in for them, the models chosen before are in the queue, and are not asked about.
    queued = [] if assistant.phase in (Phase.LOADING, Phase.ERROR) else absent(assistant.choice)
    if needed := [model for model in absent(replace(assistant.choice, **changes)) if model not in queued]:
        question = DownloadQuestion(parent, needed)
        question.accepted.connect(lambda: agreed(changes))
        question.rejected.connect(declined)
        question.open()
    else:
        agreed(changes)
