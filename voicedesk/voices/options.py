"""What the loaded models can do of what the settings ask: in whose voice to speak, and how to hear."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from voicedesk.config.settings import Settings
from voicedesk.conversation.blocking import warm_voice
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, Model, Role
from voicedesk.runtime.backends import BackendError
from voicedesk.voices.names import options_or_default


@dataclass(frozen=True)
class ResolvedOptions:
    voice: str = ""
    """Empty for the model's default."""
    voice_options: VoiceOptions = field(default_factory=VoiceOptions)
    hears_directly: bool = False


def resolve_options(
    settings: Settings, models: Mapping[Role, Model], on_notice: Callable[[str], None]
) -> ResolvedOptions:
    voice_options = options_or_default(settings.voice, models["tts"], on_notice)
    voice = settings.voice if voice_options != VoiceOptions() else ""
    return ResolvedOptions(
        voice, voice_options, settings.hear_directly and will_hear(models["llm"], on_notice)
    )


def warm_chosen_voice(
    resolved: ResolvedOptions, synthesizer: Synthesizer, on_notice: Callable[[str], None]
) -> ResolvedOptions:
    """The model studies a recording now, and not in the first turn. If it cannot, it still speaks."""
    try:
        if resolved.voice:
            warm_voice(Synthesizer(synthesizer.voice, synthesizer.worker, resolved.voice_options))
    except BackendError:
        raise
    except VoicedeskError as error:
        on_notice(f"The default voice is used in place of “{resolved.voice}”. {error}")
        return ResolvedOptions(hears_directly=resolved.hears_directly)
    return resolved


def will_hear(model: Model, on_notice: Callable[[str], None]) -> bool:
    if not model.hears:
        on_notice(f"{cannot_hear(model)} The transcript is used instead.")
    return model.hears


def cannot_hear(model: Model) -> str:
    able = " or ".join(each.id for each in MODELS.values() if each.hears)
    return f"{model.name} reads only text, so it cannot hear directly. That needs {able} as the chat model."
