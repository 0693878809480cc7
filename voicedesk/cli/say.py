"""`say`: text to speech."""

import time
from argparse import Namespace
from itertools import chain

from voicedesk.cli.choosing import read_settings
from voicedesk.cli.console import read_text, show, show_json, warn
from voicedesk.cli.scripts import Part, find_parts, perform, words_of
from voicedesk.cli.speaking import check_voices, chosen_delivery, credit, likely_models
from voicedesk.conversation.languages import Expected, identify
from voicedesk.conversation.one_off import say_reply
from voicedesk.conversation.reply import recital
from voicedesk.conversation.speakable import speakable
from voicedesk.conversation.speakable.vocabulary import ENGLISH
from voicedesk.engines.protocols import Delivery
from voicedesk.errors import VoicedeskError
from voicedesk.settings import Settings


def run(options: Namespace) -> int:
    text, settings = read_text(options.text), read_settings()
    check_voices(options.voices, options, settings)
    parts = find_parts(text, likely_models(options, settings)[0], options, settings)  # before any download
    if options.dry_run:
        spoken = words_of(parts) or speakable(text, _language(text, options, settings))
    else:
        spoken, parts = _speak(text, options, settings)
    if options.json:
        show_json({"spoken": spoken} | ({"script": [*map(vars, parts)]} if parts else {}))
    elif options.dry_run:
        show("\n".join(map(_describe, parts)) or spoken)
    if not (spoken or speakable(text)):
        warn("There is nothing to say in that text.")
    return 0


def _speak(text: str, options: Namespace, settings: Settings) -> tuple[str, list[Part]]:
    # A dry run needs none of this, and starts sooner without it.
    from voicedesk.audio.devices import AudioDeviceError
    from voicedesk.cli.engines import load_engines
    from voicedesk.cli.sound import file_output, narrating, speaker_output
    from voicedesk.cli.unspoken import in_any_language

    try:
        with speaker_output(settings) if options.out is None else file_output(options.out) as output:
            voice = load_engines(options, settings, ["tts"])["tts"]
            credit([voice.model])
            if parts := find_parts(text, voice.model, options, settings):
                with narrating(voice.engine, Delivery(settings.speaking_rate)) as narrator:
                    perform(parts, voice.model, narrator, output)
                return words_of(parts), parts
            delivery = chosen_delivery("".join(options.voices), voice.model, settings)
            language = Expected(_language(text, options, settings), is_certain=True)
            with narrating(voice.engine, delivery) as narrator:
                said = say_reply(
                    lambda cancel: chain([language], recital(text)(cancel)),
                    in_any_language(narrator, voice.model),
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
