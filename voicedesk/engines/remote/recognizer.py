"""A recogniser behind `/audio/transcriptions`."""

import json
from collections.abc import Callable
from http import HTTPStatus
from itertools import accumulate, pairwise
from typing import Any

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.pcm import wav_bytes
from voicedesk.audio.voice_activity import Vad
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.protocols import RecognitionStream, Transcript, Word
from voicedesk.engines.remote.server import Server, ServerError
from voicedesk.runtime.event_loop import result_of

_PLAIN = {"response_format": "json"}
_TIMED = {"response_format": "verbose_json", "timestamp_granularities[]": "word"}


class RemoteRecognizer:
    """A `Recognizer` on a server. The VAD runs locally, so only speech is sent."""

    def __init__(self, server: Server, new_vad: Callable[[], Vad] | None) -> None:
        self.address, self._server = server.address, server
        self._chunked = ChunkedRecognizer(
            lambda clip, cancel: result_of(self._recognize(clip), cancel), new_vad, has_word_times=False
        )
        self._response_format = _TIMED

    def open(self, *, live: bool) -> RecognitionStream:
        stream = self._chunked.open(live=False)
        return DeferredStream(stream, self._server) if live else stream

    async def _recognize(self, clip: Samples) -> list[Word]:
        fields, file = (
            await self._server.model_field(),
            ("speech.wav", wav_bytes(clip, SPEECH_RATE_HZ), "audio/wav"),
        )
        try:
            body = await self._server.fetch(
                "POST", "/audio/transcriptions", data=fields | self._response_format, files={"file": file}
            )
        except ServerError as error:
            if self._response_format is _PLAIN or error.status not in (
                HTTPStatus.BAD_REQUEST,
                HTTPStatus.UNPROCESSABLE_ENTITY,
            ):
                raise
            self._response_format = _PLAIN  # many models cannot time words
            return await self._recognize(clip)
        try:
            return _words(json.loads(body), len(clip) / SPEECH_RATE_HZ)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._server.malformed_response() from None


class DeferredStream:
    """A live stream that sends nothing until its transcript is asked for."""

    def __init__(self, stream: RecognitionStream, server: Server) -> None:
        self.address, self._stream = server.address, stream

    @property
    def audio_s(self) -> float:
        return self._stream.audio_s

    @property
    def voice_end_s(self) -> float:
        return self._stream.voice_end_s

    def feed(self, samples: Samples) -> None:
        self._stream.feed(samples)

    def commit(self, cancel: CancelToken) -> None:
        """Does nothing, since the user may still cancel the recording."""

    def transcribe(self, cancel: CancelToken) -> Transcript:
        return self._stream.transcribe(cancel)


def _words(response: Any, duration_s: float) -> list[Word]:
    """Returns the words of the response's text, since its timed words come without punctuation.

    If times are missing, the duration is divided by word length.
    """
    texts, timed = response["text"].split(), response.get("words") or ()
    if len(timed) == len(texts):
        return [
            Word(text, float(each["start"]), float(each["end"]))
            for text, each in zip(texts, timed, strict=True)
        ]
    marks = [0, *accumulate(map(len, texts))]
    return [
        Word(text, duration_s * start / marks[-1], duration_s * end / marks[-1])
        for text, (start, end) in zip(texts, pairwise(marks), strict=True)
    ]
