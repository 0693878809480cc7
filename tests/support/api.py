"""A local server with OpenAI's API, which answers from a script and can be told to misbehave."""

import json
import select
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL, DROP = "stall", "drop"
"""Special parts of an `Answer`: send nothing more until the client leaves; close the connection."""


@dataclass(frozen=True)
class Answer:
    parts: list
    """Bytes to send, `STALL`, `DROP`, or an event to wait for."""
    status: int = 200
    headers: dict = field(default_factory=dict)


NEVER = Answer([STALL], status=0)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def chunk(finish=None, **delta):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n".encode()


def events(*parts):
    return Answer(list(parts), headers={"Content-Type": "text/event-stream"})


def says(*texts):
    return events(*(chunk(content=text) for text in texts), chunk("stop"), b"data: [DONE]\n\n")


def calls(name, **arguments):
    call = {"index": 0, "id": "call-1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return events(chunk(tool_calls=[call]), chunk("tool_calls"))


def answers(value, status=200):
    return Answer([json.dumps(value).encode()], status, {"Content-Type": "application/json"})


def refuses(status, message):
    return answers({"error": {"message": message}}, status)


class Api:
    """The server, as a context manager. Each POST gets the next `Answer` in `script`."""

    def __init__(self, tls=None, port=0):
        self.script, self.requests, self.models, self.key = deque(), [], ["only-model"], ""
        self.pages = {}
        """Answers to GET by path. Any other path gets the list of `models`."""
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.api = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def posts(self):
        return [request for request in self.requests if request.body]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        listed = answers({"data": [{"id": name} for name in self.server.api.models]})
        self._serve(lambda api: api.pages.get(self.path, listed))

    def do_POST(self):
        self._serve(lambda api: api.script.popleft())

    def log_message(self, *_):
        pass

    def _serve(self, choose):
        api, self.close_connection = self.server.api, True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api.requests.append(Request(self.path, dict(self.headers), body))
        given = self.headers.get("Authorization", "")
        answer = refuses(401, f"Bad key {given}") if api.key and given != f"Bearer {api.key}" else choose(api)
        with suppress(OSError):
            self._send(api, answer)

    def _send(self, api, answer):
        if answer.status:
            self.send_response(answer.status)
            for name, value in (answer.headers | {"Transfer-Encoding": "chunked"}).items():
                self.send_header(name, value)
            self.end_headers()
        for part in answer.parts:
            if part == STALL:
                api.stalled.set()
                if select.select([self.connection], [], [], 60)[0]:
                    api.abandoned.set()
            if part in (STALL, DROP):
                return
            if isinstance(part, threading.Event):
                part.wait(60)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")
