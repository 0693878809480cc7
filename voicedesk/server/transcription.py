"""`/v1/audio/transcriptions`."""

import asyncio
import io
from collections.abc import Iterator
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any, cast

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from voicedesk.audio.files import AudioFileError, decode_audio
from voicedesk.audio.timeline import Timeline
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.subtitles import cues, subtitles
from voicedesk.engines.common.transcription import on_timeline, times_as_json, unheard_as_json
from voicedesk.engines.protocols import Recognizer, Transcript, text_of
from voicedesk.models.catalogue import Model
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.server.disconnect import unless_client_leaves
from voicedesk.server.errors import ApiError, one_of, require_model

LONGEST_AUDIO_S = 4 * 3600

_FORMATS = ("json", "text", "verbose_json", "srt", "vtt")


class TranscriptionEndpoint:
    def __init__(self, model: Model, recognizer: Recognizer, worker: Worker) -> None:
        self.model, self._recognizer, self._worker = model, recognizer, worker

    async def respond(self, request: Request) -> Response:
        async with request.form(max_files=1, max_fields=50) as form:
            if not isinstance(upload := form.get("file"), UploadFile):
                raise ApiError("Send the audio as the part `file` of a multipart form.")
            if form.get("stream") == "true":
                raise ApiError("Transcripts are not streamed. Leave `stream` out.")
            require_model(form.get("model"), self.model)
            kind = one_of("response_format", form.get("response_format", "json"), _FORMATS)
            transcript = await unless_client_leaves(request, self._transcribe(upload))
        if kind == "json":
            return JSONResponse({"text": transcript.text} | unheard_as_json(transcript))
        if kind == "verbose_json":
            return JSONResponse(_verbose(transcript) | unheard_as_json(transcript))
        text = transcript.text if kind == "text" else subtitles(transcript.words, cast(Any, kind))
        return PlainTextResponse(f"{text}\n")

    async def _transcribe(self, upload: UploadFile) -> Transcript:
        done: Future[Transcript] = Future()
        done.set_running_or_notify_cancel()  # so that a late result is no error
        cancel, data = CancelToken(), await upload.read()

        def steps() -> Iterator[None]:
            stream, timeline = self._recognizer.open(live=False), Timeline()
            for block in decode_audio(io.BufferedReader(io.BytesIO(data)), "the upload", timeline=timeline):
                stream.feed(block)
                if stream.heard_s > LONGEST_AUDIO_S:
                    limit = f"Audio may last {LONGEST_AUDIO_S // 3600} hours. Send it in parts."
                    raise ApiError(limit, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
                stream.commit(cancel)
                yield
            done.set_result(on_timeline(stream.transcribe(cancel), timeline))

        self._worker.submit(Priority.RECOGNITION, steps(), cancel, done.set_exception)
        try:
            return await asyncio.wrap_future(done)
        except AudioFileError as error:
            raise ApiError(str(error)) from error
        finally:
            cancel.cancel()


def _verbose(transcript: Transcript) -> dict[str, object]:
    return {
        "task": "transcribe",
        "language": "",  # the recognisers do not report it
        "duration": round(transcript.heard_s, 3),
        "text": transcript.text,
        "words": [
            {"word": word.text, **times_as_json(word.start_s, word.end_s)} for word in transcript.words
        ],
        "segments": [
            {"id": number, "text": text_of(cue), **times_as_json(cue[0].start_s, cue[-1].end_s)}
            for number, cue in enumerate(cues(transcript.words))
        ],
    }
