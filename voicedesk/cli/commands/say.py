"""`say`: text to speech."""

import time
from argparse import Namespace
from itertools import chain

from voicedesk.cli.choosing import read_settings
from voicedesk.cli.commands.scripts import Part, find_parts, speak_script, words_of
from voicedesk.cli.console import read_text, show, show_json, warn
from voicedesk.cli.speaking import check_voices, chosen_voice_options, credit, likely_models
from voicedesk.config.settings import Settings
from voicedesk.conversation.blocking import say_reply
from voicedesk.conversation.reply import fixed_text
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.text.languages import Expected, identify
from voicedesk.text.normalisation import normalise
from voicedesk.text.normalisation.vocabulary import ENGLISH


def run(options: Namespace) -> int:
    text, settings = read_text(options.text), read_settings()
    check_voices(options.voices, options, settings)
    parts = find_parts(text, likely_models(options, settings)[0], options, settings)  # before any download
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
    # A dry run needs none of this, and starts sooner without it.
    from voicedesk.audio.device.discovery import AudioDeviceError
    from voicedesk.cli.engines import load_engines
    from voicedesk.cli.sound import file_output, narrating, speaker_output
    from voicedesk.cli.unspoken import in_any_language

    try:
        with speaker_output(settings) if options.out is None else file_output(options.out) as output:
            voice = load_engines(options, settings, ["tts"])["tts"]
            credit([voice.model])
            if parts := find_parts(text, voice.model, options, settings):
                with narrating(voice.engine, VoiceOptions(settings.speaking_rate)) as synthesizer:
                    speak_script(parts, voice.model, synthesizer, output)
                return words_of(parts), parts
            voice_options = chosen_voice_options("".join(options.voices), voice.model, settings)
            language = Expected(_language(text, options, settings), is_certain=True)
            with narrating(voice.engine, voice_options) as synthesizer:
                said = say_reply(
                    lambda cancel: chain([language], fixed_text(text)(cancel)),
                    in_any_language(synthesizer, voice.model),
                    output,
                    time.monotonic(),
                )
                return said.spoken, []
    except AudioDeviceError as error:
        raise VoicedeskError(f"The text cannot be played; --out FILE would save it. {error}") from error


def _language(text: str, options: Namespace, settings: Settings) -> str:
    """A text that does not tell, such as a number, is in the voice's own."""
    if named := options.language or identify(text):
        return named
    spoken = likely_models(options, settings)[0].languages
    return spoken[0] if len(spoken) == 1 else ENGLISH


def _describe(part: Part) -> str:
    voice = f" ({part.voice})" if part.voice not in ("", part.speaker) else ""
    return f"{part.speaker}{voice}: {part.text}"
