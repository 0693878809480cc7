"""An engine small enough to test the installer with. It "quantises" by dropping bytes.

TOY_FAULT, which the installer's child process inherits, says what goes wrong.
"""

import errno
import os
import signal
import time
from pathlib import Path

from voicedesk.models.catalogue import Model

TOY = Model(
    id="toy",
    name="Toy",
    role="llm",
    engine=__name__,
    options={"step": 2},
    licence="MIT",
    licence_url="",
    credit="",
    languages=("en",),
    tested="reference-only",
    repository="maker/toy",
    revision="0" * 40,
    files=(),
    installed_bytes=1_000_000,
    memory_bytes=100_000_000,
)


def build(source, target, options, report):
    print("Libraries print whatever they like.", flush=True)
    (target / "graph").mkdir()
    (target / "graph" / "weights").write_bytes((source / "weights.bin").read_bytes()[:: options["step"]])
    for step in range(50_000):
        report(step / 50_000)
    match os.environ.get("TOY_FAULT"):
        case "hang":
            Path(os.environ["TOY_PID_FILE"]).write_text(str(os.getpid()))
            time.sleep(600)
        case "die":
            os.kill(os.getpid(), signal.SIGTERM)
        case "leave":
            os._exit(0)
        case "bug":
            raise KeyError("lm_head")
        case "full":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        case "remark":
            return ["Toy was left as published."]
    return None


def load(folder, options, backend):
    if os.environ.get("TOY_FAULT") == "illegal instruction":
        signal.raise_signal(signal.SIGILL)
    raise LookupError("a toy cannot run")
