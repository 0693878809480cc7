"""What the desktop allows: the microphone, keys, and a place for secrets."""

from collections.abc import Iterator

from voicedesk.config.secrets import keyring_problem
from voicedesk.desktop import permissions
from voicedesk.desktop.system import DesktopError, check_keys, check_typing
from voicedesk.doctor.checks import Check, Status


def check_global_keys() -> Iterator[Check]:
    """Checks global keys and typing. Failures are warnings, since the key in the window still works."""
    for name, check in (("global keys", check_keys), ("typing into other programs", check_typing)):
        try:
            yield Check("keys", name, "ok", f"Through {check()}.")
        except DesktopError as error:
            yield Check("keys", name, "warning", error.cause, error.fix)


def check_permissions() -> Iterator[Check]:
    microphone = permissions.microphone()
    if microphone.state == "granted":
        yield Check("permissions", "microphone", "ok", "The system does not forbid it.")
    else:
        status: Status = "problem" if microphone.state == "denied" else "warning"
        yield Check.failed("permissions", "microphone", microphone.fix, status)
    if problem := keyring_problem():
        yield Check.failed(
            "permissions", "keyring", f"Only tokens and servers' keys need it. {problem}", "warning"
        )
    else:
        yield Check("permissions", "keyring", "ok", "It can hold tokens and servers' keys.")
