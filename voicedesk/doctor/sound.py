"""Whether the devices are there and open, and whether the microphone hears anything."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.device import discovery
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import NONE_FOUND, AudioDeviceError, Device, Kind
from voicedesk.audio.device.headsets import is_bluetooth_headset
from voicedesk.audio.device.playback import Speaker
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.desktop import permissions
from voicedesk.doctor.checks import Check, Status

LEVEL_TEST_S = 3
_WINDOW_SAMPLES = SPEECH_RATE_HZ // 10
_QUIET_DB = -50  # below this, voice detection starts to miss speech
_CLIPPED_SHARE = 0.01


def check_devices(settings: Settings, speaker: Speaker) -> Iterator[Check]:
    try:
        microphones, speakers = discovery.microphones(), discovery.speakers()
    except AudioDeviceError as error:
        yield Check.failed("sound", "sound system", error)
        return
    yield _check_choice("microphone", microphones, settings.microphone)
    try:
        if speakers:
            speaker.open()
        yield _check_choice("speaker", speakers, settings.speaker)
    except AudioDeviceError as error:
        yield Check.failed("sound", "speaker", error)
    pair = (
        discovery.resolve_device(microphones, settings.microphone),
        discovery.resolve_device(speakers, settings.speaker),
    )
    if is_bluetooth_headset(*pair):
        yield Check(
            "sound",
            "headset",
            "warning",
            "The microphone and the speaker seem to be one Bluetooth headset, "
            "which sounds worse while its microphone is open.",
            "In Settings, choose another microphone, or turn its standby off.",
        )


def check_level(microphone: Microphone, on_level: Callable[[float], None], cancel: CancelToken) -> Check:
    """Records for a few seconds and keeps nothing. `on_level` is given each block's level in dBFS."""
    blocks: list[Samples] = []
    try:
        with closing(microphone.record(pre_roll=False)) as recording:
            while sum(map(len, blocks)) < LEVEL_TEST_S * SPEECH_RATE_HZ:
                cancel.check()
                if (samples := recording.read(0.1)).size:
                    blocks.append(samples)
                    on_level(_decibels(samples))
    except AudioDeviceError as error:
        return Check.failed("sound", "microphone level", permissions.microphone().fix or error)
    return Check("sound", "microphone level", *_assess_level(np.concatenate(blocks)))


def _assess_level(samples: Samples) -> tuple[Status, str, str]:
    loudest_db = max(map(_decibels, np.array_split(samples, len(samples) // _WINDOW_SAMPLES)))
    if loudest_db == -math.inf:
        unmute = "If you spoke, it is muted: check its switch, and the input in the system's sound settings."
        return "warning", "It gave pure silence.", permissions.microphone().fix or unmute
    level = f"The loudest sound was at {loudest_db:.0f} dBFS"
    if loudest_db < _QUIET_DB:
        fix = "If you spoke, move closer, raise the system's input volume, or choose another microphone."
        return "warning", f"{level}, too quiet for speech.", fix
    if np.mean(np.abs(samples) > 0.98) > _CLIPPED_SHARE:
        return "warning", f"{level}, and distorted.", "Lower the system's input volume, or move back."
    return "ok", f"{level}.", ""


def _decibels(samples: Samples) -> float:
    spread = float(samples.std())  # a steady offset is no sound
    return 20 * math.log10(spread) if spread else -math.inf


def _check_choice(kind: Kind, found: list[Device], wanted: str) -> Check:
    if not (device := discovery.resolve_device(found, wanted)):
        return Check.failed("sound", kind, NONE_FOUND[kind])
    if wanted not in ("", device.name):
        detail = f"“{wanted}” is not connected, so “{device.name}” stands in."
        return Check("sound", kind, "warning", detail, f"Plug it in, or choose another {kind} in Settings.")
    return Check("sound", kind, "ok", f"“{device.name}” at {device.rate_hz:,} Hz, of {len(found)} found.")
