"""The one file that the user has handed over, and the background work on it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from voicedesk.app.file_events import (
    Cited,
    FileActionWanted,
    FileChanged,
    FileProgress,
    FileWorkEnded,
    Work,
)
from voicedesk.app.file_reader import FileReader
from voicedesk.app.idle_work import IdleWork
from voicedesk.app.model_manager import ModelManager
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.conversation import Conversation
from voicedesk.documents.document import Document
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.runtime.worker import Worker
from voicedesk.skills.open_file import FileAction
from voicedesk.skills.skillset import Skillset

# These and the other imports below are slow, and the window opens first.
if TYPE_CHECKING:
    from voicedesk.documents.answers import Finding
    from voicedesk.documents.search import Embed, Index

_POLL_S = 0.1
_MAX_EMBEDDED_AHEAD = 5_000  # sentences, about 200 pages
_REPORT_INTERVAL_S, _ESTIMATE_AFTER_S = 0.25, 5.0
_NO_MODELS = "Reading aloud needs a voice, which is not ready. Try again when it is."
_T = TypeVar("_T")


class FileService:
    """Opens, transcribes, reads and saves a file. It is the skills' `OpenFile`.

    Opening and saving return at once, run in order, and each end with `FileWorkEnded`.
    """

    def __init__(
        self,
        conversation: Conversation,
        models: ModelManager,
        worker: Worker,
        skills: Skillset,
        is_in_turn: Callable[[], bool],
        emit: Callable[[Event], None],
    ) -> None:
        self._conversation, self._models, self._worker = conversation, models, worker
        self._skills, self._is_in_turn, self._emit = skills, is_in_turn, emit
        self._reader = FileReader(conversation, emit)
        self.pause = self._reader.pause
        self._jobs, self._embedding = ThreadPoolExecutor(1, "files"), ThreadPoolExecutor(1, "embedding")
        self._work, self._attempt = CancelToken(), CancelToken()
        self._index: Index | None = None
        self._while_open = CancelToken()
        self.language: str | None = None
        self.is_in_view = False
        self.is_transcribing = self.is_saving_speech = self.has_unsaved_transcript = False

    def open(self, path: Path) -> None:
        """Opens a file in place of this one, which stays if the new one is refused."""
        self._submit(partial(self._open, path))

    def close_file(self) -> None:
        self.cancel()
        self._submit(lambda job: self._adopt(None, job))

    def save(self, document: Document, path: Path, suffixes: list[str]) -> None:
        """Saves a recording's transcript, or another file as speech, to a path from a dialog."""
        self.pause()
        self._submit(partial(self._save, document, path, suffixes))

    @property
    def has_work_to_lose(self) -> bool:
        return self.is_transcribing or self.has_unsaved_transcript or self.is_saving_speech

    def cancel(self) -> None:
        """Gives up all opening and saving."""
        self._work.cancel()
        self._work = CancelToken()

    def release_models(self) -> None:
        """Lets go of the models, which are being replaced. Work begins again with the next ones."""
        self._attempt.cancel()

    def read_now(self, first: int | None = None) -> None:
        """Reads at once, ending any reply, from the sentence with this index or from where it paused."""
        self._conversation.yield_devices()
        self.read(first)

    def close(self) -> None:
        self._work.cancel()
        self._while_open.cancel()
        self._reader.close()
        self._jobs.shutdown()
        self._embedding.shutdown()

    # What the skill uses.

    @property
    def document(self) -> Document | None:
        return index.document if (index := self._index) else None

    @property
    def has_begun_reading(self) -> bool:
        return self._reader.has_begun

    def read(self, first: int | None = None) -> None:
        if not self._models.is_available:
            raise VoicedeskError(_NO_MODELS)
        if document := self.document:
            self._reader.read(document, first)

    def request(self, action: FileAction) -> None:
        self._emit(FileActionWanted(action))

    def answer(self, question: str, *, by_model: bool) -> tuple[str, bool]:
        from voicedesk.documents.answers import answer

        return self._cite(partial(answer, question=question, embed=self._embed(), by_model=by_model))

    def overview(self, job: str, *, by_model: bool) -> tuple[str, bool]:
        from voicedesk.documents.answers import overview

        return self._cite(partial(overview, job=job, by_model=by_model))

    def _cite(self, find: "Callable[[Index], Finding]") -> tuple[str, bool]:
        if not (index := self._index):
            raise VoicedeskError("The file has been closed.")
        finding = find(index)
        self._emit(Cited(index.document, finding.passages, not finding.is_prompt))
        return finding.text, finding.is_prompt

    def _embed(self) -> "Embed | None":
        return classifier.embed if (classifier := self._skills.load_classifier()) else None

    def _submit(self, work: Callable[[CancelToken], Path | None]) -> None:
        def run(job: CancelToken) -> None:
            ending = FileWorkEnded()
            try:
                with suppress(Cancelled):
                    job.check()
                    ending = FileWorkEnded(saved=work(job))
            except Exception as error:
                ending = FileWorkEnded(explain(error))
            self.is_transcribing = self.is_saving_speech = False
            self._emit(ending)

        self._jobs.submit(run, self._work)

    def _open(self, path: Path, job: CancelToken) -> None:
        from voicedesk.documents.opening import kind_of, read_document

        report = self._reporter(Work.OPENING, path, job)
        if (kind := kind_of(path)) != "recording":
            self._adopt(read_document(path, kind, report), job)
            return
        from voicedesk.app import file_jobs

        length_s = file_jobs.recording_length_s(path)
        self._adopt(None, job)
        self.is_transcribing = True

        def transcribe(pipeline: Pipeline, idle: IdleWork) -> Document:
            report = self._reporter(Work.TRANSCRIBING, path, job)
            return file_jobs.transcribe_recording(
                path, length_s, pipeline.recognizer, self._worker, idle, report
            )

        self._adopt(self._with_models(transcribe, path, job), job)

    def _adopt(self, document: Document | None, job: CancelToken) -> None:
        from voicedesk.documents.search import Index

        index = Index(document, job.check) if document else None
        self._while_open.cancel()
        self._reader.rewind()
        self.language = document.language if document else None
        self._index, self._while_open = index, CancelToken()
        self.has_unsaved_transcript = bool(document and document.transcript)
        self._emit(FileChanged(document))
        if index:
            self._embedding.submit(self._embed_all, index, IdleWork(self._is_in_turn, self._while_open))

    def _embed_all(self, index: "Index", idle: IdleWork) -> None:
        """Embeds ahead of the first question, which otherwise does what it needs itself."""
        if embed := self._embed():
            for number in range(min(len(index.terms), _MAX_EMBEDDED_AHEAD)):
                idle.wait()
                index.embedding(number, embed)

    def _save(self, document: Document, path: Path, suffixes: list[str], job: CancelToken) -> Path:
        from voicedesk.app import file_jobs

        to = file_jobs.Destination.chosen(path, suffixes)

        def speak(pipeline: Pipeline, idle: IdleWork) -> None:
            file_jobs.save_speech(document, to, pipeline, idle, self._reporter(Work.SAVING, to.path, job))

        if document.transcript:
            file_jobs.save_transcript(document, to)
            self.has_unsaved_transcript = False
        else:
            self.is_saving_speech = True
            self._with_models(speak, to.path, job)
        return to.path

    def _with_models(self, work: Callable[[Pipeline, IdleWork], _T], path: Path, job: CancelToken) -> _T:
        """Waits for the models and does the work, from its start again if they are replaced."""
        self._models.reload()
        while True:
            self._attempt = attempt = CancelToken(job)
            if not self._models.pipeline:
                self._emit(FileProgress(Work.WAITING_FOR_MODELS, path))
            with suppress(Cancelled):
                while not (pipeline := self._models.pipeline):
                    attempt.sleep(_POLL_S)
                return work(pipeline, IdleWork(self._is_in_turn, attempt))
            pipeline = None  # or the old models would stay in memory
            job.check()

    def _reporter(self, work: Work, path: Path, job: CancelToken) -> Callable[[float | None], None]:
        """Reports that work has begun, and returns the function that reports its progress."""
        began = reported = time.monotonic()

        def report(fraction: float | None) -> None:
            nonlocal reported
            job.check()
            if (now := time.monotonic()) - reported >= _REPORT_INTERVAL_S:
                reported, taken_s = now, now - began
                left_s = taken_s * (1 / fraction - 1) if fraction and taken_s >= _ESTIMATE_AFTER_S else None
                self._emit(FileProgress(work, path, fraction, left_s))

        self._emit(FileProgress(work, path))
        return report
