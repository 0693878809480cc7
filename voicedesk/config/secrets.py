"""Tokens and keys, kept in the system's keyring and nowhere else.

A locked keyring makes any of these wait for its password, so the window calls them off its own thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from voicedesk.errors import VoicedeskError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

MAX_SECRET_CHARACTERS = 1_200  # Windows stores at most 2,560 bytes of UTF-16
_SERVICE = "voicedesk"


class KeyringError(VoicedeskError):
    pass


class NoKeyringError(KeyringError):
    pass


def get_secret(name: str) -> str:
    """Returns the secret, or "" if there is none or no keyring. Raises if the keyring stays locked."""
    with suppress(NoKeyringError), _keyring() as keyring:
        return keyring.get_password(_SERVICE, name) or ""
    return ""


def set_secret(name: str, value: str) -> None:
    """Saves a secret without its surrounding space. Raises if an HTTP header could not carry it."""
    value = value.strip()
    if not (0 < len(value) <= MAX_SECRET_CHARACTERS and value.isascii() and value.isprintable()):
        raise KeyringError(
            f"A token or key is one line of 1 to {MAX_SECRET_CHARACTERS:,} plain characters. Copy it again."
        )
    with _keyring() as keyring:
        keyring.set_password(_SERVICE, name, value)


def delete_secret(name: str) -> bool:
    """Deletes a secret, and returns whether there was one."""
    if not get_secret(name):
        return False
    with _keyring() as keyring:
        keyring.delete_password(_SERVICE, name)
    return True


def keyring_problem() -> str:
    """Returns why no secret can be saved here, with the fix, or "". It unlocks no keyring."""
    try:
        with _keyring():
            return ""
    except KeyringError as error:
        return str(error)


@contextmanager
def _keyring() -> Iterator["KeyringBackend"]:
    import keyring  # slow to import, and it asks the desktop what it has

    try:
        backend = keyring.get_keyring()
        if backend.priority <= 0:  # the stand-ins that fail, or that forget what they are given
            raise NoKeyringError(
                "This system has no keyring to keep a token or key in. Install and start GNOME Keyring, "
                "KWallet or KeePassXC, or give it in an environment variable."
            )
        yield backend
    except KeyringError:
        raise
    except Exception as error:  # each system's backend has errors of its own
        raise KeyringError(
            f"The system's keyring did not answer ({type(error).__name__}). Unlock it, and try again."
        ) from error
