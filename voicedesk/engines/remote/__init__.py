"""Models in other programs, reached through OpenAI's API. Loading one sends nothing."""

from collections.abc import Callable
from pathlib import Path

from voicedesk.audio.voice_activity import Vad
from voicedesk.config.addresses import parse_address
from voicedesk.engines.protocols import ChatModel, Options, Recognizer, Voice
from voicedesk.engines.remote.chat import RemoteChat
from voicedesk.engines.remote.recognizer import RemoteRecognizer
from voicedesk.engines.remote.server import Server
from voicedesk.engines.remote.voice import RemoteVoice
from voicedesk.runtime.backends import CPU, Backend

__all__ = ["load"]


def load(
    folder: Path, options: Options, backend: Backend = CPU, vad: Callable[[], Vad] | None = None
) -> Recognizer | ChatModel | Voice:
    server = Server(parse_address(options["address"]), options["role"])
    if server.role == "asr":
        return RemoteRecognizer(server, vad)
    return RemoteChat(server) if server.role == "llm" else RemoteVoice(server)
