"""Whether the system lets voicedesk use the microphone. On a Mac a refusal gives silence, and no error."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Permission:
    """The state of the microphone permission."""

    state: Literal["granted", "not-asked", "denied"]
    fix: str = ""
    """One line that names the cause and the next step. Empty where the permission is granted."""


_GRANTED = Permission("granted")


def _denied(fix: str) -> Permission:
    return Permission("denied", f"The system does not let voicedesk use the microphone. {fix}")


if sys.platform == "darwin":
    _BY_AUTHORIZATION_STATUS = (
        Permission("not-asked", "macOS has yet to ask whether voicedesk may use the microphone. Allow it."),
        _denied("Ask whoever manages this Mac to lift the restriction."),
        _denied(
            "In System Settings > Privacy & Security > Microphone, turn on voicedesk, "
            "or the terminal that started it."
        ),
        _GRANTED,
    )

    def microphone() -> Permission:
        from AVFoundation import AVCaptureDevice, AVMediaTypeAudio  # slow to import

        status: int = AVCaptureDevice.authorizationStatusForMediaType_(AVMediaTypeAudio)
        return _BY_AUTHORIZATION_STATUS[status]

    def ask_for_microphone(on_answer: Callable[[Permission], None]) -> None:
        """Requests access without blocking. macOS prompts only once, and calls back on its own thread."""
        from AVFoundation import AVCaptureDevice, AVMediaTypeAudio

        AVCaptureDevice.requestAccessForMediaType_completionHandler_(
            AVMediaTypeAudio, lambda _granted: on_answer(microphone())
        )

elif sys.platform == "win32":
    import winreg

    _CONSENT = r"Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\microphone"
    # In the order of the settings page, where each switch greys out those below it.
    _SWITCHES = (
        (winreg.HKEY_LOCAL_MACHINE, _CONSENT, "Microphone access"),
        (winreg.HKEY_CURRENT_USER, _CONSENT, "Let apps access your microphone"),
        (winreg.HKEY_CURRENT_USER, rf"{_CONSENT}\NonPackaged", "Let desktop apps access your microphone"),
    )

    def microphone() -> Permission:
        for hive, key, label in _SWITCHES:
            if _is_off(hive, key):
                return _denied(f'In Settings > Privacy & security > Microphone, turn on "{label}".')
        return _GRANTED

    def ask_for_microphone(on_answer: Callable[[Permission], None]) -> None:
        """Reports the current state. Windows gives a desktop program no prompt: its switches decide."""
        on_answer(microphone())

    def _is_off(hive: int, key: str) -> bool:
        try:
            with winreg.OpenKey(hive, key) as switch:
                return bool(winreg.QueryValueEx(switch, "Value")[0] == "Deny")
        except OSError:  # the user has never changed this switch
            return False

else:

    def microphone() -> Permission:
        return _GRANTED

    def ask_for_microphone(on_answer: Callable[[Permission], None]) -> None:
        on_answer(_GRANTED)
