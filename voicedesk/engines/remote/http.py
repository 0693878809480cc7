"""The rules for every connection to an address that the user gave: proxies, redirects and keys."""

import ssl
from functools import cache

import httpx2

from voicedesk import __version__
from voicedesk.config.addresses import Address
from voicedesk.config.api_keys import key_problem
from voicedesk.errors import VoicedeskError

_CONNECT_TIMEOUT_S = 10.0


def client_for(address: Address, key: str) -> httpx2.AsyncClient:
    """Returns an HTTP client that follows no redirect. The caller sets the timeout for the response."""
    if key and (problem := key_problem(key, address)):
        raise VoicedeskError(problem)
    return httpx2.AsyncClient(
        headers={"User-Agent": f"voicedesk/{__version__}"}
        | ({"Authorization": f"Bearer {key}"} if key else {}),
        timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
        verify=_ssl_context(),
        trust_env=not address.is_private_network,  # a proxy would carry it further than was meant
    )


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
