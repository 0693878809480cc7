"""Finding the sentence encoder, which an install from before it may lack."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import ENCODER, Model, Role
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore

if TYPE_CHECKING:
    from voicedesk.engines.protocols import SentenceEncoder

WITHOUT_ENCODER = (
    f"Without {ENCODER.name}, skills understand only exact wordings, and more emergencies are missed. "
    f"`voicedesk models install {ENCODER.id}` adds it."
)


def lacks_encoder(models: Mapping[Role, Model], store: ModelStore) -> bool:
    """Whether a local chat model is without the encoder. Users of a remote one may want no downloads."""
    chat = models.get("llm")
    return bool(chat and not chat.is_remote and ENCODER in chat.helpers and not store.is_installed(ENCODER))


class InstalledEncoder:
    """Called, it loads the encoder if that is installed. A damaged one is reported once for each install."""

    def __init__(self, notify: Callable[[str], object]) -> None:
        self._notify = notify
        self._failed_build_ns: int | None = None

    def __call__(self) -> "SentenceEncoder | None":
        store = ModelStore()
        if not store.is_installed(ENCODER) or store.built_at_ns(ENCODER) == self._failed_build_ns:
            return None
        try:
            encoder: SentenceEncoder = load(ENCODER, store)
        except VoicedeskError as error:
            self._failed_build_ns = store.built_at_ns(ENCODER)
            self._notify(f"Only exact wordings are understood for now. {error}")
            return None
        return encoder
