"""The skills and the MCP servers as one set of tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.conversation.tool_use.loop import Tools
from voicedesk.engines.protocols import Tool, ToolCaller
from voicedesk.events import Event, Notice
from voicedesk.skills.tools import SkillTool
from voicedesk.tools.mcp_config import read_listing

if TYPE_CHECKING:
    from voicedesk.tools.mcp_connection import Connection

MOST_SERVER_TOOLS = 90  # OpenAI takes 128, and the skills need the rest


@dataclass(frozen=True)
class ServerStatus:
    name: str
    actions: Sequence[ToolAction]
    problem: str
    is_starting: bool
    elsewhere: str
    """The machine that it is on, if that is another."""


@dataclass(frozen=True)
class ToolServersListed(Event):
    servers: Sequence[ServerStatus]


class ToolRegistry(Tools):
    """`offering` gives the setting `skill_tools`."""

    def __init__(
        self,
        skill_tools: Callable[[], Sequence[SkillTool]],
        emit: Callable[[Event], None],
        offering: Callable[[], str] = lambda: "auto",
    ) -> None:
        super().__init__(self._all_actions, emit)
        self._skill_tools, self._emit, self._offering = skill_tools, emit, offering
        self._connections: list[Connection] = []
        self.follow = self.approvals.follow

    @property
    def servers(self) -> list[ServerStatus]:
        return [
            ServerStatus(
                each.listed.name, each.actions, each.problem, each.is_starting, each.listed.elsewhere
            )
            for each in self._connections
        ]

    def connect(self, *, show_errors: bool = False) -> None:
        """Starts the listed servers in the background, in place of any that are running."""
        self._disconnect()
        listing, problems = read_listing()
        for problem in problems:
            self._emit(Notice(problem, is_error=True))
        if listing:
            from voicedesk.tools.mcp_connection import Connection  # most users list none

            self._connections = [Connection(listed, self._report, show_errors) for listed in listing]
        for connection in self._connections:
            connection.open()
        self._emit(ToolServersListed(self.servers))

    def wait_until_connected(self) -> None:
        for connection in self._connections:
            connection.settled.wait()

    def wait_briefly(self) -> None:
        """Gives the servers a few seconds to start, and names those that need longer."""
        for connection in self._connections:
            connection.settled_or_slow.wait()
            if connection.is_starting:
                name = connection.listed.name
                self._emit(Notice(f"The MCP server {name} is slow to start. Only a use of it will wait."))

    def close(self) -> None:
        """Waits until the servers' processes have ended."""
        for connection in self._disconnect():
            connection.ended.wait()

    def _disconnect(self) -> list["Connection"]:
        self.approvals.withdraw()
        closing, self._connections = self._connections, []
        for connection in closing:
            connection.close()
        return closing

    def _report(self, connection: "Connection") -> None:
        if connection.problem:
            self._emit(Notice(connection.problem, is_error=True))
        elif (count := sum(len(each.actions) for each in self._connections)) > MOST_SERVER_TOOLS:
            advice = 'Choose among them with "tools" in mcp.json.'
            self._emit(Notice(f"Of the MCP servers' {count} tools, {MOST_SERVER_TOOLS} are used. {advice}"))
        self._emit(ToolServersListed(self.servers))

    def _all_actions(self, chat: ToolCaller) -> list[ToolAction]:
        """The servers' come first, in case not all fit in the prompt: skills have their grammar too."""
        served = [action for each in self._connections for action in each.offered][:MOST_SERVER_TOOLS]
        # They come to some 2,000 tokens, which a CPU would keep the first question waiting for.
        with_skills = {"always": True, "never": False}.get(self._offering(), not chat.reads_slowly)
        actions = [*served, *map(_skill_action, self._skill_tools() if with_skills else ())]
        return list({action.tool.name: action for action in actions}.values())


def _skill_action(tool: SkillTool) -> ToolAction:
    return ToolAction(
        Tool(tool.name, tool.description, tool.parameters),
        tool.name.replace("_", " "),
        Risk.CHANGES_OUTSIDE if tool.changes_outside else Risk.IF_MISLED,
        lambda arguments, cancel: tool.call(arguments),
        tool.skill,
    )
