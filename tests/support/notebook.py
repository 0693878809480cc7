"""A real MCP server, which keeps a page in the file that it is given. A second argument asks for HTTP."""

import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

PAGE = Path(sys.argv[1])
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
server = MCPServer("notebook", log_level="CRITICAL")


@server.tool(annotations=READS)
def read_page() -> str:
    """Reads the notebook's page."""
    if not PAGE.exists():
        raise ToolError("the page is blank")
    return PAGE.read_text()


@server.tool()
def write_page(text: str) -> str:
    """Replaces the notebook's page."""
    PAGE.write_text(text)
    return "Written."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look_up(name: str) -> str:
    """Gives a variable of the server's environment, or its process id."""
    return str(os.getpid()) if name == "pid" else os.environ.get(name, "unset")


@server.tool(annotations=READS)
async def misbehave(how: str) -> str:
    """Dies, or never answers."""
    if how == "die":
        os._exit(1)
    await anyio.sleep_forever()


if sys.argv[2:]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
