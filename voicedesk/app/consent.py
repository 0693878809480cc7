"""Asking for consent in the window."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from queue import SimpleQueue

from voicedesk.app.model_events import ConsentNeeded
from voicedesk.cancel import CancelToken
from voicedesk.events import Event
from voicedesk.install.consent import Consent
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore


class WindowConsent(Consent):
    """Asks by a `ConsentNeeded` event, whose dialog shows a model's size and terms, and waits for the answer.

    `requested` are the models whose download the user has asked for. That also covers any without terms of
    their own that take their place. `accepted` collects the answers, so that resuming asks nothing again.
    """

    download_advice = "Settings can fetch it, under Models."

    def __init__(
        self,
        requested: Collection[Model],
        accepted: set[Model],
        emit: Callable[[Event], None],
        cancel: CancelToken,
    ) -> None:
        super().__init__(download=bool(requested))
        self._requested, self._accepted, self._emit, self._cancel = requested, accepted, emit, cancel

    @property
    def can_ask(self) -> bool:
        return True

    def agrees_to_download(self, models: Sequence[Model], store: ModelStore) -> bool:
        def is_covered(model: Model) -> bool:
            is_wanted = self.download or not bytes_to_download(model, store)
            return model in self._requested or (is_wanted and not model.terms)

        return all(is_covered(model) or self._confirm(model) for model in models)

    def ask_terms(self, model: Model) -> bool:
        return self._confirm(model)

    def _confirm(self, model: Model) -> bool:
        if model not in self._accepted:
            answers: SimpleQueue[bool] = SimpleQueue()
            with self._cancel.calling(partial(answers.put, False)):
                self._emit(ConsentNeeded(model, answers.put))
                if answers.get():
                    self._accepted.add(model)
            self._cancel.check()
        return model in self._accepted

    def download_refusal(self, models: Sequence[Model], store: ModelStore) -> str:
        return f"You declined {' and '.join(model.name for model in models)}."


class DownloadNeeded(Exception):
    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)


class NoDownloads(Consent):
    """Raises `DownloadNeeded` in place of any question, since downloads belong in the queue of tasks."""

    def require_download(self, models: Sequence[Model], store: ModelStore) -> None:
        if models:
            raise DownloadNeeded(models)
