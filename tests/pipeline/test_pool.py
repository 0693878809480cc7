"""Choosing backends, by real trials in real child processes. The rivals are the CPU under other names."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import crashing_run, rival_engine
from tests.support.machines import GB, GPU, card, pretend, pretend_load
from tests.support.toy_engine import TOY
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.estimate import ALL_AUTO
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import Trial
from voicedesk.hardware.trials import Trials
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pool import ModelPool
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.ort import providers

MODEL = replace(TOY, engine=rival_engine.__name__)


class Machine:
    def __init__(self, root, monkeypatch):
        self.store, self.notices, self._monkeypatch = ModelStore(root), [], monkeypatch
        self.store.folder(MODEL).mkdir(parents=True)

    def has(self, *names):
        rows = {"cpu": CPU} | {name: replace(CPU, id=name, device="gpu") for name in names}
        self._monkeypatch.setattr(providers, "backends", lambda: rows)
        for name in names:
            Trials(self.store).record(None, rows[name], Trial(ms=1))

    def start(self, wanted="auto", *, forgiving=False):
        pool, backends = ModelPool(self.store, self.notices.append, forgiving=forgiving), {"llm": wanted}
        pool.switch(pool.place([MODEL], backends, CancelToken()), backends)
        assert pool.loaded["llm"].engine == pool.loaded["llm"].placement.backend.id
        return pool.loaded["llm"].placement

    def times_tried(self, name):
        return (self.store.folder(MODEL) / "trials").read_text().split().count(name)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    pretend_load(monkeypatch, busy=False)
    return Machine(tmp_path / "models", monkeypatch)


def test_the_fastest_right_backend_wins_and_is_remembered_until_the_machine_changes(machine, monkeypatch):
    machine.has("slow", "quick", "wrong")
    assert [machine.start().backend.id for _ in range(2)] == ["quick", "quick"]
    assert machine.times_tried("quick") == 1
    monkeypatch.setattr(providers, "inventory", lambda: ["another card"])
    machine.has("quick")
    machine.start()
    assert machine.times_tried("quick") == 2


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("slow", "fastest"),
        ("wrong", "differ"),
        ("invalid", "differ"),
        ("crashing", "crashed"),
        ("full", "memory"),
    ],
)
def test_otherwise_the_cpu_runs_it_and_the_reason_is_kept(machine, name, reason):
    machine.has(name)
    placement = machine.start()
    assert placement.backend == CPU
    assert reason in placement.reason


def test_a_failed_trial_is_announced_once(machine):
    machine.has("wrong")
    machine.start()
    machine.start()
    assert sum("runs on the CPU" in notice and "differ" in notice for notice in machine.notices) == 1


@pytest.mark.parametrize("wanted", ["auto", "quick"])
def test_work_that_a_backend_leaves_to_the_cpu_is_reported(machine, monkeypatch, wanted):
    machine.has("quick")
    monkeypatch.setattr(Trials, "_run", lambda *_: Trial(ms=1, cpu_ms=9, nodes_on_cpu=12))
    assert "leaves 12 of the model's operations to the CPU" in machine.start(wanted).reason


def test_a_trial_that_had_no_room_for_the_cpu_is_made_again_when_there_is_some(machine, monkeypatch):
    machine.has("slow")
    with monkeypatch.context() as patch:
        patch.setattr("voicedesk.hardware.trials._has_room_for", lambda model: False)
        assert [machine.start().backend.id for _ in range(2)] == ["slow", "slow"]
    assert [machine.start().backend.id for _ in range(2)] == ["cpu", "cpu"]
    assert machine.times_tried("slow") == 2


def test_a_trial_on_a_busy_machine_is_marked_and_made_again_when_it_is_quiet(machine, monkeypatch):
    machine.has("quick")
    for busy, tried in [(True, 1), (True, 1), (False, 2), (False, 2)]:
        pretend_load(monkeypatch, busy=busy)
        assert ("busy" in machine.start().reason, machine.times_tried("quick")) == (busy, tried)


def test_a_named_backend_is_used_even_if_slower(machine):
    machine.has("slow")
    assert machine.start("slow").backend.id == "slow"


@pytest.mark.parametrize("name", ["crashing", "full", "unheard-of"])
def test_a_named_backend_that_fails_is_an_error_unless_forgiven(machine, name):
    machine.has("crashing", "full")
    with pytest.raises(VoicedeskError, match=name):
        machine.start(name)
    assert machine.start(name, forgiving=True).backend == CPU
    assert "runs on the CPU instead" in machine.notices[-1]


def crash(where, signal="SIGSEGV"):
    command = [sys.executable, "-m", crashing_run.__name__, where, signal]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode < 0


@pytest.mark.skipif(os.name == "nt", reason="raises signals")
@pytest.mark.parametrize(
    ("where", "signal", "then", "expected_notice"),
    [
        ("run", "SIGSEGV", "cpu", "crashed while using the quick"),
        ("load", "SIGABRT", "cpu", "crashed while using the quick"),
        ("cpu run", "SIGSEGV", "quick", "crashed the last time"),
        ("beside a run", "SIGSEGV", "quick", "crashed the last time"),
        ("run", "SIGKILL", "quick", None),
    ],
)
def test_a_backend_is_turned_off_only_by_a_crash_in_its_own_work(
    machine, where, signal, then, expected_notice
):
    machine.has("quick")
    crash(where, signal)
    assert [machine.start().backend.id for _ in range(2)] == [then, then]
    assert [expected_notice in notice for notice in machine.notices if "crash.log" in notice][:1] == [
        True
    ] * bool(expected_notice)


@pytest.mark.skipif(os.name == "nt", reason="raises signals")
def test_two_crashes_within_a_week_turn_it_off_wherever_they_were(machine):
    machine.has("quick")
    Measurements(machine.store).note_crash("quick", time.time() - 8 * 24 * 3600)
    for then in ("quick", "cpu"):
        crash("beside a run")
        assert machine.start().backend.id == then
    assert any("crashed twice" in notice for notice in machine.notices)


def test_a_crash_on_the_cpus_side_of_a_trial_is_not_held_against_the_backend(machine, monkeypatch):
    machine.has("quick")
    monkeypatch.setenv("RIVAL_CRASHES_ON", "cpu")
    assert [machine.start().backend.id for _ in range(2)] == ["quick", "quick"]
    assert machine.times_tried("quick") == 1


def test_a_damaged_record_is_made_again(machine):
    machine.has()
    (machine.store.root / ".trials.json").write_text('{"format": 2, "tri')
    assert machine.start().backend == CPU


def test_one_model_in_two_roles_is_loaded_once(machine, monkeypatch):
    both, voice = replace(MODEL, also_roles=("tts",)), replace(MODEL, id="voice", role="tts")
    loads = []
    monkeypatch.setattr(rival_engine, "load", lambda *arguments: loads.append(object()) or loads[-1])
    machine.has()
    pool = ModelPool(machine.store, machine.notices.append, forgiving=False)
    pool.switch(pool.place([both, both], ALL_AUTO, CancelToken()), ALL_AUTO)
    assert [pool.loaded[role].engine for role in ("llm", "tts")] == loads * 2
    pool.switch(pool.place([both, voice], ALL_AUTO, CancelToken()), ALL_AUTO)
    assert [pool.loaded[role].engine for role in ("llm", "tts")] == loads


@pytest.mark.parametrize(("voice_ms", "expected"), [(1, ["cpu", "gpu"]), (9, ["gpu", "cpu"])])
def test_a_full_gpu_sends_a_model_to_the_cpu_and_says_so_once(machine, monkeypatch, voice_ms, expected):
    chat = replace(MODEL, name="Chat", memory_bytes=4 * GB)
    voice = replace(chat, id="voice", name="Voice", role="tts")
    pretend(machine.store, monkeypatch, 32, gpu=card(8))
    monkeypatch.setattr(
        Trials, "_run", lambda trials, model, *_: Trial(ms=voice_ms if model == voice else 1, cpu_ms=9)
    )
    for _ in range(2):
        pool = ModelPool(machine.store, machine.notices.append, forgiving=False)
        placed = pool.place([chat, voice], ALL_AUTO, CancelToken())
        assert [each.backend.id for each in placed.values()] == expected
    moved = (
        "Chat runs on the CPU. Running Chat with Voice takes 8.8 GB of GPU memory, and the GPU has 8.6 GB."
    )
    assert machine.notices.count(moved) == (expected[0] == "cpu")


def test_a_model_that_only_the_gpu_can_hold_is_never_tried_on_the_cpu(machine, monkeypatch):
    large = replace(MODEL, memory_bytes=9 * GB)
    pretend(machine.store, monkeypatch, 8, gpu=card(12))
    pool = ModelPool(machine.store, machine.notices.append, forgiving=True)
    assert pool.place([large], ALL_AUTO, CancelToken())[large].backend == GPU
    assert machine.times_tried("cpu") == 0
    pool.broken[GPU.id] = "The device was lost."
    with pytest.raises(VoicedeskError, match=r"too large for the CPU's memory.*device was lost"):
        pool.switch(pool.place([large], ALL_AUTO, CancelToken()), ALL_AUTO)
