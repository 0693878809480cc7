"""`/v1/audio/transcriptions`."""

import asyncio
import io
import math
import zlib
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from statistics import fmean
from typing import Any, cast

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.files import AudioFileError, decode_audio
from voicedesk.audio.timeline import Timeline
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.subtitles import cues, subtitles
from voicedesk.engines.common.transcription import on_timeline, times_as_json, unheard_as_json
from voicedesk.engines.protocols import Transcript, Word, text_of
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.server.disconnect import unless_disconnected
from voicedesk.server.errors import ApiError, one_of, require_model

MAX_AUDIO_S = 4 * 3600

_FORMATS = ("json", "text", "verbose_json", "srt", "vtt")
# Typed clients require these of a segment, though they describe only Whisper's own decoding.
_WHISPER_FIELDS = {"seek": 0, "tokens": (), "temperature": 0.0, "no_speech_prob": 0.0}


class TranscriptionEndpoint:
    def __init__(self, pipeline: Pipeline) -> None:
        self.model, self._pipeline = pipeline.models["asr"].model, pipeline

    async def respond(self, request: Request) -> Response:
        async with request.form(max_files=1, max_fields=50) as form:
            if not isinstance(upload := form.get("file"), UploadFile):
                raise ApiError("Send the audio as the part `file` of a multipart form.")
            if form.get("stream") == "true":
                raise ApiError("Transcripts are not streamed. Leave `stream` out.")
            require_model(form.get("model"), self.model)
            kind = one_of("response_format", form.get("response_format", "json"), _FORMATS)
            transcript = await unless_disconnected(request, self._transcribe(upload))
        if kind == "json":
            return JSONResponse({"text": transcript.text} | unheard_as_json(transcript))
        if kind == "verbose_json":
            return JSONResponse(_verbose(transcript) | unheard_as_json(transcript))
        text = transcript.text if kind == "text" else subtitles(transcript.words, cast(Any, kind))
        return PlainTextResponse(f"{text}\n")

    async def _transcribe(self, upload: UploadFile) -> Transcript:
        cancel, timeline = CancelToken(), Timeline()
        blocks = _within_limit(io.BufferedReader(io.BytesIO(await upload.read())), timeline)
        try:
            return on_timeline(
                await asyncio.to_thread(self._pipeline.transcribe, blocks, cancel=cancel), timeline
            )
        except AudioFileError as error:
            raise ApiError(str(error)) from error
        finally:
            cancel.cancel()


def _within_limit(upload: io.BufferedReader, timeline: Timeline) -> Iterator[Samples]:
    """Yields an upload's audio, and raises once it has passed the longest that is taken."""
    length = 0
    for block in decode_audio(upload, "the upload", timeline=timeline):
        if (length := length + len(block)) > MAX_AUDIO_S * SPEECH_RATE_HZ:
            limit = f"Audio may last {MAX_AUDIO_S // 3600} hours. Send it in parts."
            raise ApiError(limit, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        yield block


def _verbose(transcript: Transcript) -> dict[str, object]:
    return {
        "task": "transcribe",
        "language": "",  # the recognisers do not report it
        "duration": round(transcript.audio_s, 3),
        "text": transcript.text,
        "words": [
            {"word": word.text, **times_as_json(word.start_s, word.end_s)} for word in transcript.words
        ],
        "segments": [_segment(number, cue) for number, cue in enumerate(cues(transcript.words))],
    }


def _segment(number: int, words: Sequence[Word]) -> dict[str, object]:
    text = text_of(words)
    return {
        "id": number,
        "text": text,
        **times_as_json(words[0].start_s, words[-1].end_s),
        "avg_logprob": round(fmean(math.log(max(word.confidence, 1e-9)) for word in words), 3),
        "compression_ratio": round(len(text.encode()) / len(zlib.compress(text.encode())), 3),
        **_WHISPER_FIELDS,
    }
