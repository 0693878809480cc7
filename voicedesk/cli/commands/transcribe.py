"""`transcribe`: speech to text or subtitles."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path

from voicedesk.audio.files import AudioFileError, read_audio
from voicedesk.audio.timeline import Timeline
from voicedesk.cli.console import as_json, show, warn
from voicedesk.cli.loading import load_pipeline, read_settings
from voicedesk.config.settings import Settings
from voicedesk.engines.common.subtitles import subtitles
from voicedesk.engines.common.transcription import (
    on_timeline,
    times_as_json,
    unheard_as_json,
    unheard_notice,
)
from voicedesk.engines.protocols import Transcript
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.storage.files import check_writable, format_suffix, write_atomically
from voicedesk.text.dictation import clean_up, for_dictation, pieces_of

_SUBTITLES = {".srt": "srt", ".vtt": "vtt"}
_JSON = (".json", ".jsonl", ".ndjson")
_TEXT = ("", ".txt", ".text", ".md", ".log")


def run(options: Namespace) -> int:
    _settle_format(options)
    settings, results, failures = cache(read_settings), list[str](), 0
    put = show if options.out is None else results.append
    with ExitStack() as stack:
        pipeline = cache(lambda: stack.enter_context(load_pipeline(options, settings(), ["asr"])))
        for file in options.files:
            try:
                dictation = settings() if options.dictation else None
                put(_result(file, _transcribe_file(file, pipeline, dictation), dictation, options))
            except AudioFileError as error:
                failures += 1
                warn(str(error))
                if options.json:
                    put(as_json({"file": file, "error": str(error)}))
    if options.out is not None and failures < len(options.files):
        _save(Path(options.out), "".join(f"{result}\n" for result in results))
    return int(bool(failures))


def _settle_format(options: Namespace) -> None:
    """Takes the format from the name of `--out`, and refuses what cannot work before any work is done."""
    if options.out is not None:
        out = Path(options.out)
        _check_out(out, options.files)
        suffix = format_suffix(out)
        if suffix not in (*_SUBTITLES, *_JSON, *_TEXT):
            raise UsageError(
                f"A transcript is not saved as {suffix}. End {out} in .txt, .srt, .vtt or .json."
            )
        if named := _SUBTITLES.get(suffix):
            if options.json or options.format not in (None, named):
                raise UsageError(f"{out} is a name for {named}. Change its ending, or leave out the format.")
            if len(options.files) > 1:
                raise UsageError(f"{out} can hold the subtitles of one recording. Give one at a time.")
            options.format = named
        options.json |= suffix in _JSON
    options.format = options.format or "text"
    if options.dictation and options.format != "text":
        raise UsageError("--dictation gives text without times, so it cannot make subtitles. Leave it out.")


def _check_out(out: Path, files: list[str]) -> None:
    for file in files:
        with suppress(OSError):
            if out.is_file() and out.samefile(file):
                raise UsageError(f"{out} is the recording itself. Choose another file for --out.")
    with _explaining_failure(out):
        check_writable(out)


def _save(out: Path, text: str) -> None:
    try:
        with _explaining_failure(out):
            write_atomically(out, text.encode(errors="surrogateescape"))  # a file's name may not be UTF-8
    except VoicedeskError:
        show(text.removesuffix("\n"))  # it may have taken an hour
        raise


@contextmanager
def _explaining_failure(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VoicedeskError(f"Cannot write {out}: {error.strerror}. Choose another file.") from error


def _transcribe_file(file: str, pipeline: Callable[[], Pipeline], dictation: Settings | None) -> Transcript:
    timeline = Timeline()
    blocks = read_audio(file, timeline=timeline)
    first = list(islice(blocks, 1))  # a mistyped name should not wait for a model, let alone a download
    recognizer = for_dictation(pipeline().recognizer, dictation) if dictation else None
    transcript = on_timeline(pipeline().transcribe(chain(first, blocks), recognizer=recognizer), timeline)
    if transcript.unheard:
        warn(f"{file}: {unheard_notice(transcript.unheard)} Listen there, or try another --asr.")
    return transcript


def _result(file: str, transcript: Transcript, dictation: Settings | None, options: Namespace) -> str:
    if options.format != "text":
        text = subtitles(transcript.words, options.format)
    else:
        text = clean_up(pieces_of(transcript), dictation) if dictation else transcript.text
    if options.json:
        result: dict[str, object] = {"file": file, "text": text}
        if options.words:
            result["words"] = [
                {"text": word.text, **times_as_json(word.start_s, word.end_s)} for word in transcript.words
            ]
        return as_json(result | unheard_as_json(transcript))
    if len(options.files) == 1:
        return text
    return f"{file}: {text}" if options.format == "text" else f"==> {file} <==\n{text}"
