"""A stand-in for the sounddevice module, paced in real time, for faults that a virtual desk cannot show.

    with FakeSoundSystem() as system:       # one microphone and one speaker, 48 kHz only
        system.microphone.say(samples, 16_000)
        system.speaker.played               # mono, at system.speaker.rate_hz

    with FakeSoundSystem([]) as system:     # no devices
        usb = system.plug(FakeDevice("USB", inputs=4, start_delay_s=0.5))
        usb.stall()
        system.unplug(usb)

Like PortAudio, it lists the devices that were there when it was last initialised, and the first of
each kind is the default. Close every `Microphone` and `Speaker` before the block ends.
"""

import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import soxr

from voicedesk.audio.device import discovery, portaudio, system_defaults

_ABSENT = object()


def wait_until(condition, timeout_s=20.0):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {timeout_s} s"
        time.sleep(0.005)


class PortAudioError(Exception):
    pass


@dataclass(eq=False)
class FakeDevice:
    name: str
    inputs: int = 0
    outputs: int = 0
    rate_hz: int = 48_000
    """The only rate that it accepts."""
    start_delay_s: float = 0.0
    """The time from opening to the first block."""
    latency_s: float = 0.02
    busy: bool = False
    """Whether it refuses to open."""
    host: str = "Core Audio"

    def __post_init__(self):
        self.times_opened = 0
        self._streams = []
        self._lock = threading.Lock()
        self._uncaptured = np.zeros((0, self.inputs), np.float32)
        self._played = []

    status = None
    """PortAudio's flags for the next block."""

    @property
    def is_open(self):
        return bool(self._streams)

    @property
    def is_saying(self):
        """Whether some of what was said has yet to be captured."""
        return len(self._uncaptured) > 0

    @property
    def played(self):
        """All that this speaker has been given, silence included: its first channel."""
        return np.concatenate([np.zeros(0, np.float32), *self._played])

    def say(self, samples, rate_hz):
        """Queues mono or (frames, channels) audio, and returns at once. It waits for an open stream."""
        frames = soxr.resample(samples, rate_hz, self.rate_hz) if rate_hz != self.rate_hz else samples
        frames = np.broadcast_to(frames.reshape(len(frames), -1), (len(frames), self.inputs))
        with self._lock:
            self._uncaptured = np.concatenate([self._uncaptured, frames])

    def stall(self):
        """Makes the streams that are open now stay open, but never call back again."""
        for stream in list(self._streams):
            stream.stalled = True

    def _capture(self, block):
        with self._lock:
            captured, self._uncaptured = np.split(self._uncaptured, [len(block)])
        block[:] = 0
        block[: len(captured)] = captured[:, : block.shape[1]]


class _FakeStream:
    def __init__(self, device, is_input, channels, blocksize, callback, finished_callback):
        self.latency = device.latency_s
        self.stalled = False
        self.ending = threading.Event()
        self._device, self._is_input, self._shape = device, is_input, (blocksize, channels)
        self._callback, self._finished_callback = callback, finished_callback
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self):
        self._device._streams.append(self)
        self._device.times_opened += 1
        self._thread.start()

    def close(self):
        self.ending.set()
        self._thread.join()
        self._device._streams.remove(self)

    def _run(self):
        block = np.empty(self._shape, np.float32)
        block_s = len(block) / self._device.rate_hz
        due = time.monotonic() + self._device.start_delay_s
        while not self.ending.wait(max(0, due - time.monotonic())):
            due = max(due + block_s, time.monotonic() + block_s / 2)  # catches up without a burst
            if not self.stalled:
                self._run_callback(block)
        self._finished_callback()

    def _run_callback(self, block):
        block[:] = np.nan  # PortAudio reuses its buffers and does not clear them
        if self._is_input:
            self._device._capture(block)
        status, self._device.status = self._device.status, None
        self._callback(block, len(block), None, status)
        if not self._is_input:
            self._device._played.append(block[:, 0].copy())


class FakeSoundSystem:
    PortAudioError = PortAudioError
    WasapiSettings = dict

    def __init__(self, devices=None):
        if devices is None:
            devices = [FakeDevice("Test microphone", inputs=1), FakeDevice("Test speaker", outputs=2)]
        self._plugged = list(devices)
        self._listed = list(devices)
        self._chosen = None
        self.responsive = threading.Event()
        """Clear it, and opening a stream hangs until it is set again."""
        self.responsive.set()

    def __enter__(self):
        self._real = sys.modules.get("sounddevice", _ABSENT)
        sys.modules["sounddevice"] = self
        self._patches = ExitStack()
        self._patches.enter_context(patch.object(system_defaults, "default_device_id", self._default_id))
        self._patches.enter_context(patch.object(discovery, "_scanned_defaults", []))
        return self

    def __exit__(self, *_):
        self.responsive.set()
        try:
            portaudio.submit(lambda: None).result()
            wait_until(lambda: not any(device.is_open for device in self._listed))
        finally:
            self._patches.close()
            del sys.modules["sounddevice"]
            if self._real is not _ABSENT:
                sys.modules["sounddevice"] = self._real

    @property
    def microphone(self):
        return next(device for device in self._plugged if device.inputs)

    @property
    def speaker(self):
        return next(device for device in self._plugged if device.outputs)

    def plug(self, device):
        self._plugged.append(device)
        return device

    def make_default(self, device):
        """Plugs a device in as Windows and macOS do a headset. Open streams stay on the old default."""
        self._plugged.insert(0, device)
        self._chosen = device
        return device

    def _default_id(self, *, is_input):
        chosen = self._chosen
        return (
            chosen.name if chosen in self._plugged and (chosen.inputs if is_input else chosen.outputs) else ""
        )

    def unplug(self, device):
        self._plugged.remove(device)
        for stream in list(device._streams):
            stream.ending.set()

    # The rest is what voicedesk uses of sounddevice.

    def _terminate(self):
        assert not any(device.is_open for device in self._listed), "PortAudio would free an open stream"
        self._listed = []

    def _initialize(self):
        self._listed = list(self._plugged)

    def query_hostapis(self):
        return tuple(map(self._host, dict.fromkeys(device.host for device in self._listed)))

    def _host(self, name):
        indices = [index for index, device in enumerate(self._listed) if device.host == name]
        return {
            "name": name,
            "devices": indices,
            "default_input_device": next((index for index in indices if self._listed[index].inputs), -1),
            "default_output_device": next((index for index in indices if self._listed[index].outputs), -1),
        }

    def query_devices(self, index):
        device = self._listed[index]
        return {
            "name": device.name,
            "max_input_channels": device.inputs,
            "max_output_channels": device.outputs,
            "default_samplerate": float(device.rate_hz),
        }

    def InputStream(self, **options):
        return self._open(True, **options)

    def OutputStream(self, **options):
        return self._open(False, **options)

    def _open(self, is_input, *, device, samplerate, channels, blocksize, callback, finished_callback, **_):
        self.responsive.wait()
        device = self._listed[device]
        if device.busy or device not in self._plugged:
            raise PortAudioError("Error opening stream: Device unavailable", -9985)
        if samplerate != device.rate_hz:
            raise PortAudioError("Error opening stream: Invalid sample rate", -9997)
        if not 1 <= channels <= (device.inputs if is_input else device.outputs):
            raise PortAudioError("Error opening stream: Invalid number of channels", -9998)
        return _FakeStream(device, is_input, channels, blocksize, callback, finished_callback)
