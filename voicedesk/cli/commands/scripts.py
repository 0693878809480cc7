"""`say` with several speakers."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.engines.protocols import Line
from voicedesk.errors import UsageError
from voicedesk.models.catalogue import Model
from voicedesk.text.normalisation import normalise
from voicedesk.voices.names import find_voice, options_for, voice_models
from voicedesk.voices.saved import SavedVoices, folded
from voicedesk.voices.script import cast_script, read_script

if TYPE_CHECKING:
    from voicedesk.conversation.ports import AudioOutput
    from voicedesk.pipeline.pipeline import Pipeline


@dataclass(frozen=True)
class Part:
    """One line of a script."""

    speaker: str
    voice: str
    """Empty where the model invents one."""
    text: str


def find_parts(text: str, model: Model, options: Namespace, settings: Settings) -> list[Part]:
    """Returns a script's lines with their voices, or nothing if the text is to be read in one voice."""
    insist = bool(options.script) or len(options.voices) > 1
    if options.script is False:
        if insist:
            raise UsageError(
                "Ordinary text is read in one voice. Give --voice once, or leave out --no-script."
            )
        return []
    if model.most_speakers == 1:
        if insist:
            raise UsageError(one_voice_only(model))
        return []
    voices = [*model.speakers, *(voice.name for voice in SavedVoices().all() if model.clones)]
    script = [each for each in read_script(text, voices, insist=insist) if normalise(each.text)]
    if not script:
        return []
    given = [find_voice(name).name for name in options.voices]
    usual = next((voice for voice in voices if folded(voice) == folded(settings.voice)), "")
    cast = cast_script(script, model, voices, given, usual)
    return [Part(each.speaker, cast[each.speaker], normalise(each.text)) for each in script]


def one_voice_only(model: Model) -> str:
    able = " or ".join(each.id for each in voice_models() if each.most_speakers > 1)
    return f"{model.name} speaks in one voice at a time. A script needs --tts {able or 'with another model'}."


def speak_script(parts: Sequence[Part], pipeline: "Pipeline", speaker: "AudioOutput") -> None:
    voices = {part.speaker: part.voice for part in parts}
    roll = ", ".join(f"{who} as {voice or 'a voice of the model’s'}" for who, voice in voices.items())
    warn(f"This is read as a script, unless you give --no-script: {roll}.")
    cast = [options_for(voice, pipeline.models["tts"].model) for voice in voices.values()]
    pipeline.play_script([Line(list(voices).index(part.speaker), part.text) for part in parts], cast, speaker)


def words_of(parts: Sequence[Part]) -> str:
    return " ".join(part.text for part in parts)
