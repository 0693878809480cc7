"""HTTP requests to one OpenAI-compatible server, with timeouts and one-line error messages."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

import httpx2

from voicedesk.config.addresses import Address
from voicedesk.config.api_keys import given_key
from voicedesk.config.secrets import get_secret
from voicedesk.engines.protocols import UnreachableError
from voicedesk.engines.remote.http import client_for
from voicedesk.errors import VoicedeskError

MAX_RESPONSE_BYTES = 50_000_000

_KINDS = {"asr": "speech recogniser", "llm": "chat model", "tts": "voice"}
_MAX_REASON = 200
_AUTH_FAILURES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class ServerError(VoicedeskError):
    """A failed request, with a message for the user."""

    def __init__(self, text: str, status: int = 0, reason: str = "") -> None:
        super().__init__(text)
        self.status, self.reason = status, reason
        """For an error response: its HTTP status, and the server's own message."""


class _ServerDownError(ServerError, UnreachableError):
    pass


class Server:
    """The client for one address in one role ("asr", "llm" or "tts")."""

    def __init__(self, address: Address, role: str, *, sends_key: bool = True) -> None:
        self.address, self.role, self._sends_key = address, role, sends_key
        self._listed: list[str] | None = None
        self._sent_key = ""
        # Most servers nearby need no key, and a locked keyring would ask for its password.
        self._needs_key = not address.is_private_network

    async def check(self) -> None:
        """Raises unless the server responds and the chat model is unambiguous. It sends no conversation."""
        listed = await self._models()
        if self.role == "llm" and not self.address.model and len(listed) > 1:
            examples = ", ".join(f"#{_one_line(name)}" for name in listed[:5])
            raise self.failure(f"has {len(listed)} models. Add one to the address: {examples}.")

    async def model_field(self) -> dict[str, str]:
        """Returns a request's `model` field: the model that the address names, or else the server's only one.

        With neither it is empty, and the server chooses.
        """
        if not self.address.model and self._listed is None:
            self._listed = await self._models()
        names = [self.address.model] if self.address.model else self._listed or []
        return {"model": names[0]} if len(names) == 1 else {}

    async def _models(self) -> list[str]:
        try:
            return [
                str(model["id"]) for model in json.loads(await self.fetch("GET", "/models"))["data"] or ()
            ]
        except ServerError as error:
            if error.status != HTTPStatus.NOT_FOUND:  # some speech servers have no list
                raise
            return []
        except (ValueError, LookupError, TypeError):
            raise self.malformed_response() from None

    async def fetch(self, method: str, endpoint: str, **content: Any) -> bytes:
        async with self.request(method, endpoint, **content) as (response, _):
            return await self.read(response)

    @asynccontextmanager
    async def request(
        self, method: str, endpoint: str, **content: Any
    ) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        """Yields a streamed response and its timeout, which covers the whole block unless rescheduled."""
        key = await self._key()
        async with AsyncExitStack() as stack:
            try:
                answer = await stack.enter_async_context(self._attempt(method, endpoint, key, content))
            except ServerError as error:
                self._needs_key |= (refused := error.status in _AUTH_FAILURES)
                if key or not refused or not (key := await self._key()):
                    raise
                answer = await stack.enter_async_context(self._attempt(method, endpoint, key, content))
            yield answer

    async def _key(self) -> str:
        if not self._sends_key:
            return ""
        if (given := given_key(self.role)) or not self._needs_key:
            return given
        return await asyncio.to_thread(get_secret, self.address.origin)

    @asynccontextmanager
    async def _attempt(
        self, method: str, endpoint: str, key: str, content: dict[str, Any]
    ) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        answered, self._sent_key = False, key
        try:
            async with (
                asyncio.timeout(self.address.timeout_s) as timeout,
                client_for(self.address, key) as client,
                client.stream(method, self.address.url + endpoint, **content) as response,
            ):
                answered = True
                if not response.is_success:
                    raise self._status_error(response, self.error_message(await self.read(response)))
                yield response, timeout
        except TimeoutError:
            raise (self.failure if answered else self._down)(
                f"{'stopped answering for' if answered else 'did not answer within'} "
                f"{self.address.timeout_s:g} seconds. "
                f"Try again, or add {self._option_separator}timeout=120 to its address."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise self._connection_error(error) from None

    async def read(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        async for block in response.aiter_bytes():
            body += block
            if len(body) > MAX_RESPONSE_BYTES:
                raise self.failure(f"sent over {MAX_RESPONSE_BYTES // 10**6} MB. Check its address.")
        return bytes(body)

    def error_message(self, body: bytes | str) -> str:
        """Returns the message in an error body of any usual shape, with the API key redacted."""
        try:
            found = json.loads(body)
        except ValueError:
            return ""
        message = _innermost_message(found)
        return _one_line(message.replace(self._sent_key, "…") if self._sent_key else message).rstrip(".")

    def failure(self, what: str, status: int = 0, reason: str = "") -> ServerError:
        """Returns an error that names this server. `what` completes its sentence."""
        return ServerError(f"The {_KINDS[self.role]} at {self.address.server} {what}", status, reason)

    def _down(self, what: str) -> ServerError:
        error = _ServerDownError(str(self.failure(what)))
        error.role = self.role
        return error

    def malformed_response(self) -> ServerError:
        return self.failure(
            "does not answer as OpenAI's API does. Check its address, which most often ends in /v1."
        )

    def connection_closed(self) -> ServerError:
        return self.failure("closed the connection before it had finished. Try again.")

    @property
    def _option_separator(self) -> str:
        return "&" if self.address.model or self.address.voice else "#"

    def _connection_error(self, error: BaseException) -> ServerError:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return self.failure("has a certificate that is not trusted. Name its authority in SSL_CERT_FILE.")
        if isinstance(error, httpx2.ProxyError):
            return self._down("cannot be reached through the proxy. Check HTTPS_PROXY and NO_PROXY.")
        if isinstance(error, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError):
            return self.connection_closed()
        if isinstance(error, httpx2.SSEError | httpx2.DecodingError):
            return self.malformed_response()
        advice = "whether it needs http:// or https://" if cause else "that it is running, and its address"
        return self._down(f"cannot be reached. Check {advice}.")

    def _status_error(self, response: httpx2.Response, reason: str) -> ServerError:
        status = response.status_code
        if response.is_redirect:
            target = _one_line(response.headers.get("location", "").partition("?")[0])
            return self.failure(f"redirects to {target}, where nothing is sent unasked. Give that address.")
        if status == HTTPStatus.UNAUTHORIZED:
            return self.failure(
                f"{'refused the key' if self._sent_key else 'needs a key'}. "
                f"Store one in Settings, or with `voicedesk key {self.address.origin}`.",
                status,
            )
        if status == HTTPStatus.TOO_MANY_REQUESTS or response.is_server_error:
            advice = "Try again in a moment."
        elif self._listed and len(self._listed) > 1:
            advice = f"Name a model, as in {self.address.url}#{_one_line(self._listed[0])}."
        else:
            advice = "Check its address, and the names after #."
        return self.failure(f"answered {status}{f' ({reason})' if reason else ''}. {advice}", status, reason)


def _innermost_message(error: object) -> str:
    match error:
        case {"metadata": {"raw": raw}} if raw:  # OpenRouter passes on its provider's own error
            with suppress(ValueError, TypeError):
                raw = json.loads(raw)
            return _innermost_message(raw) or str(raw)
        case dict():
            return _innermost_message(error.get("error") or error.get("message") or error.get("detail") or "")
    return str(error)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_MAX_REASON]
