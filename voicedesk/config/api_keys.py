"""The keys for other programs' servers, and for our own."""

import os
import re

from voicedesk.config.addresses import Address
from voicedesk.config.secrets import get_secret, set_secret
from voicedesk.errors import VoicedeskError

SERVE = "serve"
"""The name of the key that clients of `voicedesk serve` must send. Any other is named by its origin."""
MIN_SERVING_KEY = 16


def variable_for(use: str) -> str:
    """Returns the environment variable that holds the key for a role or `SERVE`, in place of a keyring."""
    return f"VOICEDESK_{use.upper()}_KEY"


def given_key(use: str) -> str:
    """Returns the key in the environment for a role or `SERVE`, or ""."""
    return os.environ.get(variable_for(use), "").strip()


def serving_key() -> str:
    return given_key(SERVE) or get_secret(SERVE)


def store_key(key: str, address: Address | None) -> None:
    if problem := key_problem(key.strip(), address):
        raise VoicedeskError(problem)
    set_secret(address.origin if address else SERVE, key)


def key_problem(key: str, address: Address | None) -> str:
    """Returns why the key is unfit for the address (for our own server, if that is None), or ""."""
    if not re.fullmatch(r"[ -~]+", key):
        return "A key is one line of plain characters. Copy it again."
    if address is None and len(key) < MIN_SERVING_KEY:
        return f"The key for serving is easy to guess. Choose one of {MIN_SERVING_KEY} characters or more."
    if address and address.scheme == "http" and not address.is_private_network:
        return f"The key for {address.server} would cross the internet unencrypted. Use https://."
    return ""
