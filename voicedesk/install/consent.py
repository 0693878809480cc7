"""The user's consent to downloads and to restrictive licences."""

from collections.abc import Sequence

from voicedesk.errors import VoicedeskError
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore


class ConsentError(VoicedeskError):
    pass


class Consent:
    """The rules for what needs the user's agreement, with what they have agreed to in advance.

    This class has nobody to ask, as in a program's call. The terminal and the window each have a subclass
    that overrides the asking.
    """

    download_advice = "Pass download=True to download it."
    terms_advice = "Pass accept_terms=True."

    def __init__(self, *, download: bool = False, terms: bool = False) -> None:
        self.download, self.terms = download, terms

    def require_download(self, models: Sequence[Model], store: ModelStore) -> None:
        """Raises `ConsentError` unless all of the models may be downloaded."""
        self.announce(models, store)
        self._require_someone_to_accept(models)
        needs_consent = any(model.restrictive or bytes_to_download(model, store) for model in models)
        if needs_consent and not self.agrees_to_download(models, store):
            raise ConsentError(self.download_refusal(models, store))

    def accepts_terms(self, model: Model) -> bool:
        """Whether the model's licence is unrestricted or accepted. Raises if nobody can be asked."""
        self._require_someone_to_accept([model])
        return not model.restrictive or self.terms or self.ask_terms(model)

    @property
    def adds_helpers(self) -> bool:
        """Whether a helper that an installed model lacks may be downloaded. Nobody is asked about one."""
        return self.download

    @property
    def can_ask(self) -> bool:
        return False

    def announce(self, models: Sequence[Model], store: ModelStore) -> None:
        """Shows the sizes and licences of models that are about to be downloaded or asked about."""

    def agrees_to_download(self, models: Sequence[Model], store: ModelStore) -> bool:
        return self.download

    def ask_terms(self, model: Model) -> bool:
        return False

    def download_refusal(self, models: Sequence[Model], store: ModelStore) -> str:
        """Returns the message for a download that was not agreed to, with the next step."""
        size = format_size(sum(bytes_to_download(model, store) for model in models))
        return f"{_names(models)} must be downloaded first, {size} in all. Pass download=True."

    def _require_someone_to_accept(self, models: Sequence[Model]) -> None:
        if not (self.terms or self.can_ask) and (strict := [each for each in models if each.restrictive]):
            raise ConsentError(f"The terms of {_names(strict)} must be accepted first. {self.terms_advice}")


def _names(models: Sequence[Model]) -> str:
    return " and ".join(model.name for model in models)
