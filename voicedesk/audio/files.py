"""Reading any audio file, and writing WAV."""

import io
import itertools
import os
import secrets
import shutil
import tempfile
import wave
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import av
import numpy as np
import soxr
from av.container import InputContainer

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.channels import Downmix, Frames
from voicedesk.audio.levels import limited
from voicedesk.audio.pcm import pcm_bytes
from voicedesk.errors import VoicedeskError

_LOWEST_RATE_HZ = 1_000
_FLOAT_HEADROOM = 16.0  # float recordings may rightly go past full scale
_LARGEST_WAV_BYTES = 2**32 - 64
_CONVERT = "Convert it to WAV or FLAC and try again."


class AudioFileError(VoicedeskError):
    """An audio file cannot be read or written."""


class _Unreadable(Exception):
    """Says why, for a caller that knows the file's name."""


def read_audio(path: str | os.PathLike[str], rate_hz: int = SPEECH_RATE_HZ) -> Iterator[Samples]:
    """A local file's sound as mono, about a second at a time. Errors come while iterating."""
    try:
        with Path(path).open("rb") as file:
            yield from decode_audio(file, str(path), rate_hz)
    except OSError as error:
        raise AudioFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode_audio(file: io.BufferedReader, name: str, rate_hz: int = SPEECH_RATE_HZ) -> Iterator[Samples]:
    """The same for a file that is open. `name` is what errors call it."""
    try:
        with _open_container(file) as container:
            for _, frames in itertools.groupby(_decode(container), _shape):
                yield from map(Downmix(), _seconds(_resample(frames, rate_hz), rate_hz))
    except _Unreadable as reason:
        raise AudioFileError(f"Cannot read {name}: {reason}") from None
    except av.error.PatchWelcomeError as error:
        raise AudioFileError(f"Cannot read {name}: its encoding is not supported. {_CONVERT}") from error
    except av.FFmpegError as error:
        raise AudioFileError(f"Cannot read {name}: it is not audio, or is damaged. {_CONVERT}") from error


def _open_container(file: io.BufferedReader) -> InputContainer:
    if not file.peek(1):
        raise _Unreadable("the file is empty. Record or copy it again.")
    # FFmpeg gets an open file and no protocols, so neither a name nor a playlist can lead it elsewhere.
    # It would still wait for hours for a live playlist to grow, so those formats are left out.
    formats = ",".join(av.formats_available - {"hls", "dash"})
    options = {"protocol_whitelist": "none", "format_whitelist": formats}
    return av.open(file, "r", container_options=options, metadata_errors="replace")


def _decode(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Skips damage and stops at a cut, unless that leaves nothing at all."""
    stream = container.streams.best("audio")
    if not isinstance(stream, av.AudioStream):
        raise _Unreadable("it has no audio track. Choose a recording or a video with sound.")
    damage, decoded = None, False
    for packet in _packets(container, stream):
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            damage = error
        else:
            decoded = decoded or bool(frames)
            yield from frames
    if damage and not decoded:
        raise damage


def _packets(
    container: InputContainer, stream: av.AudioStream
) -> Iterator["av.Packet[av.AudioStream] | None"]:
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        yield None  # drains the decoder, as the demuxer's last packet would have


def _shape(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _resample(frames: Iterable[av.AudioFrame], rate_hz: int) -> Iterator[Frames]:
    """Frames of one shape at the rate, their channels still apart."""
    resampler = av.AudioResampler(format="flt", rate=rate_hz)
    for frame in itertools.chain(frames, [None]):
        if frame and frame.sample_rate < _LOWEST_RATE_HZ:
            raise _Unreadable(f"its sample rate of {frame.sample_rate} Hz is too low to hold speech.")
        for piece in resampler.resample(frame):
            yield np.asarray(piece.to_ndarray(), np.float32).reshape(-1, piece.layout.nb_channels)


def _seconds(pieces: Iterable[Frames], rate_hz: int) -> Iterator[Frames]:
    held: list[Frames] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        if length >= rate_hz:
            joined = limited(np.concatenate(held), _FLOAT_HEADROOM)
            yield from np.array_split(joined, length // rate_hz)
            held, length = [], 0
    if length:
        yield limited(np.concatenate(held), _FLOAT_HEADROOM)


class WavWriter:
    """Writes 16-bit mono at the rate of the first write. The file appears only if the block succeeds."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._rate_hz = 0

    def __enter__(self) -> Self:
        with self._naming_errors(), ExitStack() as stack:
            self._wav = stack.enter_context(wave.open(stack.enter_context(_draft_of(self._path)), "wb"))
            self._wav.setparams((1, 2, SPEECH_RATE_HZ, 0, "NONE", ""))
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with suppress(OSError) if error else self._naming_errors():
            self._stack.__exit__(kind, error, trace)

    def write(self, samples: Samples, rate_hz: int) -> None:
        if not self._rate_hz:
            self._rate_hz = rate_hz
            self._wav.setframerate(rate_hz)
        if rate_hz != self._rate_hz:
            samples = soxr.resample(limited(samples), rate_hz, self._rate_hz)
        if 2 * (self._wav.tell() + len(samples)) > _LARGEST_WAV_BYTES:
            raise AudioFileError(f"Cannot write {self._path}: a WAV file holds 4 GB. Split the text.")
        with self._naming_errors():
            self._wav.writeframesraw(pcm_bytes(samples))

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise AudioFileError(f"Cannot write {self._path}: its folder is missing. Create it.") from error
        except OSError as error:
            raise AudioFileError(
                f"Cannot write {self._path}: {error.strerror}. Choose another path."
            ) from error


@contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    """A seekable file whose content becomes that of `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # a device or a pipe is written to, never replaced
        with path.open("wb") as target, tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, target)
        return
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".voicedesk-{secrets.token_hex(6)}.part")
    with draft.open("xb") as file:
        try:
            if path.exists():
                path.open("ab").close()  # renaming would ignore that the file is read-only
                shutil.copymode(path, draft)
            yield file
            file.close()
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                file.close()
            draft.unlink()
            raise
