"""`tools`: what the listed MCP servers offer."""

from argparse import Namespace
from contextlib import closing

from voicedesk.cli.console import show, show_json, show_table, warn
from voicedesk.conversation.tool_use.actions import Risk
from voicedesk.events import Event, Notice
from voicedesk.tools.mcp_config import mcp_config_path
from voicedesk.tools.registry import ToolRegistry

_ASKS = {Risk.NONE: "never", Risk.IF_MISLED: "after-outside-text", Risk.CHANGES_OUTSIDE: "always"}


def run(options: Namespace) -> int:
    events: list[Event] = []
    with closing(ToolRegistry(list, events.append)) as registry:
        registry.connect(show_errors=True)
        registry.wait_until_connected()
        tools = [
            {"server": server.name, "name": action.tool.name, "asks": _ASKS[action.risk]}
            for server in registry.servers
            for action in server.actions
        ]
    notices = [event for event in events if isinstance(event, Notice)]
    for notice in notices:
        warn(notice.text)
    failed = any(notice.is_error for notice in notices)
    if options.json:
        show_json(tools)
    elif tools:
        show_table([["SERVER", "TOOL", "ASKS"], *([*tool.values()] for tool in tools)])
    elif not failed:
        show(f"There are no tools. List MCP servers in {mcp_config_path()}.")
    return int(failed)
