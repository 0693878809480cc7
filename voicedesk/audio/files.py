"""Reading and writing audio files."""

import io
import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.channels import Downmix, Frames
from voicedesk.audio.encoding import ENCODINGS, Encoder
from voicedesk.audio.levels import clipped
from voicedesk.audio.timeline import Timeline
from voicedesk.errors import VoicedeskError
from voicedesk.storage.files import atomic_writer, format_suffix

_LOWEST_RATE_HZ = 1_000
_FLOAT_HEADROOM = 16.0  # float recordings may rightly go past full scale
_MAX_WAV_BYTES = 2**32 - 64
_CONTAINERS_TIMED_FROM_ZERO = {"mov", "matroska"}
_CONVERT_ADVICE = "Convert it to WAV or FLAC and try again."
_NO_TRACK = "it has no audio track. Choose a recording or a video with sound."


class AudioFileError(VoicedeskError):
    """An audio file cannot be read or written."""


class _Unreadable(Exception):
    """The reason why a file cannot be read. The caller adds the file's name."""


def read_audio(
    path: str | os.PathLike[str], rate_hz: int = SPEECH_RATE_HZ, timeline: Timeline | None = None
) -> Iterator[Samples]:
    """Yields a local file's audio as mono, about a second at a time. Errors are raised while iterating.

    With a `timeline`, gaps in the audio become short pauses, and each part's time is recorded there.
    """
    try:
        with Path(path).open("rb") as file:
            yield from decode_audio(file, str(path), rate_hz, timeline)
    except OSError as error:
        raise AudioFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode_audio(
    file: io.BufferedReader, name: str, rate_hz: int = SPEECH_RATE_HZ, timeline: Timeline | None = None
) -> Iterator[Samples]:
    """Yields an open file's audio, as `read_audio` does. `name` is what error messages call the file."""
    try:
        with _open_container(file) as container:
            for frames, pause_s in _runs(container, timeline):
                if pause_s:
                    yield np.zeros(round(pause_s * rate_hz), np.float32)
                yield from map(Downmix(), _one_second_blocks(_resample(frames, rate_hz), rate_hz))
    except _Unreadable as reason:
        raise AudioFileError(f"Cannot read {name}: {reason}") from None
    except av.error.PatchWelcomeError as error:
        raise AudioFileError(
            f"Cannot read {name}: its encoding is not supported. {_CONVERT_ADVICE}"
        ) from error
    except av.FFmpegError as error:
        raise AudioFileError(
            f"Cannot read {name}: it is not audio, or is damaged. {_CONVERT_ADVICE}"
        ) from error


def audio_length_s(path: Path) -> float | None:
    """Returns the length that a file states, or None. It may be an estimate, as in an MP3."""
    with (
        suppress(OSError, av.FFmpegError, _Unreadable),
        path.open("rb") as file,
        _open_container(file) as media,
    ):
        return media.duration / av.time_base if media.duration and media.duration > 0 else None
    return None


def _open_container(file: io.BufferedReader) -> InputContainer:
    if not file.peek(1):
        raise _Unreadable("the file is empty. Record or copy it again.")
    # FFmpeg gets an open file and no protocols, so neither a name nor a playlist can lead it elsewhere.
    # It would still wait for hours for a live playlist to grow, so those formats are left out.
    formats = ",".join(av.formats_available - {"hls", "dash"})
    options = {"protocol_whitelist": "none", "format_whitelist": formats}
    return av.open(file, "r", container_options=options, metadata_errors="replace")


def _runs(
    container: InputContainer, timeline: Timeline | None
) -> Iterator[tuple[Iterator[av.AudioFrame], float]]:
    """Yields runs of frames with one format and no gap, each with the seconds of pause that precede it."""
    # FFmpeg names no best track if none has begun within the seconds that it probes.
    stream = container.streams.best("audio") or next(iter(container.streams.audio), None)
    if not isinstance(stream, av.AudioStream):
        raise _Unreadable(_NO_TRACK)
    origin_s, tick_s = _origin_s(container), float(stream.time_base or 0)
    gaps, pause_s = 0, 0.0

    def run_key(frame: av.AudioFrame) -> tuple[object, ...]:
        nonlocal gaps, pause_s
        if frame.sample_rate < _LOWEST_RATE_HZ:
            raise _Unreadable(f"its sample rate of {frame.sample_rate} Hz is too low to hold speech.")
        if timeline:
            timestamp_s = None if frame.pts is None else frame.pts * tick_s - origin_s
            pause_s = timeline.follow(timestamp_s, frame.samples / frame.sample_rate)
            gaps += bool(pause_s)
        return gaps, frame.format.name, frame.layout.name, frame.sample_rate

    for _, frames in itertools.groupby(_decode(container, stream), run_key):
        yield frames, pause_s


