"""A local stand-in for the Hugging Face hub, which can be made to misbehave."""

import hashlib
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from voicedesk.models.catalogue import ModelFile


@dataclass(frozen=True)
class Fault:
    """What is wrong with one reply. Positions count from the start of the file."""

    status: int | None = None
    drop_at: int | None = None
    stall_at: int | None = None
    silent: bool = False
    ignore_range: bool = False
    start_at: int | None = None
    body: bytes | None = None
    state_length: bool = True
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict

    @property
    def offset(self):
        return int(re.search(r"\d+", self.headers.get("Range", "0"))[0])


class Hub:
    """Use it as a context manager, and point HF_ENDPOINT at its `url`.

    Each request takes the next of `faults`, and then `always`. With `storage` set to another hub, it
    redirects there, as the real one does for large files.
    """

    def __init__(self, tls=None):
        self.files = {}
        self.requests = []
        self.faults = deque()
        self.always = Fault()
        self.storage = None
        self.token = None
        """If set, a request without it gets status 401."""
        self.stalled = threading.Event()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def publish(self, model, contents):
        """Serves `contents`, a mapping of paths to bytes, and returns `model` pinned to them."""
        for path, content in contents.items():
            self.files[f"/{model.repository}/resolve/{model.revision}/{path}"] = content
        return replace(model, files=tuple(pin(path, content) for path, content in contents.items()))

    @property
    def offsets(self):
        return [request.offset for request in self.requests]


def pin(path, content):
    return ModelFile(path, len(content), hashlib.sha256(content).hexdigest())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        request = Request(unquote(urlsplit(self.path).path), dict(self.headers))
        hub.requests.append(request)
        fault = hub.faults.popleft() if hub.faults else hub.always
        content = hub.files.get(request.path)
        if fault.silent:
            self._stall()
        elif hub.token and request.headers.get("Authorization") != f"Bearer {hub.token}":
            self._begin(401, {"Content-Length": 0})
        elif fault.status or content is None:
            self._begin(fault.status or 404, {"Content-Length": 0, **fault.headers})
        elif hub.storage:
            linked = f'"{hashlib.sha256(content).hexdigest()}"'
            self._begin(302, {"Location": hub.storage.url + self.path, "X-Linked-Etag": linked})
        else:
            with suppress(ConnectionError):
                self._send_file(content, request, fault)

    do_HEAD = do_GET

    def _send_file(self, content, request, fault):
        if self.command == "HEAD":  # some mirrors give the hash in no other reply
            blob_id = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
            self._begin(200, {"ETag": f'W/"{blob_id}"', "Content-Length": len(content), **fault.headers})
            return
        headers = dict(fault.headers)
        body = content if fault.body is None else fault.body
        start = 0 if fault.ignore_range else fault.start_at or request.offset
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        if fault.state_length:
            headers["Content-Length"] = len(body) - start
        self._begin(206 if start else 200, headers)
        self.wfile.write(body[start : fault.drop_at or fault.stall_at])
        if fault.stall_at:
            self._stall()

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stall(self):
        self.server.hub.stalled.set()
        self.server.hub.closing.wait()

    def log_message(self, *_):
        pass
