"""Finding and opening microphones and speakers."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Literal, TypeVar

from voicedesk.audio.channels import Frames
from voicedesk.audio.device import portaudio, system_defaults
from voicedesk.errors import VoicedeskError

Kind = Literal["microphone", "speaker"]
Rescan = Literal["never", "if idle", "always"]
"""When PortAudio may be restarted to find a missing device. That interrupts every open stream."""

PORTAUDIO_TIMEOUT_S = 10.0
_BLOCK_S = 0.01
# A microphone hands over each block as it fills, so a deep buffer only guards against overflow.
# A speaker's buffer is all delay, but at 20 ms it underruns when another thread keeps the GIL.
_BUFFER_S: dict[Kind, float] = {"microphone": 0.1, "speaker": 0.03}
_WASAPI = "Windows WASAPI"
NONE_FOUND: dict[Kind, str] = {
    "microphone": "No microphone was found. Plug one in and try again; typing works without one.",
    "speaker": "No speaker was found. Plug in a speaker or headphones and try again.",
}

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")
# Only PortAudio's thread touches these.
_open_streams: set["Stream"] = set()
_scanned_defaults: list[str] = []


class AudioDeviceError(VoicedeskError):
    """A microphone or speaker is missing, lost or stalled."""


@dataclass(frozen=True)
class Device:
    """A microphone or speaker, with its channel count and default sample rate."""

    name: str
    channels: int
    rate_hz: int
    is_default: bool
    _index: int = field(default=-1, repr=False, compare=False)
    _host: str = field(default="", repr=False, compare=False)


def microphones() -> list[Device]:
    """Lists the microphones, after a rescan unless something is being recorded or played. Blocks."""
    return _call_portaudio(lambda: _rescan_and_list("microphone"))


def speakers() -> list[Device]:
    """Lists the speakers, after a rescan unless something is being recorded or played. Blocks."""
    return _call_portaudio(lambda: _rescan_and_list("speaker"))


def resolve_device(devices: list[Device], name: str) -> Device | None:
    """Returns the device called `name`, or else the default one, or None if there is neither."""
    named = [device for device in devices if device.name == name]
    return next(iter(named or [device for device in devices if device.is_default]), None)


def follow_defaults() -> None:
    """Evicts every stream if the system has a new default device, unless a turn is using one. Never blocks.

    A reply must not move, since the new default may be the loudspeakers that replace lost headphones.
    """
    portaudio.submit(_follow_defaults)


@dataclass(eq=False)
class Stream:
    """An open PortAudio stream, at its device's own sample rate."""

    kind: Kind
    callback: Callable[["Stream", Frames], None]
    """The audio callback: it reads a microphone's block, or fills a speaker's zeroed one."""
    in_use: Callable[[], bool]
    """Whether closing the stream for a rescan would interrupt a recording or playback."""
    in_turn: Callable[[], bool]
    """Like `in_use`, but for hands-free listening, which would put a rescan off all day."""
    on_ended: Callable[[], None]

    device: Device = field(init=False)
    latency_s: float = field(default=0.0, init=False)
    blocks: int = field(default=0, init=False)
    underflowed: bool = field(default=False, init=False)
    """Whether the device ran out of audio before the latest block."""
    overflowed: bool = field(default=False, init=False)
    """Whether the device dropped audio before the latest block."""
    ended: bool = field(default=False, init=False)
    evicted: bool = field(default=False, init=False)
    """Whether the stream was closed for a rescan, and so can be opened again."""
    _native: Any = field(default=None, init=False)

    def open(self, name: str, *, rescan: Rescan, or_default: bool = True) -> None:
        """Opens the named device, or else the default one. `rescan` is for when the first does not open."""
        try:
            _call_portaudio(lambda: self._open([name, ""] if or_default else [name], rescan))
        except AudioDeviceError:
            self.close()  # a driver that hung may yet succeed
            raise

    def close(self) -> None:
        """Closes the stream without waiting. The device is released before any later stream opens."""
        portaudio.submit(self._close)

    def _open(self, names: list[str], rescan: Rescan) -> None:
        if rescan != "never":
            _follow_defaults()
            with suppress(AudioDeviceError):
                self._start_first(_matching(self.kind, names[0]))
                return
            _rescan(force=rescan == "always")
        self._start_first(list(dict.fromkeys(each for name in names for each in _matching(self.kind, name))))

    def _start_first(self, devices: list[Device]) -> None:
        failure = NONE_FOUND[self.kind]
        for device in devices:
            try:
                self._start(device)
                return
            except _sounddevice().PortAudioError as error:
                self._close()
                failure = (
                    f"Cannot open the {self.kind} “{device.name}” ({error.args[0]}). "
                    "Close other programs that use it, or choose another."
                )
        raise AudioDeviceError(failure)

    def _start(self, device: Device) -> None:
        sounddevice = _sounddevice()
        is_input = self.kind == "microphone"
        self.device = device
        self._native = (sounddevice.InputStream if is_input else sounddevice.OutputStream)(
            device=device._index,
            samplerate=device.rate_hz,
            channels=device.channels if is_input else min(device.channels, 2),
            dtype="float32",
            blocksize=round(device.rate_hz * _BLOCK_S),
            latency=_BUFFER_S[self.kind],
            extra_settings=sounddevice.WasapiSettings(auto_convert=True) if device._host == _WASAPI else None,
            callback=self._on_block,
            finished_callback=self._on_finished,
        )
        self.latency_s, self.ended = self._native.latency, False
        _open_streams.add(self)
        self._native.start()

    def _close(self) -> None:
        if self in _open_streams:
            _open_streams.remove(self)
            self._native.close()
            self._on_finished()

    def _on_block(self, block: Frames, frames: int, times: object, status: Any) -> None:
        # Callbacks copy through memoryviews and bytes. numpy would give up the GIL, and beside a
        # busy thread it takes 5 ms to get back: half a block for each call.
        if self.kind == "speaker":
            block.data.cast("B")[:] = bytes(block.nbytes)
        self.blocks += 1
        self.underflowed = bool(status and status.output_underflow)
        self.overflowed = bool(status and status.input_overflow)
        self.callback(self, block)

    def _on_finished(self) -> None:
        self.ended = True
        self.on_ended()