def _origin_s(container: InputContainer) -> float:
    """Returns the timestamp that a player shows as 0:00, which is that of the earliest track.

    A sound track alone in MP4 or Matroska keeps its delay, as it lines up with a picture kept elsewhere.
    """
    has_video = any(Disposition.attached_pic not in each.disposition for each in container.streams.video)
    if not has_video and container.format.name.split(",")[0] in _CONTAINERS_TIMED_FROM_ZERO:
        return 0
    return (container.start_time or 0) / av.time_base


def _decode(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Yields frames, skipping damaged packets and stopping at a truncation. Raises if that leaves none."""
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
    if not decoded and not stream.sample_rate:
        raise _Unreadable(_NO_TRACK)


def _packets(
    container: InputContainer, stream: av.AudioStream
) -> Iterator["av.Packet[av.AudioStream] | None"]:
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        yield None  # drains the decoder, as the demuxer's last packet would have


def _resample(frames: Iterable[av.AudioFrame], rate_hz: int) -> Iterator[Frames]:
    """Resamples frames of one format to `rate_hz`, keeping their channels apart."""
    resampler = av.AudioResampler(format="flt", rate=rate_hz)
    for frame in itertools.chain(frames, [None]):
        for piece in resampler.resample(frame):
            yield np.asarray(piece.to_ndarray(), np.float32).reshape(-1, piece.layout.nb_channels)


def _one_second_blocks(pieces: Iterable[Frames], rate_hz: int) -> Iterator[Frames]:
    pending: list[Frames] = []
    length = 0
    for piece in pieces:
        pending.append(piece)
        length += len(piece)
        if length >= rate_hz:
            joined = clipped(np.concatenate(pending), _FLOAT_HEADROOM)
            yield from np.array_split(joined, length // rate_hz)
            pending, length = [], 0
    if length:
        yield clipped(np.concatenate(pending), _FLOAT_HEADROOM)


class AudioWriter:
    """Writes mono in the format that the file's name says, or else WAV, at the rate of the first write.

    The file appears only if the `with` block succeeds.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        if (suffix := format_suffix(self._path) or ".wav") not in ENCODINGS:
            raise AudioFileError(
                f"Cannot write {path}: speech is not saved as {suffix}. "
                f"End the name in one of {', '.join(ENCODINGS)}."
            )
        self._encoding = ENCODINGS[suffix]
        self._lock = threading.Lock()  # Ctrl+C may end the block while the voice's thread is writing
        self._is_open = False

    def __enter__(self) -> Self:
        with self._translating_errors(), ExitStack() as stack:
            self._file = stack.enter_context(atomic_writer(self._path))
            self._encoder = Encoder(self._file, self._encoding)
            stack.callback(self._encoder.close)
            self._stack, self._is_open = stack.pop_all(), True
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._lock:
            self._is_open = False
        if error:
            with suppress(OSError, av.FFmpegError):
                self._stack.__exit__(kind, error, trace)
        else:
            with self._translating_errors(), self._stack:
                self._encoder.finish()

    def write(self, samples: Samples, rate_hz: int) -> None:
        with self._lock, self._translating_errors():
            if not self._is_open:
                return
            self._encoder.write(samples, rate_hz)
            if self._encoding.container in ("wav", "aiff") and self._file.tell() > _MAX_WAV_BYTES:
                raise AudioFileError(
                    f"Cannot write {self._path}: such a file holds 4 GB. End the name in .flac or .mp3."
                )

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise AudioFileError(f"Cannot write {self._path}: its folder is missing. Create it.") from error
        except (OSError, av.FFmpegError) as error:
            raise AudioFileError(
                f"Cannot write {self._path}: {error.strerror}. Choose another path."
            ) from error
