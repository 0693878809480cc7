"""`voices add`: a recording, the speaker's consent, and its words."""

import math
import sys
from argparse import Namespace
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from voicedesk.audio import Samples
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import AudioDeviceError
from voicedesk.cli.console import inquire, read_text, warn
from voicedesk.cli.loading import load_pipeline, read_settings
from voicedesk.config.settings import Settings
from voicedesk.errors import VoicedeskError
from voicedesk.voices.clips import PASSAGE, RECORDING_S, at_speech_rate, read_clip, record_clip
from voicedesk.voices.saved import SavedVoice, SavedVoices, checked_transcript

if TYPE_CHECKING:
    from voicedesk.pipeline.pipeline import Pipeline


def add_voice(options: Namespace) -> SavedVoice:
    """Saves a new voice. All checks that can come before the recording do."""
    saved, settings = SavedVoices(), read_settings()
    name = saved.free_name(options.name)
    transcript = "" if options.transcript is None else checked_transcript(read_text(options.transcript))
    clip = None if options.source is None else read_clip(options.source)
    consented_at = _confirm_consent(options)
    with nullcontext() if transcript else load_pipeline(options, settings, ["asr"]) as pipeline:
        if clip is None:
            clip = _record(settings, transcript or PASSAGE)
        if pipeline:
            transcript = _transcribe(clip, pipeline)
    return saved.add(name, clip, transcript, consented_at)


def _confirm_consent(options: Namespace) -> datetime:
    question = "Is this your own voice, or has the speaker agreed to have it copied? [y/N]"
    if not options.speaker_consents and inquire(question).lower() not in ("y", "yes"):
        raise VoicedeskError(
            "Nothing was saved. A voice may be copied only with its speaker's consent; "
            "confirm that you have it with --speaker-consents."
        )
    return datetime.now(UTC).replace(microsecond=0)


def _record(settings: Settings, passage: str) -> Samples:
    warn(f"Read this aloud in your usual voice: {passage}")
    inquire(f"Press Enter to record {RECORDING_S} seconds.")
    shown = RECORDING_S + 1

    def count_down(seconds: float) -> bool:
        nonlocal shown
        if seconds and (left := math.ceil(RECORDING_S - seconds)) < shown:
            print(f"{'Recording: ' * (shown > RECORDING_S)}{left} ", end="", file=sys.stderr, flush=True)
            shown = left
        return True

    try:
        with closing(Microphone(settings.microphone, settings.microphone_channel, on_notice=warn)) as device:
            return record_clip(device, count_down)
    except AudioDeviceError as error:
        raise VoicedeskError(f"Nothing was recorded; --from FILE takes a recording. {error}") from error
    finally:
        if shown <= RECORDING_S:
            print(file=sys.stderr)


def _transcribe(clip: Samples, pipeline: "Pipeline") -> str:
    if not (heard := pipeline.transcribe(at_speech_rate(clip)).text):
        raise VoicedeskError(
            "No words were heard in the recording. If it does hold speech, give its words with --transcript."
        )
    return inquire(f"Heard: {heard}\nPress Enter if that is right, or type the exact words:") or heard
