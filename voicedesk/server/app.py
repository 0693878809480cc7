"""The endpoints, and serving them on a socket."""

import socket
from collections.abc import Sequence

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from voicedesk.config.addresses import is_loopback
from voicedesk.config.api_keys import SERVE, key_problem, variable_for
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import Model
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.server.auth import AuthMiddleware
from voicedesk.server.connections import SEND_BUFFER_BYTES, IdleLimitedProtocol
from voicedesk.server.errors import respond_to
from voicedesk.server.speech import SpeechEndpoint
from voicedesk.server.transcription import TranscriptionEndpoint

MAX_UPLOAD_BYTES = 100_000_000
_MAX_JSON_BYTES = 1_000_000


def listen(host: str, port: int, key: str) -> socket.socket:
    """Opens the listening socket. Refuses an address that others can reach, unless there is a key."""
    if not key and not is_loopback(host):
        raise VoicedeskError(
            f"Other machines can reach {host or 'that address'}, so it needs a key. "
            f"Store one with `voicedesk key {SERVE}`, or set {variable_for(SERVE)}."
        )
    if key and (problem := key_problem(key, None)):
        raise VoicedeskError(problem)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise VoicedeskError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)  # connections inherit it
    return listener


def make_app(pipeline: Pipeline, key: str, max_bytes: int = MAX_UPLOAD_BYTES) -> ASGIApp:
    """Returns the application that offers a pipeline's recogniser and voice. An empty key asks for none."""
    transcription, speech = TranscriptionEndpoint(pipeline), SpeechEndpoint(pipeline)

    async def models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": _described([transcription.model, speech.model])})

    routes = [
        Route("/v1/models", models),
        Route("/v1/audio/transcriptions", transcription.respond, methods=["POST"], max_body_size=max_bytes),
        Route("/v1/audio/voices", speech.voices),
        Route("/v1/audio/speech", speech.respond, methods=["POST"], max_body_size=_MAX_JSON_BYTES),
    ]
    handlers = dict.fromkeys((HTTPException, VoicedeskError, Exception), respond_to)
    app = Starlette(routes=routes, exception_handlers={**handlers, ClientDisconnect: lambda *_: Response()})
    return AuthMiddleware(app, key, max_bytes)


def make_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            loop="asyncio",
            http=IdleLimitedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
    )


def _described(models: Sequence[Model]) -> list[dict[str, object]]:
    return [{"id": model.id, "object": "model", "created": 0, "owned_by": model.credit} for model in models]
