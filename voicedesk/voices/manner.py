"""What the loaded models can do of what the settings ask: in whose voice to speak, and how to hear."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.one_off import warm_voice
from voicedesk.engines.protocols import Delivery
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, Model, Role
from voicedesk.runtime.backends import BackendError
from voicedesk.settings import Settings
from voicedesk.voices.names import delivery_or_default


@dataclass(frozen=True)
class Manner:
    voice: str = ""
    """Empty for the model's default."""
    delivery: Delivery = field(default_factory=Delivery)
    hears_directly: bool = False


def manner_for(settings: Settings, models: Mapping[Role, Model], on_notice: Callable[[str], None]) -> Manner:
    delivery = delivery_or_default(settings.voice, models["tts"], on_notice)
    voice = settings.voice if delivery != Delivery() else ""
    return Manner(voice, delivery, settings.hear_directly and will_hear(models["llm"], on_notice))


def rehearsed(manner: Manner, narrator: Narrator, on_notice: Callable[[str], None]) -> Manner:
    """The model studies a recording now, and not in the first turn. If it cannot, it still speaks."""
    try:
        if manner.voice:
            warm_voice(Narrator(narrator.voice, narrator.worker, manner.delivery))
    except BackendError:
        raise
    except VoicedeskError as error:
        on_notice(f"The default voice is used in place of “{manner.voice}”. {error}")
        return Manner(hears_directly=manner.hears_directly)
    return manner


def will_hear(model: Model, on_notice: Callable[[str], None]) -> bool:
    if not model.hears:
        on_notice(f"{cannot_hear(model)} The transcript is used instead.")
    return model.hears


def cannot_hear(model: Model) -> str:
    able = " or ".join(each.id for each in MODELS.values() if each.hears)
    return f"{model.name} reads only text, so it cannot hear directly. That needs {able} as the chat model."
