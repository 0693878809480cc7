"""Changing models from any page. Nothing is downloaded without asking."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from voicedesk.assistant import Assistant
from voicedesk.gui.download_question import DownloadQuestion
from voicedesk.models.catalogue import ROLES
from voicedesk.models.profiles import missing


def choose_models(
    parent: QWidget,
    assistant: Assistant,
    changes: dict[str, str],
    agreed: Callable[[dict[str, str]], None],
    declined: Callable[[], None] = lambda: None,
) -> None:
    """Raises `VoicedeskError` if the models cannot go together, or one does not exist."""
    if needed := missing(replace(assistant.choice, **changes), ROLES, assistant.store, assistant.backends):
        question = DownloadQuestion(parent, needed)
        question.accepted.connect(lambda: agreed(changes))
        question.rejected.connect(declined)
        question.open()
    else:
        agreed(changes)
