"""Which voice to speak in, and whether the chat model gets the audio, given the settings and the models."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from voicedesk.config.settings import Settings
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import UsageError
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import HEARING
from voicedesk.install.profiles import Choice, candidates, chosen, recall_plan
from voicedesk.models.catalogue import MODELS, Model, Role
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import KNOWN
from voicedesk.voices.names import find_voice, options_for, options_or_default


@dataclass(frozen=True)
class PipelineOptions:
    """The settings that depend on the models, as far as the loaded ones can follow them."""

    voice: str = ""
    """The name of a speaker or a saved voice. Empty for the model's default."""
    voice_options: VoiceOptions = field(default_factory=VoiceOptions)
    hears_directly: bool = False


def resolve_options(
    settings: Settings,
    models: Mapping[Role, Model],
    on_notice: Callable[[str], None],
    *,
    voice: str = "",
    hear_directly: bool | None = None,
) -> PipelineOptions:
    """Returns the options for these models.

    A setting that they cannot follow gives way to the default, with a notice. `voice` and `hear_directly`
    override the settings, and raise if they cannot be followed.
    """
    voice_options, hears = VoiceOptions(), settings.hear_directly if hear_directly is None else hear_directly
    if tts := models.get("tts"):
        voice_options = (
            options_for(voice, tts) if voice else options_or_default(settings.voice, tts, on_notice)
        )
    if hears and (llm := models.get("llm")) and (problem := _hearing_problem(llm)):
        if hear_directly:
            raise UsageError(problem)
        on_notice(f"{problem} The transcript is used instead.")
        hears = False
    name = (voice or settings.voice) if voice_options != VoiceOptions() else ""
    return PipelineOptions(name, voice_options, hears)


def likely_models(choice: Choice, settings: Settings, role: Role) -> list[Model]:
    """Returns the models that may come to fill a role, the likeliest first."""
    return candidates(chosen(choice, settings), role, ModelStore())


def planned_models(choice: Choice, settings: Settings) -> dict[Role, Model]:
    """Returns the model that is likeliest to fill each role."""
    return dict(recall_plan(chosen(choice, settings), ModelStore()).models)


def with_voices(choice: Choice, settings: Settings, names: Iterable[str]) -> Choice:
    """Returns the choice, with the voice model that one of these voices is named after, if it names none.

    Raises for a voice that the likely models cannot speak in, so that nothing is downloaded in vain.
    """
    for voice in map(find_voice, filter(None, names)):
        if voice.kind == "model" and not choice.tts:
            choice = replace(choice, tts=voice.name)
        models = likely_models(choice, settings, "tts")
        options_for(voice.name, next((model for model in models if model in voice.models), models[0]))
    return choice


def require_audio_input(choice: Choice, settings: Settings) -> None:
    """Raises unless one of the likely chat models takes audio, so that nothing is downloaded in vain."""
    models = likely_models(choice, settings, "llm")
    if not any(model.hears for model in models):
        raise UsageError(_cannot_hear(models[0]))


def _hearing_problem(model: Model) -> str:
    """Returns why the chat model must not be given speech, or nothing."""
    if not model.hears:
        return _cannot_hear(model)
    measurements = Measurements(ModelStore())
    findings = filter(None, (measurements.finding(model, "llm", backend.id) for backend in KNOWN))
    return next((each.failed_parts[HEARING] for each in findings if HEARING in each.failed_parts), "")


def _cannot_hear(model: Model) -> str:
    able = " or ".join(each.id for each in MODELS.values() if each.hears)
    return f"{model.name} reads only text, so it cannot hear directly. That needs {able} as the chat model."
