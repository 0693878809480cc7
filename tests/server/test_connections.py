"""Idle clients of the real server, on loopback."""

import asyncio
import socket
import threading
from contextlib import ExitStack, suppress

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S
from voicedesk.server import connections
from voicedesk.server.app import listen, make_server

LARGE = bytes(2_000_000)
UPLOAD = b"POST /echo HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20\r\n\r\n"
IDLERS = {
    "silent": b"",
    "half a header": b"GET /echo HTTP/1.1\r\nHo",
    "stalled body": UPLOAD + b"12",
    "kept alive, then half a header": b"GET /echo HTTP/1.1\r\nHost: localhost\r\n\r\nG",
    "not reading": b"GET /large HTTP/1.1\r\nHost: localhost\r\n\r\n",
}


class Served:
    def __init__(self, cleanup):
        self._cleanup, self.may_answer, self.working = cleanup, threading.Event(), 0
        routes = [
            Route("/echo", self._echo, methods=["GET", "POST"]),
            Route("/large", Response(LARGE)),
            Route("/work", self._work),
        ]
        listener = cleanup.enter_context(listen("127.0.0.1", 0, ""))
        self.port, self._server = listener.getsockname()[1], make_server(Starlette(routes=routes))
        self._server.config.timeout_keep_alive = 3_600
        (thread := threading.Thread(target=self._server.run, args=[[listener]])).start()
        cleanup.callback(thread.join)
        cleanup.callback(setattr, self._server, "should_exit", True)
        cleanup.callback(self.may_answer.set)

    @property
    def open_connections(self):
        return len(self._server.server_state.connections)

    def connect(self, sent):
        client = self._cleanup.enter_context(socket.create_connection(("127.0.0.1", self.port), PATIENCE_S))
        client.sendall(sent)
        return client

    def status(self):
        return httpx2.get(
            f"http://127.0.0.1:{self.port}/echo", timeout=PATIENCE_S, trust_env=False
        ).status_code

    async def _echo(self, request):
        return Response(await request.body())

    async def _work(self, request):
        self.working += 1
        while not self.may_answer.is_set():
            await asyncio.sleep(0.01)
        return Response(b"done")


@pytest.fixture
def served(monkeypatch):
    monkeypatch.setattr(connections, "CHECK_INTERVAL_S", 0.01)
    monkeypatch.setattr(connections, "MAX_REQUESTS", 3)
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 8)
    set_timeouts(monkeypatch, 3_600)
    with ExitStack() as cleanup:
        yield Served(cleanup)


def set_timeouts(monkeypatch, seconds):
    for name in ("HEADER_TIMEOUT_S", "BODY_TIMEOUT_S", "READER_TIMEOUT_S"):
        monkeypatch.setattr(connections, name, seconds)


@pytest.mark.parametrize("sent", IDLERS.values(), ids=IDLERS)
def test_idle_connections_lock_nobody_out_and_are_closed_but_a_working_one_stays(served, monkeypatch, sent):
    waiting = served.connect(b"GET /work HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
    wait_until(lambda: served.working, PATIENCE_S)
    for _ in range(20):
        served.connect(sent)
    wait_until(lambda: served.status() == 200, PATIENCE_S)
    assert 1 < served.open_connections <= 9
    set_timeouts(monkeypatch, 0.01)
    wait_until(lambda: served.open_connections == 1, PATIENCE_S)
    served.may_answer.set()
    assert waiting.makefile("rb").read().endswith(b"done")


def test_requests_beyond_the_limit_are_refused_until_one_ends(served):
    for _ in range(3):
        served.connect(b"GET /work HTTP/1.1\r\nHost: localhost\r\n\r\n")
    wait_until(lambda: served.working == 3, PATIENCE_S)
    assert served.status() == 503
    served.may_answer.set()
    wait_until(lambda: served.status() == 200, PATIENCE_S)


def test_a_header_that_trickles_in_is_given_up_on(served, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_TIMEOUT_S", 0.3)
    client = served.connect(b"GET /echo HTTP/1.1\r\nA: ")

    def is_refused():
        with suppress(OSError):
            return not client.send(b"a")
        return True

    wait_until(is_refused, PATIENCE_S)


def test_an_upload_that_goes_on_outlasts_connections_that_are_idle(served):
    upload = served.connect(UPLOAD)
    for _ in range(20):
        served.connect(b"")
        assert served.status() == 200
        upload.sendall(b"a")
    assert upload.recv(100).startswith(b"HTTP/1.1 200")
