"""`say`: text to speech."""

from argparse import Namespace

from voicedesk.cli.choosing import read_settings
from voicedesk.cli.console import read_text, show, show_json, warn
from voicedesk.cli.scripts import Part, find_parts, perform, words_of
from voicedesk.cli.speaking import check_voices, chosen_delivery, credit, likely_models
from voicedesk.conversation.one_off import say_text
from voicedesk.conversation.speakable import speakable
from voicedesk.engines.protocols import Delivery
from voicedesk.errors import VoicedeskError
from voicedesk.settings import Settings


def run(options: Namespace) -> int:
    text, settings = read_text(options.text), read_settings()
    check_voices(options.voices, options, settings)
    parts = find_parts(text, likely_models(options, settings)[0], options, settings)  # before any download
    if options.dry_run:
        spoken = words_of(parts) or speakable(text)
    else:
        spoken, parts = _speak(text, options, settings)
    if options.json:
        show_json({"spoken": spoken} | ({"script": [*map(vars, parts)]} if parts else {}))
    elif options.dry_run:
        show("\n".join(map(_describe, parts)) or spoken)
    if not spoken:
        warn("There is nothing to say in that text.")
    return 0


def _speak(text: str, options: Namespace, settings: Settings) -> tuple[str, list[Part]]:
    # A dry run needs none of this, and starts sooner without it.
    from voicedesk.audio.devices import AudioDeviceError
    from voicedesk.cli.engines import load_engines
    from voicedesk.cli.sound import file_output, narrating, speaker_output

    try:
        with speaker_output(settings) if options.out is None else file_output(options.out) as output:
            voice = load_engines(options, settings, ["tts"])["tts"]
            credit([voice.model])
            if parts := find_parts(text, voice.model, options, settings):
                with narrating(voice.engine, Delivery(settings.speaking_rate)) as narrator:
                    perform(parts, voice.model, narrator, output)
                return words_of(parts), parts
            delivery = chosen_delivery("".join(options.voices), voice.model, settings)
            with narrating(voice.engine, delivery) as narrator:
                return say_text(text, narrator, output).spoken, []
    except AudioDeviceError as error:
        raise VoicedeskError(f"The text cannot be played; --out WAV would save it. {error}") from error


def _describe(part: Part) -> str:
    voice = f" ({part.voice})" if part.voice not in ("", part.speaker) else ""
    return f"{part.speaker}{voice}: {part.text}"
