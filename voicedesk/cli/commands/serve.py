"""`serve`: recognition and speech for other programs."""

import logging
import socket
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.loading import load_pipeline, read_settings
from voicedesk.config.addresses import is_address
from voicedesk.config.api_keys import serving_key
from voicedesk.config.settings import Settings
from voicedesk.errors import UsageError
from voicedesk.server.app import listen, make_app, make_server


def run(options: Namespace) -> int:
    if not 0 <= options.port <= 65_535:
        raise UsageError("A port is a number from 0 to 65535.")
    if is_address(options.asr) or is_address(options.tts):
        raise UsageError("`serve` offers this machine's models. Give --asr and --tts ids, not addresses.")
    settings, key = _without_addresses(read_settings()), serving_key()
    logging.getLogger("uvicorn").addHandler(logging.NullHandler())  # failures are answered, and logged by us
    with ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port, key))  # before any download
        pipeline = stack.enter_context(load_pipeline(options, settings, ("asr", "tts")))
        url, names = _url(listener), {role: each.model.id for role, each in pipeline.models.items()}
        audience = "clients with the key" if key else "programs on this machine"
        warn(f"Serving {' and '.join(names.values())} to {audience}. Ctrl+C stops.")
        if options.json:
            show_json({"url": url, "models": names, "needs_key": bool(key)})
        else:
            show(url)
        make_server(make_app(pipeline, key)).run([listener])
    return 0


def _without_addresses(settings: Settings) -> Settings:
    """Returns the settings without remote models, since the window's may name this very server."""
    asr, tts = ("" if is_address(name) else name for name in (settings.asr, settings.tts))
    return replace(settings, asr=asr, tts=tts)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
