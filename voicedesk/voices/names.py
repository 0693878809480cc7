"""From a voice's name to the models that can speak in it, and to what they must be given."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, Model
from voicedesk.models.store import ModelStore
from voicedesk.voices.saved import SavedVoices, folded

PREVIEW_TEXT = "This is how I sound when I answer your questions."


@dataclass(frozen=True)
class NamedVoice:
    name: str
    kind: Literal["model", "speaker", "saved"]
    """Whose voice it is. A model's own voice goes by the model's id."""
    models: tuple[Model, ...]


def voice_models() -> list[Model]:
    return [model for model in MODELS.values() if "tts" in model.roles]


def preview_text(model: Model, voice: str) -> str:
    """Returns the sentence for a preview, which is in the voice's own language."""
    by_speaker = model.options.get("speaker_sentences", {})
    return str(by_speaker.get(folded(voice)) or model.options.get("sentence", PREVIEW_TEXT))


def cloning_models() -> tuple[Model, ...]:
    return tuple(model for model in voice_models() if model.clones)


def best_model(able: Sequence[Model], chosen: Model | None) -> Model:
    """Picks from `able` the chosen model, or else an installed one, or else the smallest download."""
    return min(able, key=lambda m: (m != chosen, not ModelStore().is_installed(m), m.download_bytes))


def built_in_voices() -> list[NamedVoice]:
    models = voice_models()
    speakers = dict.fromkeys(speaker for model in models for speaker in model.speakers)
    return [
        *(NamedVoice(model.id, "model", (model,)) for model in models),
        *(NamedVoice(name, "speaker", tuple(m for m in models if name in m.speakers)) for name in speakers),
    ]


def find_voice(name: str) -> NamedVoice:
    if name in (saved := SavedVoices()):
        return NamedVoice(saved.get(name).name, "saved", cloning_models())
    built_in = {folded(voice.name): voice for voice in built_in_voices()}
    if found := built_in.get(folded(name)):
        return found
    known = {
        folded(voice.name): voice.name for voices in (built_in.values(), saved.all()) for voice in voices
    }
    close = difflib.get_close_matches(folded(name), known, n=1, cutoff=0.75)
    advice = f"Did you mean “{known[close[0]]}”?" if close else "See `voicedesk voices list`."
    raise VoicedeskError(f"There is no voice called “{name}”. {advice}")


def options_for(name: str, model: Model) -> VoiceOptions:
    """Returns the options for a named voice, or the default for "". Raises if the model lacks it."""
    if not name:
        return VoiceOptions()
    voice = find_voice(name)
    if model not in voice.models:
        able = " or ".join(each.id for each in voice.models) or "a model that copies voices"
        raise VoicedeskError(f"{model.name} cannot speak as “{voice.name}”. That voice needs {able}.")
    if voice.kind == "saved":
        return VoiceOptions(sample=SavedVoices().sample(name))
    return VoiceOptions(speaker=voice.name if voice.kind == "speaker" else "")


def options_or_default(name: str, model: Model, on_notice: Callable[[str], None]) -> VoiceOptions:
    """Returns the options for a voice from the settings, or else the default with a notice."""
    try:
        return options_for(name, model)
    except VoicedeskError as error:
        on_notice(f"{error} The default voice is used instead.")
        return VoiceOptions()
