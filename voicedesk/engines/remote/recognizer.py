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
    """Voice detection runs here, so only stretches of speech are sent."""

    def __init__(self, server: Server, new_judge: Callable[[], Vad] | None) -> None:
        self.address, self._server = server.address, server
        self._pieces = ChunkedRecognizer(
            lambda clip, cancel: result_of(self._hear(clip), cancel), new_judge, times_words=False
        )
        self._form = _TIMED

    def open(self, *, live: bool) -> RecognitionStream:
        stream = self._pieces.open(live=False)
        return HeldStream(stream, self._server) if live else stream

    async def _hear(self, clip: Samples) -> list[Word]:
        fields, file = (
            await self._server.model_field(),
            ("speech.wav", wav_bytes(clip, SPEECH_RATE_HZ), "audio/wav"),
        )
        try:
            body = await self._server.fetch(
                "POST", "/audio/transcriptions", data=fields | self._form, files={"file": file}
            )
        except ServerError as error:
            if self._form is _PLAIN or error.status not in (
                HTTPStatus.BAD_REQUEST,
                HTTPStatus.UNPROCESSABLE_ENTITY,
            ):
                raise
            self._form = _PLAIN  # many models cannot time words
            return await self._hear(clip)
        try:
            return _words(json.loads(body), len(clip) / SPEECH_RATE_HZ)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._server.strange_answer() from None


class HeldStream:
    """Keeps a microphone's speech here until its text is asked for."""

    def __init__(self, stream: RecognitionStream, server: Server) -> None:
        self.address, self._stream = server.address, stream

    @property
    def heard_s(self) -> float:
        return self._stream.heard_s

    @property
    def voice_end_s(self) -> float:
        return self._stream.voice_end_s

    def feed(self, samples: Samples) -> None:
        self._stream.feed(samples)

    def commit(self, cancel: CancelToken) -> None:
        """The user may yet cancel the recording."""

    def transcribe(self, cancel: CancelToken) -> Transcript:
        return self._stream.transcribe(cancel)


def _words(answer: Any, duration_s: float) -> list[Word]:
    """Those of the text, since timed words come without punctuation. Missing times are shared out."""
    texts, timed = answer["text"].split(), answer.get("words") or ()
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
