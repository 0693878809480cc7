"""How long `voicedesk ctl` takes, from starting the process to its end, against a real window.

Through `./run`, a second Python starts first, which is not counted here.
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from benchmarks.report import ROOT, Table

_RUNS = 50


def measure() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        own = {"VOICEDESK_HOME": folder, "VOICEDESK_MODELS": folder, "QT_QPA_PLATFORM": "offscreen"}
        env = os.environ | own
        voicedesk = [sys.executable, "-m", "voicedesk"]
        commands = {
            "`voicedesk ctl status`": [*voicedesk, "ctl", "status"],
            "`voicedesk ctl stop`": [*voicedesk, "ctl", "stop"],
            "Python, doing nothing": [sys.executable, "-c", "pass"],
        }
        with subprocess.Popen(voicedesk, env=env, cwd=ROOT) as window:
            try:
                while subprocess.run(
                    [*voicedesk, "ctl", "status"], env=env, cwd=ROOT, capture_output=True
                ).returncode:
                    assert window.poll() is None, "the window did not open"
                    time.sleep(0.5)
                time.sleep(10)  # first run measures the machine
                times = {
                    name: [_ms(command, env) for _ in range(_RUNS)] for name, command in commands.items()
                }
            finally:
                window.terminate()
    rows = [("", f"median of {_RUNS}", "worst")]
    for name, taken in times.items():
        rows.append((name, f"{median(taken):.0f} ms", f"{max(taken):.0f} ms"))
    return rows


def _ms(command: list[str], env: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=env, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - began)
