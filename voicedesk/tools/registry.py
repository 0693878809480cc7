"""The skills and the MCP servers as one set of tools."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from voicedesk.cancel import CancelToken
from voicedesk.conversation.reply import Confirmation
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.conversation.tool_use.loop import Tools
from voicedesk.engines.protocols import Message, Remote, Tool, ToolCaller
from voicedesk.events import Event, Notice
from voicedesk.skills.tools import SkillTool
from voicedesk.tools.mcp_config import read_mcp_config

if TYPE_CHECKING:
    from voicedesk.skills.understanding.classifier import Classifier
    from voicedesk.tools.mcp_connection import Connection
    from voicedesk.tools.selection import ToolSelector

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

    A local model gets only those near each request. `skill_tools_setting` returns the current value of the
    setting `skill_tools`, and `classifier` None while the sentence encoder is not installed.
    """

    def __init__(
        self,
        skill_tools: Callable[[], Sequence[SkillTool]],
        emit: Callable[[Event], None],
        skill_tools_setting: Callable[[], str] = lambda: "auto",
        classifier: "Callable[[], Classifier | None]" = lambda: None,
    ) -> None:
        super().__init__(self, emit)
        self._classifier = classifier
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

    def standing(self, chat: ToolCaller) -> list[ToolAction]:
        return self._all_actions() if self._offers_all(chat) else []

    def near(self, chat: ToolCaller, said: Sequence[Message]) -> list[ToolAction]:
        if self._offers_all(chat):
            return []
        # What a server has is not known while it starts, so its placeholder may be needed for any request.
        waiting = [action for each in self._connections if each.is_starting for action in each.offered]
        known = [action for action in self._all_actions() if action not in waiting]
        return [*self._selector.select(known, said), *waiting]

    def needs_call(self, messages: Sequence[Message], request: str) -> bool:
        from voicedesk.tools.selection import gives_another_value

        follows_a_call = [message.role for message in messages[-3:-1]] == ["tool", "assistant"]
        return follows_a_call and gives_another_value(request)

    def warm_selection(self, chat: ToolCaller) -> Iterator[None]:
        if self._connections and not self._offers_all(chat):
            yield from self._selector.warm(self._all_actions())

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

    @cached_property
    def _selector(self) -> "ToolSelector":
        from voicedesk.tools.selection import ToolSelector  # imports the grammar, and the window opens first

        return ToolSelector(self._classifier)

    def _offers_all(self, chat: ToolCaller) -> bool:
        # The skills' schemas alone are some 2,200 tokens, which would take most of a local model's context.
        return isinstance(chat, Remote) or self._skill_tools_setting() == "always"

    def _all_actions(self) -> list[ToolAction]:
        """Returns every tool.

        The servers' come first, in case not all fit in the prompt: skills can be reached by their grammar
        too.
        """
        server_actions = [action for each in self._connections for action in each.offered][:MAX_SERVER_TOOLS]
        with_skills = self._skill_tools_setting() != "never"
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
        probability=tool.probability,
        is_unasked=tool.is_unasked,
    )
