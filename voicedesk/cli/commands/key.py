"""`key`: store or delete a key. It is never an argument, which the shell's history would keep."""

import getpass
import sys
from argparse import Namespace

from voicedesk.cli.console import show, show_json
from voicedesk.config.addresses import parse_address
from voicedesk.config.api_keys import SERVE, store_key
from voicedesk.config.secrets import MAX_SECRET_CHARACTERS, delete_secret, keyring_problem
from voicedesk.errors import VoicedeskError
from voicedesk.storage.text import decode


def run(options: Namespace) -> int:
    address = None if options.address == SERVE else parse_address(options.address)
    name = address.origin if address else SERVE
    if options.remove:
        result = f"The key for {name} is deleted." if delete_secret(name) else f"There was no key for {name}."
    else:
        if problem := keyring_problem():
            raise VoicedeskError(problem)
        store_key(_read_key(name), address)
        result = f"The key for {name} is in the keyring."
    if options.json:
        show_json({"name": name, "stored": not options.remove})
    else:
        show(result)
    return 0


def _read_key(name: str) -> str:
    if sys.stdin.isatty():
        try:
            return getpass.getpass(f"Key for {name}: ")
        except EOFError:
            raise VoicedeskError("No key was given, so nothing was stored.") from None
    return decode(sys.stdin.buffer.read(4 * MAX_SECRET_CHARACTERS))
