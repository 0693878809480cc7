"""`say`: text to speech."""

from argparse import Namespace

from voicedesk.cli.commands.scripts import Part, find_parts, speak_script, words_of
from voicedesk.cli.console import read_text, show, show_json, warn
from voicedesk.cli.loading import likely_voice_model, load_pipeline, read_settings, resolve_voices
from voicedesk.config.settings import Settings
from voicedesk.errors import VoicedeskError
from voicedesk.text.languages import identify
from voicedesk.text.normalisation import normalise
from voicedesk.text.normalisation.vocabulary import ENGLISH


def run(options: Namespace) -> int:
    text, settings = read_text(options.text), read_settings()
    resolve_voices(options.voices, options, settings)
    parts = find_parts(text, likely_voice_model(options, settings), options, settings)  # before any download
    if options.dry_run:
        spoken = words_of(parts) or normalise(text, _language(text, options, settings))
    else:
        spoken, parts = _speak(text, options, settings)
    if options.json:
        show_json({"spoken": spoken} | ({"script": [*map(vars, parts)]} if parts else {}))
    elif options.dry_run:
        show("\n".join(map(_describe, parts)) or spoken)
    if not (spoken or normalise(text)):
        warn("There is nothing to say in that text.")
    return 0


def _speak(text: str, options: Namespace, settings: Settings) -> tuple[str, list[Part]]:
    """Returns the words that were spoken, and the parts if the text was a script."""
    # A dry run needs none of this, and starts sooner without it.
    from voicedesk.audio.device.discovery import AudioDeviceError
    from voicedesk.cli.sound import file_output, speaker_output

    voice = options.voices[0] if len(options.voices) == 1 else ""
    try:
        with (
            speaker_output(settings) if options.out is None else file_output(options.out) as speaker,
            load_pipeline(options, settings, ["tts"], voice) as pipeline,
        ):
            if parts := find_parts(text, pipeline.models["tts"].model, options, settings):
                speak_script(parts, pipeline, speaker)
                return words_of(parts), parts
            return pipeline.play(text, speaker, language=_language(text, options, settings)), []
    except AudioDeviceError as error:
        raise VoicedeskError(f"The text cannot be played; --out FILE would save it. {error}") from error


def _language(text: str, options: Namespace, settings: Settings) -> str:
    """Returns the text's language. One that does not show it, such as a number, is in the voice's own."""
    if named := options.language or identify(text):
        return named
    spoken = likely_voice_model(options, settings).languages
    return spoken[0] if len(spoken) == 1 else ENGLISH


def _describe(part: Part) -> str:
    voice = f" ({part.voice})" if part.voice not in ("", part.speaker) else ""
    return f"{part.speaker}{voice}: {part.text}"
