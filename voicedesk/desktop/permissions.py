"""Whether the system lets voicedesk use the microphone. On a Mac a refusal gives silence, and no error."""

import sys
import webbrowser
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Permission:
    state: Literal["granted", "not-asked", "denied"]
    fix: str = ""
    """One line that names the cause and the next step. Empty where the permission is granted."""


_GRANTED = Permission("granted")


def _denied(fix: str) -> Permission:
    return Permission("denied", f"The system does not let voicedesk use the microphone. {fix}")


if sys.platform == "darwin":
    _SETTINGS_PAGE = "x-apple.systempreferences:com.apple.preference.security?Privacy_Microphone"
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
        """Returns at once. macOS asks the user the first time only, and answers on a thread of its own."""
        from AVFoundation import AVCaptureDevice, AVMediaTypeAudio

        AVCaptureDevice.requestAccessForMediaType_completionHandler_(
            AVMediaTypeAudio, lambda _granted: on_answer(microphone())
        )

elif sys.platform == "win32":
    import winreg

    _SETTINGS_PAGE = "ms-settings:privacy-microphone"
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
        """A desktop program has no way to ask: the switches decide."""
        on_answer(microphone())

    def _is_off(hive: int, key: str) -> bool:
        try:
            with winreg.OpenKey(hive, key) as switch:
                return bool(winreg.QueryValueEx(switch, "Value")[0] == "Deny")
        except OSError:  # never touched
            return False

else:
    _SETTINGS_PAGE = ""

    def microphone() -> Permission:
        return _GRANTED

    def ask_for_microphone(on_answer: Callable[[Permission], None]) -> None:
        on_answer(_GRANTED)


def open_microphone_settings() -> None:
    """Shows the system's page on which a refusal is undone."""
    if _SETTINGS_PAGE:
        webbrowser.open(_SETTINGS_PAGE)
