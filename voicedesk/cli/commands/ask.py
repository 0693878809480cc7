"""`ask` and `demo`: one turn."""

import time
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from voicedesk import paths
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.files import read_audio
from voicedesk.cli.console import read_text, show, warn
from voicedesk.cli.dry_run import dry_run
from voicedesk.cli.loading import load_pipeline, read_settings, resolve_conversation_options
from voicedesk.cli.terminal_chat import TerminalChat, open_output, warning_of_new_alarms
from voicedesk.conversation.listening import MAX_RECORDING_S
from voicedesk.engines.common.transcription import unheard_as_json, unheard_notice
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import ROLES
from voicedesk.pipeline.chat_session import Response, checked_question
from voicedesk.pipeline.pipeline import Pipeline


def run(options: Namespace) -> int:
    if options.command == "demo":
        options.audio, options.profile = paths.QUESTION_CLIP, options.profile or "light"
    settings = read_settings()
    resolve_conversation_options(options, settings)
    speech = None if options.audio is None else _read_recording(options.audio)
    typed = checked_question(read_text(options.text)) if speech is None else ""
    if options.command == "ask" and options.dry_run:
        if speech is not None:
            with load_pipeline(options, settings, ["asr"]) as pipeline:
                typed = _recognise(speech, options.audio, pipeline)[0]
        return dry_run([typed], options, settings)
    with warning_of_new_alarms():
        with ExitStack() as stack:
            speaker = open_output(options, settings, stack)
            roles = ROLES if speech is not None else ("llm", "tts")
            pipeline = stack.enter_context(load_pipeline(options, settings, roles, options.voice))
            chat = TerminalChat(pipeline, speaker, options)
            request, unheard, recognition_ms = (
                (typed, {}, 0) if speech is None else _recognise(speech, options.audio, pipeline)
            )
            response, failure = chat.answer(request, speech) if request else (Response(""), None)
            response = _after_recognition(response, recognition_ms)
            if failure:  # raised within the block, so that a file at --out is not replaced
                chat.report(request, response, unheard)
                raise failure
        chat.report(request, response, unheard)
    if options.command == "demo" and options.out:
        (warn if options.json else show)(f"The spoken reply is in {options.out}")
    return 1 if unheard and not request else 0


def _read_recording(path: str) -> Samples:
    blocks, length = [np.zeros(0, np.float32)], 0
    for block in read_audio(path):
        blocks.append(block)
        length += len(block)
        if length > MAX_RECORDING_S * SPEECH_RATE_HZ:
            raise VoicedeskError(
                f"{path} is over {MAX_RECORDING_S // 60} minutes long, the limit for a question. "
                "`voicedesk transcribe` takes any length."
            )
    return np.concatenate(blocks)


def _recognise(speech: Samples, path: str, pipeline: Pipeline) -> tuple[str, dict[str, object], int]:
    """Returns the words, the JSON field for any speech without words, and the milliseconds taken."""
    began_at = time.monotonic()
    transcript = pipeline.transcribe(speech)
    if transcript.unheard:
        warn(f"{path}: {unheard_notice(transcript.unheard)} Record it again, or try another --asr.")
    elif not transcript.text:
        warn(f"There is no speech in {path}.")
    return transcript.text, unheard_as_json(transcript), round(1000 * (time.monotonic() - began_at))


def _after_recognition(response: Response, recognition_ms: int) -> Response:
    timings = response.timings
    timings = replace(timings, asr=timings.asr + recognition_ms, wait=timings.wait + recognition_ms)
    return replace(response, timings=timings)
