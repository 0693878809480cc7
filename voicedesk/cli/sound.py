"""Where a command's speech goes: to a file, or to the speaker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from voicedesk.audio.files import AudioWriter
from voicedesk.audio.playback import Speaker
from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cli.console import warn
from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.one_off import warm_voice
from voicedesk.conversation.ports import AudioOutput
from voicedesk.engines.protocols import Delivery, Voice
from voicedesk.runtime.worker import Worker
from voicedesk.settings import Settings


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
def narrating(voice: Voice, delivery: Delivery) -> Iterator[Narrator]:
    with closing(Worker()) as worker:
        narrator = Narrator(voice, worker, delivery)
        warm_voice(narrator)
        yield narrator
