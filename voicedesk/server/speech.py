"""`/v1/audio/speech`."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import numpy as np
from starlette.concurrency import iterate_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import MAX_SPEAKING_RATE, MIN_SPEAKING_RATE
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.server.disconnect import unless_disconnected
from voicedesk.server.encoding import FORMATS, Encoder
from voicedesk.server.errors import ApiError, one_of, require_model
from voicedesk.storage.text import scrub
from voicedesk.voices.names import options_for

MAX_INPUT_CHARACTERS = 20_000

# Clients send one of these unless they are told otherwise, and get the voice in use.
_USUAL_VOICES = frozenset(
    "alloy ash ballad cedar coral default echo fable marin nova onyx sage shimmer verse".split()  # noqa: SIM905
)


class SpeechEndpoint:
    def __init__(self, pipeline: Pipeline) -> None:
        self.model, self._pipeline = pipeline.models["tts"].model, pipeline

    async def respond(self, request: Request) -> Response:
        body = await _json_object(request)
        require_model(body.get("model"), self.model)
        text, kind = _text(body), one_of("response_format", body.get("response_format") or "mp3", FORMATS)
        one_of("stream_format", body.get("stream_format") or "audio", ["audio"])
        blocks = self._encoded(text, self._voice_options(body), Encoder(FORMATS[kind]))
        first = await unless_disconnected(request, anext(blocks))  # until then, a failure has its status
        if not FORMATS[kind].streams:
            await blocks.aclose()
            return Response(first, media_type=FORMATS[kind].media_type)
        return StreamingResponse(_joined(first, blocks), media_type=FORMATS[kind].media_type)

    def _voice_options(self, body: dict[str, Any]) -> VoiceOptions:
        voice, speed = body.get("voice") or "default", 1.0 if body.get("speed") is None else body["speed"]
        if type(speed) not in (int, float) or not MIN_SPEAKING_RATE <= speed <= MAX_SPEAKING_RATE:
            raise ApiError(f"`speed` must be a number from {MIN_SPEAKING_RATE:g} to {MAX_SPEAKING_RATE:g}.")
        name = str(voice.get("id") if isinstance(voice, dict) else voice)[:200]
        try:
            voice_options = (
                self._pipeline.voice_options if name in _USUAL_VOICES else options_for(name, self.model)
            )
        except VoicedeskError as error:
            raise ApiError(str(error)) from error
        return replace(voice_options, rate=speed)

    async def _encoded(
        self, text: str, voice_options: VoiceOptions, encoder: Encoder
    ) -> AsyncGenerator[bytes]:
        async with aclosing(self._sound(text, voice_options)) as sound:
            async for samples, rate_hz in sound:
                if block := encoder.push(samples, rate_hz):
                    yield block
        yield encoder.finish()

    async def _sound(self, text: str, voice_options: VoiceOptions) -> AsyncGenerator[tuple[Samples, int]]:
        """Yields samples and their rate. The voice runs ahead, so a slow client holds up nobody else."""
        cancel, is_silent = CancelToken(), True
        try:
            chunks = self._pipeline.speak(text, voice_options=voice_options, cancel=cancel)
            async for chunk in iterate_in_threadpool(chunks):
                is_silent = False
                yield chunk.samples, chunk.rate_hz
        finally:
            cancel.cancel()
        if is_silent and any(map(str.isalpha, text)):
            raise ApiError("No installed voice can say this text. See `voicedesk models list`.")
        if is_silent:  # as for an emoji; a file with no samples would not play
            yield np.zeros(2400, np.float32), 24_000


async def _joined(first: bytes, rest: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    async with aclosing(rest):
        yield first
        async for block in rest:
            yield block


async def _json_object(request: Request) -> dict[str, Any]:
    try:
        body = await request.json()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise ApiError('The body must be a JSON object, such as {"input": "Hello."}.')
    return body


def _text(body: dict[str, Any]) -> str:
    text = body.get("input")
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_INPUT_CHARACTERS:
        raise ApiError(f"`input` must be text of 1 to {MAX_INPUT_CHARACTERS:,} characters.")
    return scrub(text)
