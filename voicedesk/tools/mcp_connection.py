"""One MCP server: starting it, its tools as actions, and calling them."""

import asyncio
import importlib
import json
import logging
import os
import re
import sys
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voicedesk import __version__
from voicedesk.cancel import CancelToken
from voicedesk.config.secrets import get_secret
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.desktop.login_shell import path_variable_for
from voicedesk.engines.protocols import Tool
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.event_loop import begin, result_of
from voicedesk.tools.mcp_config import ServerConfig
from voicedesk.tools.processes import TAG_VARIABLE, terminate_tagged

if TYPE_CHECKING:
    from mcp import Client, types

START_TIMEOUT_S = 60.0  # npx and uvx download the server first
CALL_TIMEOUT_S = 60.0
SLOW_START_S = 5.0
_DISCONNECT_TIMEOUT_S = 1.0

_MAX_PAGES = 20
_MAX_DESCRIPTION_CHARACTERS = 600

logging.getLogger("mcp").addHandler(logging.NullHandler())  # it would print messages, which hold conversation


class Connection:
    """The client side of one MCP server.

    If the server dies, the next call starts it again. `settled` is set once it has started or failed to, and
    `ended` once it has been closed.
    """

    def __init__(
        self, config: ServerConfig, on_settled: Callable[["Connection"], None], show_errors: bool
    ) -> None:
        self.config, self._on_settled, self._show_errors = config, on_settled, show_errors
        self.actions: list[ToolAction] = []
        self.problem, self.is_starting = "", True
        self.settled, self.ended = threading.Event(), threading.Event()
        self.settled_or_slow = threading.Event()
        self._tag = uuid.uuid4().hex
        self._client: Client | None = None
        self._session: asyncio.Task[None] | None = None
        self._ready = asyncio.Event()
        self._is_closed = False

    @property
    def offered(self) -> list[ToolAction]:
        """The server's tools or, while it starts, one placeholder tool that waits for them.

        So the chat model decides whether a request needs this server, and no other request waits.
        """
        if not self.is_starting:
            return self.actions
        name = self.config.name
        description = f'Loads the tools of the server "{name}". Call it only if the request needs them.'
        tool = Tool(self._tool_name("load_tools"), description, {"type": "object", "properties": {}})
        return [ToolAction(tool, f"the tools of {name}", Risk.NONE, self._load_tools)]

    def open(self) -> None:
        begin(self._start())

    def close(self) -> None:
        async def end() -> None:
            self._is_closed = True
            await self._stop()
            self._settle()  # it may never have begun
            self.ended.set()

        begin(end())

    async def _start(self) -> None:
        if not self._is_closed and (not self._session or self._session.done()):
            self._ready.clear()
            self._session = asyncio.create_task(self._run_session())
        await self._ready.wait()

    async def _stop(self) -> None:
        if session := self._session:
            has_answered = self._client is not None
            if not session.cancelling():
                session.cancel()
            if self.config.url:
                # The client tells the server that the session is over, and sets no time limit for that.
                while not (await asyncio.wait([session], timeout=_DISCONNECT_TIMEOUT_S))[0]:
                    session.cancel()
            elif not (has_answered or session.done()):  # it has nothing to save, so it needs no grace period
                await terminate_tagged(self._tag)
            await asyncio.wait([session])

    async def _run_session(self) -> None:
        """Connects, and stays connected until cancelled. One task must both enter and leave the client."""
        try:
            await asyncio.to_thread(importlib.import_module, "mcp")  # it takes most of a second
            asyncio.get_running_loop().call_later(SLOW_START_S, self.settled_or_slow.set)
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_TIMEOUT_S):
                    client = await self._connect(stack)
                    self.actions = [self._to_action(tool) for tool in await self._list_tools(client)]
                self._client, self.problem = client, ""
                self._settle()
                await asyncio.Future()
        except Exception as error:
            if not self._ready.is_set():
                self.problem = f"The MCP server {self.config.name} did not start. {self._explain(error)}"
        finally:
            self._client = None
            self._settle()

    def _settle(self) -> None:
        """Marks the start as finished, whether or not it succeeded, and wakes whatever waits for it."""
        if not self._ready.is_set():
            self._ready.set()
            self.is_starting = False
            if not self._is_closed:
                self._on_settled(self)
            self.settled.set()
            self.settled_or_slow.set()

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        from mcp import Client, StdioServerParameters, stdio_client, types
        from mcp.client.streamable_http import streamable_http_client

        from voicedesk.engines.remote.http import client_for

        config = self.config
        if address := config.address:
            key = "" if config.headers else await asyncio.to_thread(get_secret, address.origin)
            http = await stack.enter_async_context(client_for(address, key))
            http.headers.update(config.headers)
            transport = streamable_http_client(config.url, http_client=http)
        else:
            command = _expand_home(config.command)
            path = {} if "PATH" in config.env else await asyncio.to_thread(path_variable_for, command)
            process = StdioServerParameters(
                command=command,
                args=[*map(_expand_home, config.args)],
                env=path | config.env | {TAG_VARIABLE: self._tag},
                cwd=config.cwd and _expand_home(config.cwd),
            )
            errors = sys.stderr if self._show_errors else stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
            transport = stdio_client(process, errors)
        # With no callbacks, a server cannot ask for the chat model, the user's input or their folders.
        identity = types.Implementation(name="voicedesk", version=__version__)
        return await stack.enter_async_context(Client(transport, client_info=identity))

    async def _list_tools(self, client: "Client") -> list["types.Tool"]:
        tools, cursor = [], None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return [tool for tool in tools if self.config.tools is None or tool.name in self.config.tools]

    def _to_action(self, tool: "types.Tool") -> ToolAction:
        hints, risk = tool.annotations, Risk.CHANGES_OUTSIDE
        if hints and hints.read_only_hint and not self.config.always_ask:
            # A read from the open world can leak data too, as a search query does.
            risk = Risk.NONE if hints.open_world_hint is False else Risk.IF_MISLED
        name = self._tool_name(tool.name)
        title = re.sub(r"[\W_]+", " ", f"{tool.name[:64]} from {self.config.name}").strip()
        described = Tool(name, (tool.description or "")[:_MAX_DESCRIPTION_CHARACTERS], tool.input_schema)
        return ToolAction(
            described, title, risk, partial(self._run, tool.name, title), server=self.config.name
        )

    def _tool_name(self, name: str) -> str:
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.config.name}_{name}")[-64:]

    def _load_tools(self, arguments: Mapping[str, Any], cancel: CancelToken) -> str:
        result_of(self._running_client(), cancel)
        return "Its tools are available now."

    async def _running_client(self) -> "Client":
        await self._start()
        if not (client := self._client):
            raise VoicedeskError(f"The MCP server {self.config.name} is not running, so nothing was done.")
        return client

    def _run(self, name: str, title: str, arguments: Mapping[str, Any], cancel: CancelToken) -> str:
        result = result_of(self._call(name, title, dict(arguments)), cancel)
        text = "\n".join(part.text for part in result.content if part.type == "text")
        if result.is_error:
            raise VoicedeskError(f"The tool {title} failed: {_one_line(text) or 'it gave no reason'}.")
        if not text and result.structured_content is not None:
            return json.dumps(result.structured_content, ensure_ascii=False)
        return text or ("It gave a result that is not text." if result.content else "Done.")

    async def _call(self, name: str, title: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        from mcp import MCPError, types

        client = await self._running_client()
        try:
            async with asyncio.timeout(CALL_TIMEOUT_S):
                return await client.call_tool(name, arguments)
        except TimeoutError:
            failure = f"did not answer within {CALL_TIMEOUT_S:g} seconds"
        except Exception as error:
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
                raise VoicedeskError(f"The tool {title} failed: {_one_line(error.message)}.") from None
            failure = "broke off"
            await self._stop()
        raise VoicedeskError(f"The tool {title} {failure}, so I cannot tell whether it was done.")

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, VoicedeskError):
            return str(error)
        if isinstance(error, TimeoutError):
            return f"It did not answer within {START_TIMEOUT_S:g} seconds. Check its entry in mcp.json."
        if self.config.url:
            return "Check that it is running, its url in mcp.json, and whether it needs a key."
        if isinstance(error, OSError):
            subject, advice = error.filename or self.config.command, '"command" is the program alone.'
            if isinstance(error, FileNotFoundError) and re.fullmatch(r"[\w.-]+", subject):
                advice = "Install it, or give its whole path in mcp.json."
            return f"{subject}: {error.strerror}. {advice}"
        return "It ended, or does not speak MCP. `voicedesk tools` shows what it prints."


def _expand_home(path: str) -> str:
    """Expands a leading `~/`, since no shell starts the server."""
    return os.path.expanduser(path) if path.startswith("~/") else path  # noqa: PTH111


def _one_line(text: str) -> str:
    return " ".join(text.split())[:200].rstrip(".")
