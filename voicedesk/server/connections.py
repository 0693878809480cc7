"""Closing idle connections, and keeping them from locking other clients out.

uvicorn times only the silence after a response, and its `limit_concurrency` counts idle connections too.
"""

import asyncio
from typing import cast

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_REQUESTS = 32
MAX_CONNECTIONS = 128
HEADER_TIMEOUT_S = 10.0
BODY_TIMEOUT_S = 30.0
READER_TIMEOUT_S = 60.0  # a player that reads at the pace of speech frees room only now and then
CHECK_INTERVAL_S = 1.0
SEND_BUFFER_BYTES = 1 << 16  # the system's megabytes would hide a slow reader's progress for minutes


class IdleLimitedProtocol(H11Protocol):
    """One connection. It is idle while the server waits for the client to send or to read."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._active_at, self._unsent_bytes = self.loop.time(), 0
        self._timer = self.loop.call_later(CHECK_INTERVAL_S, self._close_if_timed_out)
        if len(self.connections) > MAX_CONNECTIONS:
            oldest = min((each for each in self._all if each._timeout_s), key=lambda each: each._active_at)
            self.connections.discard(oldest)  # now, since more may be accepted before it has gone
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle and self.cycle.more_body:  # a header has one deadline, however it trickles in
            self._active_at = self.loop.time()

    def resume_writing(self) -> None:
        self._active_at = self.loop.time()
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._active_at = self.loop.time()
        super().on_response_complete()

    def handle_events(self) -> None:
        # With a limit of 0, uvicorn answers the next request with 503.
        self.limit_concurrency = 0 if sum(not each._timeout_s for each in self._all) >= MAX_REQUESTS else None
        super().handle_events()

    @property
    def _all(self) -> set["IdleLimitedProtocol"]:
        return cast(set[IdleLimitedProtocol], self.connections)

    @property
    def _timeout_s(self) -> float | None:
        """How long the client has for its next move. None while it is the server that is working."""
        if self.transport.get_write_buffer_size():
            return READER_TIMEOUT_S
        if self.cycle and self.cycle.more_body and not self.flow.read_paused:
            return BODY_TIMEOUT_S
        return HEADER_TIMEOUT_S if not self.cycle or self.cycle.response_complete else None

    def _close_if_timed_out(self) -> None:
        now, timeout_s, unsent_bytes = (
            self.loop.time(),
            self._timeout_s,
            self.transport.get_write_buffer_size(),
        )
        if timeout_s is None or unsent_bytes != self._unsent_bytes:
            self._active_at, self._unsent_bytes = now, unsent_bytes
        elif now - self._active_at > timeout_s:
            self.transport.abort()  # `close` would wait for the client to read
        self._timer = self.loop.call_later(CHECK_INTERVAL_S, self._close_if_timed_out)
