"""Detecting a Bluetooth headset, whose sound drops to telephone quality while its microphone is open."""

import re

from voicedesk.audio.device.discovery import Device

_BEST_CALL_RATE_HZ = 32_000
_WIRELESS = re.compile(r"bluetooth|bluez|hands-free|airpods|buds", re.IGNORECASE)
# Windows names the two halves "Headset (X Hands-Free AG Audio)" and "Headphones (X Stereo)".
_AROUND_PRODUCT = re.compile(r"^[^(]*\(| hands-free.*|(?: stereo)?\)$", re.IGNORECASE)


def is_bluetooth_headset(microphone: Device | None, speaker: Device | None) -> bool:
    """Whether both devices belong to one Bluetooth headset.

    This is a guess from their names and the microphone's sample rate, since PortAudio reports no more.
    """
    if not (microphone and speaker) or _product(microphone) != _product(speaker):
        return False
    return microphone.rate_hz <= _BEST_CALL_RATE_HZ or bool(_WIRELESS.search(microphone.name))


def _product(device: Device) -> str:
    return _AROUND_PRODUCT.sub("", device.name)
