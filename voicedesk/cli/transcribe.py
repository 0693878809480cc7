"""`transcribe`: speech to text or subtitles."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache
from itertools import chain, islice

from voicedesk.audio.files import AudioFileError, read_audio
from voicedesk.cli.choosing import read_settings
from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.engines import load_engines
from voicedesk.engines.protocols import Recognizer, Transcript
from voicedesk.engines.subtitles import subtitles
from voicedesk.engines.transcription import transcribe


def run(options: Namespace) -> int:
    @cache
    def recognizer() -> Recognizer:
        loaded: Recognizer = load_engines(options, read_settings(), ["asr"])["asr"].engine
        return loaded

    status = 0
    for file in options.files:
        try:
            _print(file, _transcribe_file(file, recognizer), options)
        except AudioFileError as error:
            status = 1
            warn(str(error))
            if options.json:
                show_json({"file": file, "error": str(error)})
    return status


def _transcribe_file(file: str, recognizer: Callable[[], Recognizer]) -> Transcript:
    blocks = read_audio(file)
    first = list(islice(blocks, 1))  # a mistyped name should not wait for a model, let alone a download
    return transcribe(recognizer(), chain(first, blocks))


def _print(file: str, transcript: Transcript, options: Namespace) -> None:
    plain = options.format == "text"
    text = transcript.text if plain else subtitles(transcript.words, options.format)
    if options.json:
        words = [
            {"text": word.text, "start": round(word.start_s, 3), "end": round(word.end_s, 3)}
            for word in transcript.words
        ]
        show_json({"file": file, "text": text} | ({"words": words} if options.words else {}))
    elif len(options.files) == 1:
        show(text)
    else:
        show(f"{file}: {text}" if plain else f"==> {file} <==\n{text}")
