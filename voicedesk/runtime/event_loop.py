"""The one thread that waits for other programs. A task there can be cancelled at any point."""

import asyncio
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from voicedesk.cancel import CancelToken
from voicedesk.runtime.worker import awaited

_T = TypeVar("_T")


def begin(work: Coroutine[Any, Any, _T]) -> Future[_T]:
    """Schedules `work` on the event loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(work, _loop())


def streamed(source: AsyncIterator[_T], cancel: CancelToken) -> Iterator[_T | None]:
    """Yields the source's items, which are read ahead as they come. None is a wait, as in `awaited`."""
    arrived: asyncio.Queue[_T | None] = asyncio.Queue()

    async def read() -> None:
        try:
            async for item in source:
                arrived.put_nowait(item)
        finally:
            arrived.put_nowait(None)

    reading = begin(read())
    try:
        while (item := (yield from awaited(begin(arrived.get()), cancel))) is not None:
            yield item
        yield from awaited(reading, cancel)
    finally:
        reading.cancel()


def result_of(work: Coroutine[Any, Any, _T], cancel: CancelToken) -> _T:
    """Runs `work` on the event loop, and blocks until it has a result."""
    future = begin(work)
    for _ in awaited(future, cancel):
        pass
    return future.result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="event-loop", daemon=True).start()
    return loop
