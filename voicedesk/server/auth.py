"""Deciding who may use the server, from the headers, before any of the body is read."""

import hmac
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from voicedesk.config.addresses import is_loopback
from voicedesk.server.errors import ApiError


class AuthMiddleware:
    def __init__(self, app: ASGIApp, key: str, max_bytes: int) -> None:
        self._app, self._key, self._max_bytes = app, key, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope))
        await (refusal.response() if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> ApiError | None:
        # A browser adds these to a page's requests, and the page cannot take them off.
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            return ApiError("Requests from web pages are refused.", HTTPStatus.FORBIDDEN)
        if self._key and not self._has_key(headers):
            return ApiError("Send the key as `Authorization: Bearer KEY`.", HTTPStatus.UNAUTHORIZED)
        # A page can point its own name at this machine, and is then of the same origin.
        if not self._key and not _names_loopback(headers.get("host", "")):
            return ApiError("Without a key, the host must be localhost or 127.0.0.1.", HTTPStatus.FORBIDDEN)
        if int(headers.get("content-length", "0")) > self._max_bytes:
            return ApiError(
                f"A request may have {self._max_bytes // 10**6} MB. Compress the audio, or split it.",
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            )
        return None

    def _has_key(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._key.encode())


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False
