"""The PATH of the user's terminal, which a program started from Finder or a menu does not inherit."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress

_TIMEOUT_S = 10


def path_variable_for(program: str) -> dict[str, str]:
    """Returns a PATH under which `program` runs as it would in a terminal, or nothing if ours will do.

    On a Mac ours never does: even a whole path to npx needs node, which is in none of Finder's folders.
    """
    if sys.platform == "win32" or (sys.platform != "darwin" and shutil.which(program)):
        return {}
    folders = [*os.get_exec_path(), *_login_path().split(os.pathsep)]
    return {"PATH": os.pathsep.join(dict.fromkeys(filter(None, folders)))}


def _login_path() -> str:
    # Interactive too, since nvm and its kin are set up there. A pipe would be held open by what it starts.
    command = [os.environ.get("SHELL") or "/bin/sh", "-i", "-l", "-c", "echo; /usr/bin/env"]
    with tempfile.TemporaryFile() as output:
        with suppress(OSError, subprocess.TimeoutExpired):
            devnull = subprocess.DEVNULL
            subprocess.run(
                command,
                stdin=devnull,
                stdout=output,
                stderr=devnull,
                timeout=_TIMEOUT_S,
                start_new_session=True,
            )
        output.seek(0)
        paths = re.findall(rb"(?m)^PATH=(.*)", output.read())
    return os.fsdecode(paths[-1]) if paths else ""
