"""Fetching one file from the Hugging Face hub, from wherever the last attempt stopped."""

import asyncio
import math
import os
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import quote

import httpx2

from voicedesk import __version__
from voicedesk.cancel import CancelToken
from voicedesk.config.secrets import KeyringError
from voicedesk.errors import VoicedeskError
from voicedesk.install.hub_token import saved_token
from voicedesk.models.catalogue import Model, ModelFile

STALL_TIMEOUT_S = 30.0
RETRY_DELAYS_S = (0.5, 1.0, 2.0, 4.0, 8.0)
"""The back-off between attempts that bring nothing new. Any new byte resets it."""
MAX_WAIT_S = 330
"""The most that is waited in all for a new byte. The hub counts requests over five minutes."""
_CANCEL_POLL_S = 0.05
_TOKEN_ADVICE = "Save one in Settings, under Models, or with `voicedesk models token`."

_T = TypeVar("_T")
_NO_CONNECTION = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class DownloadError(VoicedeskError):
    pass


class HubUnreachableError(DownloadError):
    """There is no connection to the hub, so another model would fare no better."""


class _TransientError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, reason: str, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


class _RateLimitError(_TransientError):
    pass


class _UnauthorisedError(DownloadError):
    pass


class Download:
    """A resumable, cancellable HTTP download of one model file, with retries."""

    def __init__(self, model: Model, file: ModelFile, cancel: CancelToken) -> None:
        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise DownloadError(f"{model.name} must be downloaded, but HF_HUB_OFFLINE is set. Unset it.")
        endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        if not re.match(r"https?://[^/]", endpoint):
            raise DownloadError("HF_ENDPOINT must be an address that starts with https:// or http://.")
        self._on_hub = not file.url
        repository, revision = model.origin(file)
        self._url = file.url or f"{endpoint}/{repository}/resolve/{revision}/{quote(file.path)}"
        self._host = self._url.split("/")[2].rpartition("@")[2]
        self._subject = f"{file.name} of {model.name}"
        self._file, self._size_bytes = file, file.size_bytes
        self._cancel = cancel
        self._max_bytes = 0
        self._token = os.environ.get("HF_TOKEN", "").strip() if self._on_hub else ""

    def published_hash(self) -> str:
        """Returns the hub's hash: a SHA-256 for a large file, and git's blob id for a small one."""
        return self._with_retries(self._fetch_hash)

    def resume(self, part: Path, on_size: Callable[[int], None]) -> None:
        """Extends `part` to the file's size, and never past it. Its bytes are not checked here."""
        if self._file.size_is_estimate:
            self._size_bytes = self._with_retries(self._fetch_size)
        part.touch()
        self._max_bytes = part.stat().st_size
        while part.stat().st_size < self._size_bytes:
            self._with_retries(lambda: self._extend(part, on_size))

    def wrong_file(self) -> DownloadError:
        return DownloadError(
            f"{self._host} sent something other than {self._subject}. "
            "Check for a login page, proxy or mirror in the way, and try again."
        )

    def _with_retries(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        delays_s, waited_s = iter(RETRY_DELAYS_S), 0.0
        while True:
            self._cancel.check()
            before = self._max_bytes
            try:
                return asyncio.run(_until_cancelled(attempt(), self._cancel))
            except _UnauthorisedError:
                if not self._adopt_saved_token():
                    raise
            except _TransientError as failure:
                with suppress(KeyringError):
                    if isinstance(failure, _RateLimitError) and self._adopt_saved_token():
                        continue  # an account has a limit of its own
                if self._max_bytes > before:
                    delays_s, waited_s = iter(RETRY_DELAYS_S), 0.0
                delay_s = max(next(delays_s, math.inf), failure.wait_s)
                if (waited_s := waited_s + delay_s) > MAX_WAIT_S:
                    raise self._giving_up(failure) from failure
                self._cancel.sleep(delay_s)

    def _adopt_saved_token(self) -> bool:
        """Reads it only on need, so that an open model never makes the keyring ask for its password."""
        if self._token or not self._on_hub:
            return False
        self._token = saved_token()
        return bool(self._token)

    def _giving_up(self, failure: _TransientError) -> DownloadError:
        cause = f"Cannot download {self._subject} from {self._host}: {failure}."
        if isinstance(failure, _RateLimitError):
            remedy = f" A token raises the limit. {_TOKEN_ADVICE}" if self._on_hub and not self._token else ""
            return DownloadError(f"{cause} Try again later; what has arrived is kept.{remedy}")
        is_offline = self._on_hub and isinstance(failure.__cause__, _NO_CONNECTION)
        return (HubUnreachableError if is_offline else DownloadError)(
            f"{cause} Check the connection and try again; what has arrived is kept."
        )

    async def _fetch_hash(self) -> str:
        async with self._connect() as client:
            reply = await client.head(self._url, follow_redirects=False)
            # Only the hub's own headers count: the ETag of the storage host that it redirects to is no hash.
            for _ in range(client.max_redirects):
                onward = reply.next_request
                if "X-Linked-Etag" in reply.headers or not onward or onward.url.netloc != reply.url.netloc:
                    break
                reply = await client.send(onward, follow_redirects=False)
        if not reply.is_redirect:
            self._expect_success(reply)
        tag = reply.headers.get("X-Linked-Etag") or reply.headers.get("ETag", "")
        if found := re.fullmatch(r'(?:W/)?"?([0-9a-f]{40}|[0-9a-f]{64})"?', tag):
            return found[1]
        raise DownloadError(
            f"{self._host} gives no hash for {self._subject}, so it cannot be checked. "
            "Set HF_ENDPOINT to a hub that does."
        )

    async def _fetch_size(self) -> int:
        async with self._connect() as client:
            reply = await client.head(self._url, follow_redirects=False)
            if not (size := reply.headers.get("X-Linked-Size")):
                reply = await client.head(self._url) if reply.is_redirect else reply
                self._expect_success(reply)
                size = reply.headers.get("Content-Length", "")
        if not (size.isdecimal() and self._file.may_have_size(int(size))):
            raise self.wrong_file()
        return int(size)

    async def _extend(self, part: Path, on_size: Callable[[int], None]) -> None:
        if (size := part.stat().st_size) >= self._size_bytes:  # the connection broke after the last byte
            return
        headers = {"Range": f"bytes={size}-"} if size else {}
        # Redirects are resolved afresh each time, because the addresses that they give expire.
        async with self._connect() as client, client.stream("GET", self._url, headers=headers) as response:
            self._expect_success(response)
            if response.status_code == HTTPStatus.OK:
                self._expect_whole_file(response)
                size = 0
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {size}-"):
                os.truncate(part, 0)
                raise _TransientError("it sent the wrong part of the file")
            with part.open("ab" if size else "wb") as file:
                await self._write_body(response, file, on_size)

    async def _write_body(
        self, response: httpx2.Response, file: BinaryIO, on_size: Callable[[int], None]
    ) -> None:
        size = file.tell()
        async for chunk in response.aiter_bytes():
            if size + len(chunk) > self._size_bytes:
                file.truncate(0)
                raise self.wrong_file()
            size += file.write(chunk)
            self._max_bytes = max(self._max_bytes, size)
            on_size(size)
        if size < self._size_bytes:
            raise _TransientError("the file ended early")

    def _expect_whole_file(self, response: httpx2.Response) -> None:
        """Keeps a network's login page from replacing the part that has arrived."""
        length = None if "Content-Encoding" in response.headers else response.headers.get("Content-Length")
        if length not in (None, str(self._size_bytes)) or "html" in response.headers.get("Content-Type", ""):
            raise self.wrong_file()

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[httpx2.AsyncClient]:
        try:
            async with _client(self._token) as client:
                yield client
        except httpx2.InvalidURL as error:
            raise DownloadError(f"HF_ENDPOINT is not a valid address: {error}. Correct it.") from error
        except httpx2.TimeoutException as error:
            raise _TransientError(f"nothing came for {STALL_TIMEOUT_S:g} s") from error
        except (httpx2.RequestError, ssl.SSLError) as error:
            if _is_untrusted(error):
                raise DownloadError(
                    f"The certificate of {self._host} is not trusted. If this network inspects traffic, "
                    "add its authority to the system's certificates, or name it in SSL_CERT_FILE."
                ) from error
            raise _TransientError(str(error).rstrip(".") or "the connection broke") from error

    def _expect_success(self, response: httpx2.Response) -> None:
        status = response.status_code
        if status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
            return
        retry_after = response.headers.get("Retry-After", "")
        wait_s = float(retry_after) if retry_after.isdecimal() else 0
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            reset = re.search(r";\s*t\s*=\s*(\d+)", response.headers.get("RateLimit", ""))  # "api";r=0;t=55
            raise _RateLimitError(
                "it has had too many requests from here", float(reset[1]) + 1 if reset else wait_s
            )
        if status == HTTPStatus.REQUEST_TIMEOUT or response.is_server_error:
            raise _TransientError(f"it answers with status {status}", wait_s)
        advice = {
            401: f"It needs a valid token, and no stale one in HF_TOKEN. {_TOKEN_ADVICE}",
            403: f"This network may block it, or it may need its terms accepted and a token. {_TOKEN_ADVICE}",
            404: "Check HF_ENDPOINT if it is set, or update voicedesk.",
        }.get(status, "Check HF_ENDPOINT and the proxy settings.")
        kind = (
            _UnauthorisedError if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) else DownloadError
        )
        raise kind(f"{self._host} refuses {self._subject} with status {status}. {advice}")


def _client(token: str) -> httpx2.AsyncClient:
    headers = {"User-Agent": f"voicedesk/{__version__}", "Accept-Encoding": "identity"}
    if token:
        if not (token.isascii() and token.isprintable()):
            raise DownloadError("HF_TOKEN holds characters that no token has. Copy it again.")
        headers["Authorization"] = f"Bearer {token}"  # httpx2 drops it on a redirect to another host
    try:
        return httpx2.AsyncClient(headers=headers, timeout=STALL_TIMEOUT_S, follow_redirects=True)
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        raise DownloadError(
            f"Cannot set up a connection: {error}. Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from error


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


async def _until_cancelled(work: Awaitable[_T], cancel: CancelToken) -> _T:
    """Awaits `work`, and raises `Cancelled` if the token is cancelled first.

    That is why asyncio is used: a task can be stopped while it connects or waits, and a thread cannot.
    """
    task = asyncio.ensure_future(work)
    while not task.done():
        cancel.check()
        await asyncio.wait([task], timeout=_CANCEL_POLL_S)
    return task.result()
