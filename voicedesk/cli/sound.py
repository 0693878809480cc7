"""Where a command's speech goes: to a file, or to the speaker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from voicedesk.audio.device.playback import Speaker
from voicedesk.audio.files import AudioWriter
from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.conversation.blocking import warm_voice
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import Voice, VoiceOptions
from voicedesk.runtime.worker import Worker


@contextmanager
def file_output(path: str | Path) -> Iterator[AudioOutput]:
    with AudioWriter(path) as file:
        yield RecordedOutput(file.write)


@contextmanager
def speaker_output(settings: Settings) -> Iterator[AudioOutput]:
    with closing(Speaker(settings.speaker, on_notice=warn)) as speaker:
        speaker.open()
        yield speaker


@contextmanager
def narrating(voice: Voice, voice_options: VoiceOptions) -> Iterator[Synthesizer]:
    with closing(Worker()) as worker:
        synthesizer = Synthesizer(voice, worker, voice_options)
        warm_voice(synthesizer)
        yield synthesizer
