"""Transcribing a recording, and saving a document as sound or text. Each blocks, and reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from voicedesk.app.idle_work import IdleWork
from voicedesk.audio.files import AudioFileError, AudioWriter, audio_length_s, read_audio
from voicedesk.audio.timeline import Timeline
from voicedesk.cancel import CancelToken
from voicedesk.conversation.blocking import call_on_worker
from voicedesk.conversation.reading import as_prose
from voicedesk.documents.document import Document, DocumentError
from voicedesk.documents.recordings import transcript_document
from voicedesk.engines.common.subtitles import subtitles
from voicedesk.engines.common.transcription import on_timeline
from voicedesk.engines.protocols import AudioChunk, Recognizer
from voicedesk.errors import VoicedeskError
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.storage.files import write_atomically

MAX_RECORDING_HOURS = 12
_SECTION_CHARACTERS = 500  # a turn costs at most this much speech, which is then made again
_PAUSE_S = 0.25
_NO_VOICE = "No installed voice speaks the language of this file. Add one on the Voices page."
_T = TypeVar("_T")

Report = Callable[[float | None], None]
"""Takes the fraction done, or None if that is not known."""


def recording_length_s(path: Path) -> float | None:
    """Returns a recording's length, if it states one. Raises if it cannot be read, or is too long."""
    try:
        next(read_audio(path), None)
    except AudioFileError as error:
        raise AudioFileError(str(error).replace(str(path), path.name)) from error
    length_s = audio_length_s(path)
    _require_short_enough(path, length_s or 0)
    return length_s


def transcribe_recording(
    path: Path, length_s: float | None, recognizer: Recognizer, worker: Worker, idle: IdleWork, report: Report
) -> Document:
    stream, timeline = recognizer.open(live=False), Timeline()

    def on_worker(call: Callable[[CancelToken], _T]) -> _T:
        return idle.run(lambda step: call_on_worker(worker, Priority.BACKGROUND, partial(call, step), step))

    for block in read_audio(path, timeline=timeline):
        stream.feed(block)
        _require_short_enough(path, stream.audio_s)
        on_worker(stream.commit)
        report(min(stream.audio_s / length_s, 1) if length_s else None)
    return transcript_document(path, on_timeline(on_worker(stream.transcribe), timeline))


def _require_short_enough(path: Path, length_s: float) -> None:
    if length_s > MAX_RECORDING_HOURS * 3600:
        raise DocumentError(
            path, f"it lasts over {MAX_RECORDING_HOURS} hours, the limit. Split it into parts."
        )


@dataclass(frozen=True)
class Destination:
    """Where to save, and whether the user has agreed to replace a file there."""

    path: Path
    may_replace: bool = False

    @classmethod
    def chosen(cls, path: Path, suffixes: list[str]) -> Self:
        """Takes the path from a dialog, which has asked before giving that of an existing file.

        A name with none of the `suffixes` gets the first. Nobody was asked about that name, so it also gets
        a number if it is taken.
        """
        if path.suffix.lower() in suffixes:
            return cls(path, path.exists())
        names = (f"{path.name}{f' ({number})' * (number > 1)}{suffixes[0]}" for number in count(1))
        return cls(next(each for each in map(path.with_name, names) if not each.exists()))

    def require_free(self) -> None:
        if self.path.exists() and not self.may_replace:
            raise VoicedeskError(
                f"{self.path.name} has been made meanwhile, and is kept. Choose another name."
            )


def save_transcript(document: Document, to: Destination) -> None:
    """Writes subtitles if the name ends in .srt or .vtt, and otherwise the text."""
    assert document.transcript
    words, suffix = document.transcript.words, to.path.suffix.lower()
    text = f"{document.text}\n"
    if suffix in (".srt", ".vtt"):
        text = subtitles(words, "srt" if suffix == ".srt" else "vtt")
    to.require_free()
    try:
        write_atomically(to.path, text.encode())
    except OSError as error:
        raise VoicedeskError(f"Cannot write {to.path}: {error.strerror}. Choose another place.") from error


def save_speech(
    document: Document, to: Destination, pipeline: Pipeline, idle: IdleWork, report: Report
) -> None:
    """Writes the whole text as speech, or raises and writes nothing."""
    language = document.language

    def synthesise(text: str, step: CancelToken) -> list[AudioChunk]:
        return list(pipeline.speak(as_prose(text), language=language, cancel=step))

    with AudioWriter(to.path) as file:
        first, has_sound = 0, False
        while first < len(document.sentences):
            section = document.section_from(first, _SECTION_CHARACTERS)
            chunks = idle.run(partial(synthesise, document[section]))
            if not (has_sound := has_sound or bool(chunks)) and first:
                break
            for chunk in chunks:
                file.write(chunk.samples, chunk.rate_hz)
            for chunk in chunks[-1:]:
                file.write(np.zeros(round(_PAUSE_S * chunk.rate_hz), np.float32), chunk.rate_hz)
            report(section.end / len(document.text))
            first = document.sentence_at(section.end - 1) + 1
        if not has_sound:
            raise VoicedeskError(_NO_VOICE)
        idle.cancel.check()
        to.require_free()
