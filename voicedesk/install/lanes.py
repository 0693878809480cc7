"""Fetching several ranges of a file at once, for lines and servers that hold each connection back."""

import asyncio
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from typing import BinaryIO

import httpx2

LANES = 4
WATCH_S = 3.0
"""One connection is timed for this long first."""
LEAST_TIME_LEFT_S = 20.0
_LEAST_GAIN = 1.25
_BLOCK_S = 2.0
_LARGEST_BLOCK_BYTES = 16 << 20


class _Refused(Exception):
    pass


class Lanes:
    """Blocks wait in memory and are appended in order, so the file on disk is always a sound beginning.

    `request` is the one that the redirects ended in, which has lost the token if it left the hub.
    """

    def __init__(self, client: httpx2.AsyncClient, request: httpx2.Request, lone_bytes_per_s: float) -> None:
        self._client, self._request, self._lone_bytes_per_s = client, request, lone_bytes_per_s
        self._block_bytes = min(int(lone_bytes_per_s * _BLOCK_S) + 1, _LARGEST_BLOCK_BYTES)
        self._arrived = 0

    async def extend(self, file: BinaryIO, size_bytes: int, on_size: Callable[[int], None]) -> None:
        """Returns with the file unfinished if the server refuses, or one connection was as fast."""
        clock, first = asyncio.get_running_loop().time, file.tell()
        began_s, starts = clock(), deque(range(first, size_bytes, self._block_bytes))
        judged_at = first + 2 * LANES * self._block_bytes
        blocks: deque[asyncio.Task[bytearray]] = deque()
        try:
            while starts or blocks:
                while starts and len(blocks) < LANES:
                    start = starts.popleft()
                    end = min(start + self._block_bytes, size_bytes)
                    blocks.append(asyncio.create_task(self._fetch(start, end, lambda n: on_size(first + n))))
                file.write(await blocks.popleft())
                least_bytes = _LEAST_GAIN * self._lone_bytes_per_s * (clock() - began_s)
                if file.tell() == judged_at and self._arrived < least_bytes:
                    starts.clear()
        except _Refused:
            pass
        finally:
            for block in blocks:
                block.cancel()
            await asyncio.gather(*blocks, return_exceptions=True)

    async def _fetch(self, start: int, end: int, on_arrived: Callable[[int], None]) -> bytearray:
        headers, span, block = self._request.headers.copy(), f"{start}-{end - 1}", bytearray()
        headers["Range"] = f"bytes={span}"
        request = httpx2.Request("GET", self._request.url, headers=headers)
        response = await self._client.send(request, stream=True)
        try:
            is_that_span = response.headers.get("Content-Range", "").startswith(f"bytes {span}/")
            if response.status_code != HTTPStatus.PARTIAL_CONTENT or not is_that_span:
                raise _Refused
            async for chunk in response.aiter_bytes():
                block += chunk
                if len(block) > end - start:
                    break
                self._arrived += len(chunk)
                on_arrived(self._arrived)
        finally:
            await response.aclose()
        if len(block) != end - start:
            raise _Refused
        return block
