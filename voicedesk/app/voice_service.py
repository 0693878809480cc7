"""What the window does with voices, in the background: previewing, recording, saving and removing them."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from queue import SimpleQueue
from typing import Any

from voicedesk.audio import Samples
from voicedesk.audio.device.capture import Microphone
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.blocking import run_on_worker, wait_for
from voicedesk.conversation.ports import AudioOutput
from voicedesk.engines.protocols import AudioChunk, Voice
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, JobEnded, Notice
from voicedesk.install.profiles import why_no_room
from voicedesk.models.catalogue import Model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.voices.clips import CLIP_RATE_HZ, at_speech_rate, read_clip, record_clip
from voicedesk.voices.events import ClipMade, Recorded, Sounding, Transcribing, VoicesListed
from voicedesk.voices.names import options_for, preview_text
from voicedesk.voices.saved import SavedVoices


class VoiceService:
    """Runs the Voices page's jobs. Each method returns its job's token at once, and `JobEnded` follows.

    A job that plays or records ends the one before it, and any turn.
    """

    def __init__(
        self,
        microphone: Microphone,
        speaker: AudioOutput,
        worker: Worker,
        pipeline: Callable[[], Pipeline | None],
        end_turn: Callable[[], None],
        emit: Callable[[Event], None],
    ) -> None:
        self._microphone, self._speaker, self._worker = microphone, speaker, worker
        self._pipeline, self._end_turn, self._emit = pipeline, end_turn, emit
        self._saved = SavedVoices()
        self._sounds, self._files = ThreadPoolExecutor(1, "previews"), ThreadPoolExecutor(1, "voices")
        self._sound = CancelToken()
        self._stop_recording = threading.Event()

    def preview(self, model: Model, voice: str, rate: float) -> CancelToken:
        def speak(job: CancelToken) -> None:
            voice_options, engine = replace(options_for(voice, model), rate=rate), self._engine_of(model)

            def synthesise() -> Iterator[AudioChunk]:
                yield from engine.open(voice_options, job).speak(preview_text(model, voice))

            # Made whole before it is played, so that a voice which is slow here is still heard as it is.
            self._play(run_on_worker(self._worker, Priority.VOICE, synthesise(), job), job)

        return self._begin(speak)

    def play_clip(self, clip: Samples) -> CancelToken:
        return self._begin(lambda job: self._play([AudioChunk(clip, CLIP_RATE_HZ, range(0))], job))

    def play_saved(self, name: str) -> CancelToken:
        def play(job: CancelToken) -> None:
            sample = self._saved.sample(name)
            self._play([AudioChunk(sample.samples, sample.rate_hz, range(0))], job)

        return self._begin(play)

    def open_file(self, path: str) -> CancelToken:
        return self._begin(lambda job: self._transcribe(read_clip(path), job))

    def record(self) -> CancelToken:
        self._stop_recording = stop = threading.Event()

        def record(job: CancelToken) -> None:
            def go_on(seconds: float) -> bool:
                job.check()
                if seconds:
                    self._emit(Recorded(job, seconds))
                return not stop.is_set()

            self._transcribe(record_clip(self._microphone, go_on), job)

        return self._begin(record)

    def finish_recording(self) -> None:
        self._stop_recording.set()

    def stop(self) -> None:
        self._sound.cancel()

    def list_saved(self) -> None:
        self._change(lambda: None)

    def add(self, name: str, clip: Samples, transcript: str, consented_at: datetime) -> CancelToken:
        return self._change(lambda: self._saved.add(name, clip, transcript, consented_at))

    def correct(self, name: str, transcript: str) -> CancelToken:
        return self._change(lambda: self._saved.correct(name, transcript))

    def remove(self, name: str) -> CancelToken:
        return self._change(lambda: self._saved.remove(name))

    def close(self) -> None:
        self.stop()
        self._sounds.shutdown()
        self._files.shutdown()

    def _begin(self, job: Callable[[CancelToken], None]) -> CancelToken:
        self.stop()
        self._end_turn()
        self._sound = CancelToken()
        self._sounds.submit(self._run, job, self._sound)
        return self._sound

    def _change(self, change: Callable[[], object]) -> CancelToken:
        def change_and_list(job: CancelToken) -> None:
            try:
                change()
            finally:
                self._emit(VoicesListed(self._saved.all(lambda problem: self._emit(Notice(problem)))))

        self._files.submit(self._run, change_and_list, token := CancelToken())
        return token

    def _run(self, job: Callable[[CancelToken], None], token: CancelToken) -> None:
        try:
            with suppress(Cancelled):
                token.check()
                job(token)
        except Exception as error:
            self._emit(JobEnded(token, explain(error)))
        else:
            self._emit(JobEnded(token))

    def _engine_of(self, model: Model) -> Voice:
        """Returns the voice's loaded engine, or else loads it on the CPU, which needs no trial."""
        loaded = pipeline.models.values() if (pipeline := self._pipeline()) else ()
        in_use: dict[Model, Any] = {each.model: each.engine for each in loaded}
        if model not in in_use and (reason := why_no_room([*in_use, model])):
            raise VoicedeskError(f"{reason} Choose that voice to hear it.")
        engine: Voice = in_use.get(model) or load(model, ModelStore())
        return engine

    def _transcribe(self, clip: Samples, job: CancelToken) -> None:
        transcript = None
        if pipeline := self._pipeline():
            self._emit(Transcribing(job))
            transcript = pipeline.transcribe(at_speech_rate(clip), cancel=job).text
        self._emit(ClipMade(job, clip, transcript))

    def _play(self, chunks: list[AudioChunk], job: CancelToken) -> None:
        ending: SimpleQueue[Exception | None] = SimpleQueue()
        playback = self._speaker.play(lambda: self._emit(Sounding(job)), ending.put)
        try:
            for chunk in chunks:
                playback.write(chunk.samples, chunk.rate_hz)
            playback.finish()
            if error := wait_for(ending, job):
                raise error
        finally:
            playback.stop()
