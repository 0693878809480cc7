"""`ctl`: driving the running window. People bind it to keys, so it imports as little as it can."""

from voicedesk.cli.console import show, show_json
from voicedesk.desktop.control import COMMANDS, send_command

TYPE_CHECKING = False  # spares importing `typing`
if TYPE_CHECKING:
    from argparse import Namespace


def is_plain(words: list[str]) -> bool:
    """Whether the words after `ctl` need no parser, which takes longer to build than the command to run."""
    return bool(words) and words[0] in COMMANDS and words[1:] in ([], ["--json"])


def run(options: "Namespace") -> int:
    return send(options.action, as_json=options.json)


def send(action: str, *, as_json: bool) -> int:
    answer = send_command(action)
    if as_json:
        show_json(answer)
    elif action == "status":
        show(answer["state"])
    return 0
