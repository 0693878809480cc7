"""`serve`: recognition and speech for other programs."""

import logging
import socket
from argparse import Namespace
from dataclasses import replace

from voicedesk.cli.choosing import read_settings
from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.engines import load_engines
from voicedesk.cli.sound import narrating
from voicedesk.cli.speaking import chosen_voice_options, credit
from voicedesk.cli.unspoken import in_any_language
from voicedesk.config.addresses import is_address
from voicedesk.config.api_keys import serving_key
from voicedesk.config.settings import Settings
from voicedesk.errors import UsageError
from voicedesk.server.app import listen, make_app, make_server
from voicedesk.server.speech import SpeechEndpoint
from voicedesk.server.transcription import TranscriptionEndpoint


def run(options: Namespace) -> int:
    if not 0 <= options.port <= 65_535:
        raise UsageError("A port is a number from 0 to 65535.")
    if is_address(options.asr) or is_address(options.tts):
        raise UsageError("`serve` offers this machine's models. Give --asr and --tts ids, not addresses.")
    settings, key = _without_addresses(read_settings()), serving_key()
    logging.getLogger("uvicorn").addHandler(logging.NullHandler())  # failures are answered, and logged by us
    with listen(options.host, options.port, key) as listener:  # before any download
        models = load_engines(options, settings, ("asr", "tts"))
        recognizer, voice = models["asr"], models["tts"]
        credit([recognizer.model, voice.model])
        with narrating(voice.engine, chosen_voice_options("", voice.model, settings)) as synthesizer:
            transcription = TranscriptionEndpoint(recognizer.model, recognizer.engine, synthesizer.worker)
            app = make_app(
                transcription, SpeechEndpoint(voice.model, in_any_language(synthesizer, voice.model)), key
            )
            url, names = _url(listener), {"asr": recognizer.model.id, "tts": voice.model.id}
            audience = "clients with the key" if key else "programs on this machine"
            warn(f"Serving {' and '.join(names.values())} to {audience}. Ctrl+C stops.")
            if options.json:
                show_json({"url": url, "models": names, "needs_key": bool(key)})
            else:
                show(url)
            make_server(app).run([listener])
    return 0


def _without_addresses(settings: Settings) -> Settings:
    """The window's settings may name this very server."""
    asr, tts = ("" if is_address(name) else name for name in (settings.asr, settings.tts))
    return replace(settings, asr=asr, tts=tts)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
