"""`transcribe`: speech to text or subtitles."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice

from voicedesk.audio.files import AudioFileError, read_audio
from voicedesk.audio.timeline import Timeline
from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.loading import load_pipeline, read_settings
from voicedesk.engines.common.subtitles import subtitles
from voicedesk.engines.common.transcription import (
    on_timeline,
    times_as_json,
    unheard_as_json,
    unheard_notice,
)
from voicedesk.engines.protocols import Transcript
from voicedesk.pipeline.pipeline import Pipeline


def run(options: Namespace) -> int:
    status = 0
    with ExitStack() as stack:
        pipeline = cache(lambda: stack.enter_context(load_pipeline(options, read_settings(), ["asr"])))
        for file in options.files:
            try:
                _print(file, _transcribe_file(file, pipeline), options)
            except AudioFileError as error:
                status = 1
                warn(str(error))
                if options.json:
                    show_json({"file": file, "error": str(error)})
    return status


def _transcribe_file(file: str, pipeline: Callable[[], Pipeline]) -> Transcript:
    timeline = Timeline()
    blocks = read_audio(file, timeline=timeline)
    first = list(islice(blocks, 1))  # a mistyped name should not wait for a model, let alone a download
    return on_timeline(pipeline().transcribe(chain(first, blocks)), timeline)


def _print(file: str, transcript: Transcript, options: Namespace) -> None:
    plain = options.format == "text"
    text = transcript.text if plain else subtitles(transcript.words, options.format)
    if transcript.unheard:
        warn(f"{file}: {unheard_notice(transcript.unheard)} Listen there, or try another --asr.")
    if options.json:
        result: dict[str, object] = {"file": file, "text": text}
        if options.words:
            result["words"] = [
                {"text": word.text, **times_as_json(word.start_s, word.end_s)} for word in transcript.words
            ]
        show_json(result | unheard_as_json(transcript))
    elif len(options.files) == 1:
        show(text)
    else:
        show(f"{file}: {text}" if plain else f"==> {file} <==\n{text}")
