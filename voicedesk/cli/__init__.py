"""The `voicedesk` command."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from voicedesk import logs
from voicedesk.cli.arguments import parse
from voicedesk.cli.console import warn
from voicedesk.errors import UsageError, explain

_WRONG_USAGE, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = parse(arguments)
    logs.start()
    try:
        # Imported only now, so that `ctl` and `--help` do not pay for numpy and Qt.
        status: int = importlib.import_module(f"voicedesk.cli.{options.module}").run(options)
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
