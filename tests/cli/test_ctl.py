import subprocess
import sys

import pytest

from voicedesk.desktop.control import COMMANDS, ControlServer

SLOW = {"argparse", "logging", "typing", "dataclasses", "multiprocessing", "numpy"}


@pytest.mark.parametrize("options", [["--json"], ["--yes", "--json"]], ids=["unparsed", "parsed"])
def test_every_command_arrives_with_or_without_the_parser(run, options):
    with ControlServer(lambda command: {"state": command}):
        assert [run("ctl", command, *options).json["state"] for command in COMMANDS] == list(COMMANDS)


@pytest.mark.parametrize("words", [[], ["dance"], ["status", "stop"]])
def test_anything_else_is_wrong_usage(run, words):
    assert run("ctl", *words).status == 2


@pytest.mark.skipif(sys.platform == "win32", reason="a named pipe needs multiprocessing")
def test_nothing_slow_is_imported():
    with ControlServer(lambda command: {"state": "idle"}):
        command = [sys.executable, "-X", "importtime", "-m", "voicedesk", "ctl", "status"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.stdout, "socket" in imported, imported & SLOW) == ("idle\n", True, set())
