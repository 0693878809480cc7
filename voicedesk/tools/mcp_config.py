"""The MCP servers in mcp.json. Its form is the one that servers' own instructions show."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voicedesk import paths
from voicedesk.config.addresses import Address, parse_address
from voicedesk.errors import VoicedeskError
from voicedesk.storage.files import write_atomically
from voicedesk.storage.text import decode

FILE_VERSION = 1
MAX_FILE_BYTES = 200_000
MAX_SERVERS = 20

_TEMPLATE = json.dumps({"version": FILE_VERSION, "mcpServers": {}}, indent=2) + "\n"
_FIELD_TYPES: Mapping[str, tuple[type, str]] = {
    "command": (str, "text"),
    "cwd": (str, "text"),
    "url": (str, "text"),
    "args": (list, "a list of texts"),
    "tools": (list, "a list of texts"),
    "env": (dict, "an object of texts"),
    "headers": (dict, "an object of texts"),
    "disabled": (bool, "true or false"),
    "alwaysAsk": (bool, "true or false"),
}


class McpConfigError(VoicedeskError):
    pass


@dataclass(frozen=True)
class ServerConfig:
    """How to start or reach one MCP server."""

    name: str
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    tools: list[str] | None = None
    """The names of the only tools to offer. None means all."""
    always_ask: bool = False

    @property
    def address(self) -> Address | None:
        return parse_address(self.url.partition("?")[0]) if self.url else None

    @property
    def elsewhere(self) -> str:
        """The server's host if it is on another machine, or else ""."""
        return address.server if (address := self.address) and not address.is_this_machine else ""


def mcp_config_path() -> Path:
    return paths.home() / "mcp.json"


def create_mcp_config() -> Path:
    """Returns the file's path, after writing an empty list of servers if there is no file."""
    path = mcp_config_path()
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _TEMPLATE.encode())
    except OSError as error:
        raise McpConfigError(
            f"Cannot create {path}: {error.strerror}. Check its folder's permissions."
        ) from error
    return path


def read_mcp_config() -> tuple[list[ServerConfig], list[str]]:
    """Returns the enabled servers, and a message for each that cannot be used."""
    path, servers, problems = mcp_config_path(), [], []
    try:
        entries = _entries(path)
    except McpConfigError as error:
        return [], [f"{path}: {error}"]
    for name, entry in entries.items():
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                servers.append(_parse_server(name, entry))
        except VoicedeskError as error:
            problems.append(f"{path.name}: {name[:60]!r} is left out. {error}")
    return servers, problems


def _entries(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise McpConfigError(f"It is over {MAX_FILE_BYTES:,} bytes. Shorten it.")
        text = decode(data)
        document = json.loads(text, object_pairs_hook=_reject_duplicate_keys) if text.strip() else {}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise McpConfigError(f"It cannot be read ({error.strerror}). Check its permissions.") from error
    except json.JSONDecodeError as error:
        raise McpConfigError(
            f"Line {error.lineno} is not valid JSON ({error.msg}). Check its commas, quotes and backslashes."
        ) from error
    except (ValueError, RecursionError):
        document = None
    return _servers_in(document)


def _servers_in(document: Any) -> dict[str, Any]:
    if isinstance(document, dict):
        if document.pop("version", FILE_VERSION) != FILE_VERSION:
            raise McpConfigError(f"Its version is not {FILE_VERSION}. Update voicedesk, or correct it.")
        document = document.get("mcpServers", document.get("servers", None if document else {}))
    if not isinstance(document, dict):
        raise McpConfigError('It lists no servers. Write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}.')
    if len(document) > MAX_SERVERS:
        raise McpConfigError(f"It lists over {MAX_SERVERS} servers. Remove some.")
    return document


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise McpConfigError(f"It has {key[:60]!r} twice in one place. Keep one of the two.")
        found[key] = value
    return found


def _parse_server(name: str, entry: Any) -> ServerConfig:
    if not isinstance(entry, dict) or bool(entry.get("command")) == bool(entry.get("url")):
        raise McpConfigError('Give it either a "command" or a "url".')
    known = {key: value for key, value in entry.items() if key in _FIELD_TYPES}
    for key, value in known.items():
        kind, words = _FIELD_TYPES[key]
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if not isinstance(value, kind) or not all(isinstance(part, str) for part in parts):
            raise McpConfigError(f'"{key}" must be {words}.')
    # Other programs' keys are ignored, but a misspelling of this one would run tools unasked.
    if any(re.sub(r"[\W_]", "", key.lower()) == "alwaysask" for key in entry.keys() - known.keys()):
        raise McpConfigError('Write "alwaysAsk" just so.')
    known.pop("disabled", None)
    server = ServerConfig(name, always_ask=known.pop("alwaysAsk", False), **known)
    if (
        (address := server.address)
        and server.headers
        and address.scheme == "http"
        and not address.is_private_network
    ):
        raise McpConfigError("Its headers would cross the internet unencrypted. Use https://.")
    return server


def server_names() -> list[str]:
    """Returns the names of the servers that `mcp.json` lists."""
    return [config.name for config in read_mcp_config()[0]]