def _call_portaudio(job: Callable[[], _Result]) -> _Result:
    try:
        return portaudio.submit(job).result(PORTAUDIO_TIMEOUT_S)
    except TimeoutError:
        raise AudioDeviceError("The sound system does not answer. Restart it, or voicedesk.") from None
    except AudioDeviceError:
        raise
    except Exception as error:  # PortAudio's own error has no name until the import has succeeded
        _log.warning("PortAudio failed", exc_info=True)
        raise AudioDeviceError(f"The sound system failed ({error}). Check that it is running.") from error


def _sounddevice() -> ModuleType:
    try:
        return portaudio.load()
    except OSError as error:
        raise AudioDeviceError(
            f"Microphones and speakers need PortAudio. Install it with: {portaudio.install_command()}"
        ) from error


def _rescan(*, force: bool = False) -> None:
    """Restarts PortAudio, which is the only way to see new devices. No stream survives that."""
    if not force and any(stream.in_use() for stream in _open_streams):
        return
    for stream in list(_open_streams):
        stream.evicted = True
        stream._close()
    sounddevice = _sounddevice()
    _scanned_defaults[:] = _current_defaults()
    with suppress(sounddevice.PortAudioError):  # the last start may have failed
        sounddevice._terminate()
    sounddevice._initialize()


def _follow_defaults() -> None:
    if not _scanned_defaults:  # PortAudio has yet to start
        _scanned_defaults[:] = _current_defaults()
    elif not any(stream.in_turn() for stream in _open_streams) and _scanned_defaults != _current_defaults():
        _rescan(force=True)


def _current_defaults() -> list[str]:
    return [system_defaults.default_device_id(is_input=is_input) for is_input in (True, False)]


def _rescan_and_list(kind: Kind) -> list[Device]:
    _rescan()
    return _list(kind)


def _matching(kind: Kind, name: str) -> list[Device]:
    """Returns the device of that name, or the default one for an empty name, if there is one."""
    return [device for device in _list(kind) if (device.name == name if name else device.is_default)]


def _list(kind: Kind) -> list[Device]:
    sounddevice = _sounddevice()
    direction = "input" if kind == "microphone" else "output"
    hosts = sounddevice.query_hostapis()
    # Windows shows each device through four interfaces. WASAPI has the whole names and the least delay.
    hosts = [host for host in hosts if host["name"] == _WASAPI] or hosts
    defaults = [host[f"default_{direction}_device"] for host in hosts]
    found = {
        index: (host["name"], info)
        for host in hosts
        for index in host["devices"]
        if (info := sounddevice.query_devices(index))[f"max_{direction}_channels"]
    }
    default = next((index for index in [*defaults, *found] if index in found), None)
    devices: list[Device] = []
    for index, (host, info) in found.items():
        name = _unique(info["name"], taken={device.name for device in devices})
        channels = 2 if _is_alsa_plugin(host, name) else info[f"max_{direction}_channels"]
        channels = min(channels, info[f"max_{direction}_channels"])
        devices.append(
            Device(name, channels, round(info["default_samplerate"]), index == default, index, host)
        )
    return devices


def _unique(name: str, taken: set[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in [name, *numbered] if candidate not in taken)


def _is_alsa_plugin(host: str, name: str) -> bool:
    """Whether it is a device such as "default" or "pulse", which claims up to 128 duplicated channels."""
    return host == "ALSA" and "(hw:" not in name
