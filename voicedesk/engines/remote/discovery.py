"""Finding the chat models of an Ollama, LM Studio or llama.cpp that is running on this machine."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from voicedesk.config.addresses import Address
from voicedesk.engines.remote.server import Server, ServerError

USUAL_PORTS: Mapping[str, int] = {"Ollama": 11434, "LM Studio": 1234, "llama.cpp": 8080}
TIMEOUT_S = 5.0


@dataclass(frozen=True)
class FoundServer:
    """What answered on a program's port."""

    program: str
    origin: str
    models: tuple[str, ...] = ()
    """The names of its chat models, without embedding models and those that run in Ollama's cloud."""
    status: int = HTTPStatus.OK
    """Otherwise, that it needs a key or is still loading. It may then be some other program."""

    def address_of(self, model: str) -> str:
        return f"{self.origin}#{quote(model, safe=':/@')}"


async def find_servers(ports: Mapping[str, int]) -> list[FoundServer]:
    """Asks each program for its models, on the loopback port given for it. No key is sent."""
    return list(
        filter(None, await asyncio.gather(*(_find(program, port) for program, port in ports.items())))
    )


async def _find(program: str, port: int) -> FoundServer | None:
    address = Address("http", "127.0.0.1", port, "", timeout_s=TIMEOUT_S)
    try:
        names = await _LISTERS[program](Server(address, "llm", sends_key=False))
        return FoundServer(program, address.origin, tuple(sorted(filter(str.isprintable, names))))
    except ServerError as error:
        is_there = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.SERVICE_UNAVAILABLE)
        return FoundServer(program, address.origin, status=error.status) if is_there else None
    except (ValueError, LookupError, TypeError, AttributeError):  # another program has that port
        return None


async def _ollama_models(server: Server) -> list[str]:
    listed = json.loads(await server.fetch("GET", "/api/tags"))["models"] or ()
    return [each["name"] for each in listed if not _is_in_cloud(each) and await _ollama_chats(server, each)]


def _is_in_cloud(model: dict[str, Any]) -> bool:
    return bool(model.get("remote_host") or model["name"].endswith((":cloud", "-cloud")))


async def _ollama_chats(server: Server, model: dict[str, Any]) -> bool:
    if "capabilities" not in model:  # earlier versions give them only for one model at a time
        try:
            model = json.loads(await server.fetch("POST", "/api/show", json={"model": model["name"]}))
        except ServerError:
            return False
    return "completion" in model.get("capabilities", ["completion"])


async def _lm_studio_models(server: Server) -> list[str]:
    listed = json.loads(await server.fetch("GET", "/api/v0/models"))["data"]  # v1 is only in 0.4 and later
    return [each["id"] for each in listed if each["type"] in ("llm", "vlm")]


async def _llama_cpp_models(server: Server) -> list[str]:
    listed = json.loads(await server.fetch("GET", "/v1/models"))["data"]
    if any(each["owned_by"] != "llamacpp" for each in listed):
        raise ValueError("not llama.cpp")
    return [each["id"] for each in listed if not await _llama_cpp_embeds(server, each)]


async def _llama_cpp_embeds(server: Server, model: dict[str, Any]) -> bool:
    if "status" in model:  # a router, which says how it starts each model
        return any(each.startswith(("--embedding", "--rerank")) for each in model["status"].get("args", ()))
    try:  # its list calls every model a completion model, but only an embedding server reads this request
        await server.fetch("POST", "/v1/embeddings", json={})
    except ServerError as error:
        return error.status == HTTPStatus.BAD_REQUEST
    return True


_LISTERS: Mapping[str, Callable[[Server], Awaitable[list[str]]]] = {
    "Ollama": _ollama_models,
    "LM Studio": _lm_studio_models,
    "llama.cpp": _llama_cpp_models,
}
