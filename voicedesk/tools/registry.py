"""The skills and the MCP servers as one set of tools."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from voicedesk.cancel import CancelToken
from voicedesk.conversation.reply import Confirmation
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.conversation.tool_use.loop import Tools
from voicedesk.engines.protocols import Tool, ToolCaller
from voicedesk.events import Event, Notice
from voicedesk.skills.tools import SkillTool
from voicedesk.tools.mcp_config import read_mcp_config

if TYPE_CHECKING:
    from voicedesk.tools.mcp_connection import Connection

MAX_SERVER_TOOLS = 90  # OpenAI takes 128, and the skills need the rest


@dataclass(frozen=True)
class ServerStatus:
    """A snapshot of one MCP server's state and tools."""

    name: str
    actions: Sequence[ToolAction]
    problem: str
    is_starting: bool
    elsewhere: str
    """The server's host, or empty if it runs on this machine."""


@dataclass(frozen=True)
class ToolServersListed(Event):
    """The MCP servers' states have changed."""

    servers: Sequence[ServerStatus]


class ToolRegistry(Tools):
    """The tools offered to the chat model: the MCP servers' and the skills'.

    `skill_tools_setting` returns the current value of the setting `skill_tools`.
    """

    def __init__(
        self,
        skill_tools: Callable[[], Sequence[SkillTool]],
        emit: Callable[[Event], None],
        skill_tools_setting: Callable[[], str] = lambda: "auto",
    ) -> None:
        super().__init__(self._all_actions, emit)
        self._skill_tools, self._emit, self._skill_tools_setting = skill_tools, emit, skill_tools_setting
        self._connections: list[Connection] = []
        self.handle_event = self.approvals.handle_event

    @property
    def servers(self) -> list[ServerStatus]:
        return [
            ServerStatus(
                each.config.name, each.actions, each.problem, each.is_starting, each.config.elsewhere
            )
            for each in self._connections
        ]

    def connect(self, *, show_errors: bool = False) -> None:
        """Starts the listed servers in the background, in place of any that are running."""
        self._disconnect()
        configs, problems = read_mcp_config()
        for problem in problems:
            self._emit(Notice(problem, is_error=True))
        if configs:
            from voicedesk.tools.mcp_connection import Connection  # most users list none

            self._connections = [Connection(config, self._on_settled, show_errors) for config in configs]
        for connection in self._connections:
            connection.open()
        self._emit(ToolServersListed(self.servers))

    def wait_until_connected(self) -> None:
        """Blocks until every server has started, or failed to."""
        for connection in self._connections:
            connection.settled.wait()

    def wait_unless_slow(self) -> None:
        """Gives the servers a few seconds to start, and names those that need longer."""
        for connection in self._connections:
            connection.settled_or_slow.wait()
            if connection.is_starting:
                name = connection.config.name
                self._emit(Notice(f"The MCP server {name} is slow to start. Only a use of it will wait."))

    def close(self) -> None:
        """Stops the servers, and waits until their processes have ended."""
        for connection in self._disconnect():
            connection.ended.wait()

    def _disconnect(self) -> list["Connection"]:
        self.approvals.withdraw()
        closing, self._connections = self._connections, []
        for connection in closing:
            connection.close()
        return closing

    def _on_settled(self, connection: "Connection") -> None:
        if connection.problem:
            self._emit(Notice(connection.problem, is_error=True))
        elif (count := sum(len(each.actions) for each in self._connections)) > MAX_SERVER_TOOLS:
            advice = 'Choose among them with "tools" in mcp.json.'
            self._emit(Notice(f"Of the MCP servers' {count} tools, {MAX_SERVER_TOOLS} are used. {advice}"))
        self._emit(ToolServersListed(self.servers))

    def _all_actions(self, chat: ToolCaller) -> list[ToolAction]:
        """Returns the tools to offer.

        The servers' come first, in case not all fit in the prompt: skills can be reached by their grammar
        too.
        """
        server_actions = [action for each in self._connections for action in each.offered][:MAX_SERVER_TOOLS]
        # The skills' schemas are some 2,000 tokens, whose prefill on a CPU would delay the first question.
        with_skills = {"always": True, "never": False}.get(
            self._skill_tools_setting(), not chat.has_slow_prefill
        )
        actions = [*server_actions, *map(_skill_action, self._skill_tools() if with_skills else ())]
        return list({action.tool.name: action for action in actions}.values())


def _skill_action(tool: SkillTool) -> ToolAction:
    def run(arguments: Mapping[str, Any], cancel: CancelToken) -> str:
        result = tool.call(arguments)
        return Confirmation(result.text, can_undo=result.can_undo) if result.changed else result.text

    return ToolAction(
        Tool(tool.name, tool.description, tool.parameters),
        tool.name.replace("_", " "),
        Risk.CHANGES_OUTSIDE if tool.changes_outside else Risk.IF_MISLED,
        run,
        tool.skill,
    )
