"""The `voicedesk` command."""

import atexit
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from voicedesk.cli.commands import ctl
from voicedesk.cli.console import warn
from voicedesk.errors import UsageError, explain

_WRONG_USAGE, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its status. Without `arguments`, it also ends the process."""
    if arguments is not None:
        return _report(list(arguments))
    status: int | None = None

    def end() -> None:
        """Exits at once, since Python's own shut-down aborts if a thread is inside a graph just then."""
        if status is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError, ValueError):
                    stream.flush()
            os._exit(status)

    atexit.register(end)  # first, so that it runs after every library's own
    status = _report(sys.argv[1:])
    return status


def _report(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        warn(explain(error))
        return _WRONG_USAGE if isinstance(error, UsageError) else 1
    return status


def _run(words: list[str]) -> int:
    """Runs the command. Imports come late, so that `ctl` pays for no parser, nor `--help` for numpy."""
    if words[:1] == ["ctl"] and ctl.is_plain(words[1:]):
        return ctl.send(words[1], as_json="--json" in words)
    from voicedesk import logs
    from voicedesk.cli.arguments import parse

    options = parse(words)
    logs.start()
    status: int = importlib.import_module(f"voicedesk.cli.commands.{options.module}").run(options)
    return status
