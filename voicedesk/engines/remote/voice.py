"""A voice behind `/audio/speech`."""

import asyncio
import io
from collections.abc import Iterator
from itertools import accumulate, islice

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING, Tempo
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.engines.remote.server import Server
from voicedesk.runtime.event_loop import begin
from voicedesk.runtime.worker import awaited

RATE_HZ = 48_000
_MAX_PHRASE_S = 120


class RemoteVoice:
    """A `Voice` on a server."""

    min_words = MIN_WORDS

    def __init__(self, server: Server) -> None:
        self.address, self._server = server.address, server

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> "RemoteVoiceStream":
        return RemoteVoiceStream(self._server, voice_options.rate, cancel)


class RemoteVoiceStream:
    """Makes one request per phrase, for WAV: all servers have that format, and it states its rate."""

    def __init__(self, server: Server, rate: float, cancel: CancelToken) -> None:
        self._server, self._rate, self._cancel = server, rate, cancel
        self._words_done = 0

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        if not (words := text.split()):
            return
        fetching = begin(self._fetch(text))
        for _ in awaited(fetching, self._cancel):
            yield AudioChunk(NOTHING, RATE_HZ, range(0))
        # The API gives no times, so each word gets a share by its length.
        sound, ends = fetching.result(), list(accumulate(len(word) + 1 for word in words))
        for part in np.split(sound, [len(sound) * end // ends[-1] for end in ends[:-1]]):
            self._words_done += 1
            yield AudioChunk(part, RATE_HZ, range(self._words_done - 1, self._words_done))

    async def _fetch(self, text: str) -> Samples:
        server = self._server
        body = await server.model_field() | {"input": text, "response_format": "wav"}
        if server.address.voice:
            body["voice"] = server.address.voice
        return await asyncio.to_thread(self._decode, await server.fetch("POST", "/audio/speech", json=body))

    def _decode(self, data: bytes) -> Samples:
        from voicedesk.audio.files import AudioFileError, decode_audio  # FFmpeg is slow to load

        tempo = Tempo(self._rate, RATE_HZ)  # here, since some servers ignore `speed`
        try:
            seconds = decode_audio(io.BufferedReader(io.BytesIO(data)), "the answer", RATE_HZ)
            parts = [tempo.push(second) for second in islice(seconds, _MAX_PHRASE_S)]
        except AudioFileError:
            parts = []
        if not parts:
            raise self._server.failure("sent no sound. Check its address, and the names after #.")
        return np.concatenate([*parts, tempo.finish()])
