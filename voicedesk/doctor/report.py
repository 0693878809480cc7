"""The doctor's results as text that can be posted in public."""

import platform
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import psutil

from voicedesk import __version__, logs
from voicedesk.desktop.executable import localise_commands
from voicedesk.doctor.checks import Check
from voicedesk.models.progress import format_size

_LOG_LINES = 30
# The first release logged exceptions' messages, which may quote a conversation, in lines of other shapes.
_SHAREABLE_LINE = re.compile(r"[\d-]{10} [\d:,]{12} voicedesk[. ].*|  \S+:\d+ in \S+|  raised <.*>")


def report(checks: Sequence[Check]) -> str:
    text = "\n".join([_machine(), *map(localise_commands, _findings(checks)), *_recent_log()])
    return re.sub(re.escape(str(Path.home())) + r"(?=[/\\])", "~", text)  # it holds the user's name


def _machine() -> str:
    memory = format_size(psutil.virtual_memory().total)
    system = f"{platform.platform()}, Python {platform.python_version()}"
    return f"voicedesk {__version__} on {system}, {psutil.cpu_count()} processors, {memory} of memory"


def _findings(checks: Iterable[Check]) -> Iterator[str]:
    for area, group in groupby(checks, lambda check: check.area):
        yield f"\n{area.capitalize()}"
        for check in group:
            status = check.status if check.status == "ok" else check.status.upper()
            yield f"  {status:8} {check.name}: {check.detail}"
            if check.fix:
                yield f"  {'':8} Fix: {check.fix}"


def _recent_log() -> Iterator[str]:
    with suppress(OSError):
        lines = logs.file().read_text("utf-8", "replace").splitlines()
        if recent := list(filter(_SHAREABLE_LINE.fullmatch, lines))[-_LOG_LINES:]:
            yield f"\nThe end of {logs.file()}"
            yield textwrap.indent("\n".join(recent), "  ")
