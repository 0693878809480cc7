"""Where a command's speech goes: to a file, or to the speaker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from voicedesk.audio.device.playback import Speaker
from voicedesk.audio.files import AudioWriter
from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings
from voicedesk.conversation.ports import AudioOutput


@contextmanager
def file_output(path: str | Path) -> Iterator[AudioOutput]:
    """Gives an output that writes a file, which replaces the old one only if the block ends well."""
    with AudioWriter(path) as file:
        yield RecordedOutput(file.write)


@contextmanager
def speaker_output(settings: Settings) -> Iterator[AudioOutput]:
    """Gives the user's speaker. Raises `AudioDeviceError` if it cannot be opened."""
    with closing(Speaker(settings.speaker, on_notice=warn)) as speaker:
        speaker.open()
        yield speaker
