"""`tools`: what the listed MCP servers offer. Also the tools for a command that takes a turn."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing

from voicedesk.cli.console import inquire, show, show_json, show_table, warn
from voicedesk.conversation.tool_use.actions import Risk
from voicedesk.conversation.tool_use.approvals import verdict
from voicedesk.events import Event, Notice
from voicedesk.skills.tools import SkillTool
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
    for event in events:
        _tell(event)
    failed = any(isinstance(event, Notice) and event.is_error for event in events)
    if options.json:
        show_json(tools)
    elif tools:
        show_table([["SERVER", "TOOL", "ASKS"], *([*tool.values()] for tool in tools)])
    elif not failed:
        show(f"There are no tools. List MCP servers in {mcp_config_path()}.")
    return int(failed)


def terminal_registry(skill_tools: Callable[[], Sequence[SkillTool]], offering: str) -> closing[ToolRegistry]:
    """A toolbox whose notices go to standard error. Its servers start only with `connect`."""
    return closing(ToolRegistry(skill_tools, _tell, lambda: offering))


def typed_answer(registry: ToolRegistry) -> str:
    """The user's yes, if an action waits for one. Only a terminal can give it: no pipe, and no --yes."""
    if not (request := registry.approvals.pending):
        return ""
    answer = inquire("\n".join(filter(None, [request.title, request.details, "Allow it? [y/N]"])))
    if answer.lower() == "y" or verdict(answer):
        return "Yes."
    warn(f"Nothing was done: {request.title} needs your yes, typed at a terminal or given in the window.")
    return ""


def _tell(event: Event) -> None:
    if isinstance(event, Notice):
        warn(event.text)
