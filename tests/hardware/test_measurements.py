import json
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support.toy_engine import TOY
from voicedesk.hardware.measurements import MEASUREMENTS_FILE, Measurements
from voicedesk.hardware.results import CheckResult, Trial
from voicedesk.models.store import ModelStore
from voicedesk.runtime.gpu import Gpu

WRITER = """
import pathlib, sys
from voicedesk.hardware.measurements import Measurements
from voicedesk.models.store import ModelStore
measurements = Measurements(ModelStore(pathlib.Path(sys.argv[1])))
print(flush=True)
sys.stdin.read()
for number in range(20):
    measurements.first_time(f"{sys.argv[2]} {number}")
"""


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


def test_one_instance_keeps_what_another_wrote_and_restores_nothing_that_it_dropped(store):
    Measurements(store).add_findings(TOY, "cpu", {"llm": CheckResult(speed=2)})
    first, second = Measurements(store), Measurements(store)
    first.forget_model(TOY)
    first.add_trial(None, "cpu", Trial(ms=1))
    second.add_trial(None, "gpu", Trial(ms=2))
    saved = Measurements(store)
    assert [saved.trial(None, backend) for backend in ("cpu", "gpu")] == [Trial(ms=1), Trial(ms=2)]
    assert saved.finding(TOY, "llm", "cpu") is None
    assert (first.first_time("A notice."), second.first_time("A notice.")) == (True, False)


def test_two_processes_that_write_at_once_lose_nothing(store):
    def start(name):
        command = [sys.executable, "-c", WRITER, store.root, name]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with start("window") as window, start("command") as command:
        for writer in (window, command):
            writer.stdout.readline()
        for writer in (window, command):
            writer.stdin.close()
    assert len(json.loads((store.root / MEASUREMENTS_FILE).read_text())["told"]) == 40


def test_changes_last_in_memory_if_the_folder_cannot_be_written(store):
    store.root.write_text("in the way")
    measurements = Measurements(store)
    measurements.add_trial(None, "cpu", Trial(ms=1))
    measurements.add_trial(None, "gpu", Trial(ms=2))
    assert measurements.trial(None, "cpu") == Trial(ms=1)


def test_a_file_of_the_last_release_opens_whole(store):
    Measurements(store).forget()
    path, crashed = store.root / MEASUREMENTS_FILE, replace(TOY, id="crashed")
    probe = {"problem": "", "ms": 4.0, "cpu_ms": 9.0, "failed_on_cpu": False, "nodes_on_cpu": 0}
    probe |= {
        "bytes_per_s": 8.0,
        "gpu": {"name": "Card", "memory_bytes": 5, "shared": False},
        "disturbed": False,
    }
    old = {
        "format": 2,
        "processor": json.loads(path.read_text())["processor"],
        "devices": "a digest",
        "trials": {"probe on webgpu": probe},
        "findings": {
            "crashed as llm on cpu": {"problem": "Loading Toy crashed.", "speed": 0, "disturbed": False}
        },
        "told": ["toy ran", "crashed ran", "A notice."],
        "load_watched": True,
        "crashed_at_s": {"webgpu": 7.0},
    }
    path.write_text(json.dumps(old))
    measurements = Measurements(store)
    assert measurements.trial(None, "webgpu") == Trial(ms=4, cpu_ms=9, bytes_per_s=8, gpu=Gpu("Card", 5))
    assert [measurements.needs_smoke_test(model) for model in (TOY, crashed)] == [False, True]
    assert measurements.note_crash("webgpu", 7.0) == 7
    outcomes = {"toy": "passed", "crashed": "crashed"}
    for finding in old["findings"].values():
        finding["failed_parts"] = {}
    probe["prompt_bytes_per_s"] = 0
    assert json.loads(path.read_text()) == old | {"told": ["A notice."], "smoke_tests": outcomes}
    measurements.add_smoke_test(crashed)
    assert measurements.finding(crashed, "llm", "cpu") is None
