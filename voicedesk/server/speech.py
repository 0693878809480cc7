"""`/v1/audio/speech`."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import numpy as np
from starlette.concurrency import iterate_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from voicedesk.audio import Samples
from voicedesk.audio.tempo import Tempo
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
from voicedesk.voices.saved import SavedVoices, folded

MAX_INPUT_CHARACTERS = 20_000
_MIN_SPEED, _MAX_SPEED = 0.25, 4.0  # OpenAI's range

# Clients send one of these by default. Unless a voice has that name, they get the one in use.
_USUAL_VOICES = frozenset(
    "alloy ash ballad cedar coral default echo fable marin nova onyx sage shimmer verse".split()  # noqa: SIM905
)

_Sound = AsyncGenerator[tuple[Samples, int]]


class SpeechEndpoint:
    def __init__(self, pipeline: Pipeline) -> None:
        self.model, self._pipeline = pipeline.models["tts"].model, pipeline

    async def respond(self, request: Request) -> Response:
        body = await _json_object(request)
        require_model(body.get("model"), self.model)
        text, kind = _text(body), one_of("response_format", body.get("response_format") or "mp3", FORMATS)
        one_of("stream_format", body.get("stream_format") or "audio", ["audio"])
        speed = _speed(body)
        rate = min(max(speed, MIN_SPEAKING_RATE), MAX_SPEAKING_RATE)  # what a voice can do itself
        sound = self._sound(text, replace(self._voice_options(body), rate=rate))
        blocks = _encoded(_stretched(sound, speed / rate), Encoder(FORMATS[kind]))
        first = await unless_disconnected(request, anext(blocks))  # until then, a failure has its status
        if not FORMATS[kind].streams:
            await blocks.aclose()
            return Response(first, media_type=FORMATS[kind].media_type)
        return StreamingResponse(_joined(first, blocks), media_type=FORMATS[kind].media_type)

    def voices(self, request: Request) -> Response:
        """Lists the voices that can be asked for, in the form that Open WebUI reads."""
        names = ["default", *self._voice_names()]
        return JSONResponse({"voices": [{"id": name, "name": name} for name in names]})

    def _voice_names(self) -> list[str]:
        saved = SavedVoices().all() if self.model.clones else []
        return [*self.model.speakers, *(voice.name for voice in saved)]

    def _voice_options(self, body: dict[str, Any]) -> VoiceOptions:
        voice = body.get("voice") or "default"
        name = str(voice.get("id") if isinstance(voice, dict) else voice)[:200]
        try:
            if name in _USUAL_VOICES and name not in map(folded, self._voice_names()):
                return self._pipeline.voice_options
            return options_for(name, self.model)
        except VoicedeskError as error:
            raise ApiError(str(error)) from error

    async def _sound(self, text: str, voice_options: VoiceOptions) -> _Sound:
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


async def _stretched(sound: _Sound, rate: float) -> _Sound:
    tempo: Tempo | None = None
    async with aclosing(sound):
        async for samples, rate_hz in sound:
            if tempo and tempo.rate_hz != rate_hz:  # another language's voice
                yield tempo.finish(), tempo.rate_hz
                tempo = None
            tempo = tempo or Tempo(rate, rate_hz)
            yield tempo.push(samples), rate_hz
    if tempo:
        yield tempo.finish(), tempo.rate_hz


async def _encoded(sound: _Sound, encoder: Encoder) -> AsyncGenerator[bytes]:
    async with aclosing(sound):
        async for samples, rate_hz in sound:
            if len(samples) and (block := encoder.push(samples, rate_hz)):
                yield block
    yield encoder.finish()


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


def _speed(body: dict[str, Any]) -> float:
    speed = 1.0 if body.get("speed") is None else body["speed"]
    if type(speed) not in (int, float) or not _MIN_SPEED <= speed <= _MAX_SPEED:
        raise ApiError(f"`speed` must be a number from {_MIN_SPEED:g} to {_MAX_SPEED:g}.")
    return float(speed)


def _text(body: dict[str, Any]) -> str:
    text = body.get("input")
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_INPUT_CHARACTERS:
        raise ApiError(f"`input` must be text of 1 to {MAX_INPUT_CHARACTERS:,} characters.")
    return scrub(text)
