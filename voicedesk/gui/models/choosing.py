"""Changing models from any page. Nothing is downloaded without asking."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.conversation.events import Phase
from voicedesk.gui.models.download_question import DownloadQuestion
from voicedesk.install.profiles import missing, with_stand_ins
from voicedesk.models.catalogue import ROLES


def choose_models(
    parent: QWidget,
    assistant: Assistant,
    changes: dict[str, Any],
    on_accept: Callable[[dict[str, Any]], None],
    on_decline: Callable[[], None] = lambda: None,
) -> None:
    """Calls `on_accept` with the changes, after asking the user if they need a download.

    Raises `VoicedeskError` if the models cannot go together, or one does not exist.
    """
    if "profile" in changes:  # whoever picks a profile wants the best of it
        changes = changes | {"keep_models": False}
    absent = partial(missing, roles=ROLES, store=assistant.store, backends=assistant.backends)
    # Models chosen earlier are already queued while interim ones run, so they are not asked about again.
    is_first, choice = assistant.phase in (Phase.LOADING, Phase.ERROR), replace(assistant.choice, **changes)
    queued = [] if is_first else absent(assistant.choice)
    if needed := [model for model in absent(choice) if model not in queued]:
        if is_first:
            needed = with_stand_ins(needed, choice, assistant.store, assistant.backends)
        question = DownloadQuestion(parent, needed)
        question.accepted.connect(lambda: on_accept(changes))
        question.rejected.connect(on_decline)
        question.open()
    else:
        on_accept(changes)
