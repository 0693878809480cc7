"""An engine for a model in three shards, and a program that kills its installer at seeded moments.

A moment is a line of the installer's code. The builder runs in the installer's process, so that its lines
count too, and each installer is a fork, so that a hundred of them take seconds.
"""

import json
import os
import pickle
import random
import signal
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import safetensors.numpy

from tests.support.toy_engine import TOY
from voicedesk.cancel import CancelToken
from voicedesk.install import builder
from voicedesk.install.steps import install
from voicedesk.models.store import ModelStore
from voicedesk.runtime.convert.steps import convert_in_steps
from voicedesk.runtime.weights import Weights

SHARDED = replace(TOY, engine="tests.support.killed_install", installed_bytes=300_000)
_TENSORS = {f"t{n}": np.arange(n, n + 12_500, dtype=np.float32) for n in range(6)}
_WATCHED = ("steps", "store", "manifest", "sources", "download", "builder", "resume")


def shards():
    names = list(_TENSORS)
    return {
        f"model-{n}.safetensors": safetensors.numpy.save(
            {name: _TENSORS[name] for name in names[2 * n :][:2]}
        )
        for n in range(3)
    }


def build(source, target, options, report):
    def plan(checkpoint, writer):
        return [lambda name=name: writer.add(name, checkpoint.read(name, 12_500)) for name in _TENSORS]

    convert_in_steps(source, target, plan, report).require_all_read()


def state(model, store):
    if not store.is_installed(model):
        return "not installed"
    weights = Weights(store.folder(model))
    is_right = all(np.array_equal(weights.mapped(name), tensor) for name, tensor in _TENSORS.items())
    return "whole" if is_right and not store.verify(model, _ignore, CancelToken()) else "broken"


def _ignore(*_):
    pass


def _install(model, store, at_line=None):
    def trace(frame, event, argument):
        package, _, module = frame.f_globals.get("__name__", "").rpartition(".")
        if module not in _WATCHED or not package.startswith("voicedesk"):
            return None
        if event == "line":
            at_line((module, frame.f_lineno))
        return trace

    sys.settrace(at_line and trace)
    install(model, store, _ignore, _ignore, CancelToken(), check=_ignore)
    sys.settrace(None)


def _in_fork(call):
    """Calls `call` in a fork, and returns the fork's exit status."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    call()
    os._exit(0)


def _is_killed(model, store, line, visit):
    visits = iter(range(1, 10**9))

    def at_line(reached):
        if reached == line and next(visits) == visit:
            os.kill(os.getpid(), signal.SIGKILL)

    return _in_fork(lambda: _install(model, store, at_line)) == -signal.SIGKILL


def main():
    model, folder, count = pickle.load(sys.stdin.buffer)
    builder.call_in_child = lambda job, on_report, log, cancel: job(on_report)
    lines, rng = Counter(), random.Random(0)
    for name, at_line in (("imports", None), ("count", lambda line: lines.update([line]))):
        os.environ["HF_TOKEN"] = name
        _install(model, ModelStore(folder / name), at_line)
    *others, last = lines
    for number, line in enumerate([last, *rng.sample(sorted(others), len(others))]):
        os.environ["HF_TOKEN"], store = str(number), ModelStore(folder / str(number))
        if number % 2:  # this one repairs a damaged copy
            store.folder(model).mkdir(parents=True)
            (store.folder(model) / "installed.json").write_text("{")
        if count and _is_killed(model, store, line, rng.randint(1, lines[line])):
            outcome = {"line": line, "after_kill": state(model, store), "spent": store.spent_sources(model)}
            _in_fork(lambda store=store: _install(model, store))
            print(json.dumps(outcome | {"after_next_start": state(model, store)}), flush=True)
            count -= 1


if __name__ == "__main__":
    main()
