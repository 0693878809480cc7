"""Ending an MCP server's processes at once. The MCP client gives neither their ids nor a quick way."""

import asyncio
from contextlib import suppress

import psutil

TAG_VARIABLE = "VOICEDESK_MCP_SERVER"
"""An environment variable whose value tells one server's processes from our other children."""

_GRACE_PERIOD_S = 0.1


async def terminate_tagged(tag: str) -> None:
    """Terminates, and then kills, the child that has this tag and all its descendants."""
    processes: list[psutil.Process] = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get(TAG_VARIABLE) == tag:
                processes += [child, *child.children(recursive=True)]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                end(process)
        await asyncio.sleep(_GRACE_PERIOD_S)
