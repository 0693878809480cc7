"""Machines that are not this one, as the record of their trials would describe them."""

import math
from dataclasses import replace
from types import SimpleNamespace

import psutil

from voicedesk.hardware import cpu_load
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.results import Trial
from voicedesk.hardware.trials import Trials
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.gpu import Gpu
from voicedesk.runtime.ort import providers

GB = 10**9
GPU = replace(CPU, id="gpu", device="gpu", memory="device")


def card(size_gib):
    """Returns a discrete GPU. Drivers report a little less memory than is on the box."""
    return Gpu(f"A {size_gib} GB card", (size_gib * 1024 - 12) * 2**20)


def pretend_load(monkeypatch, *, busy):
    """Whatever else really runs here, every load counts as busy, or as quiet."""
    for name in ("DISTURBING_LOAD", "QUIET_LOAD"):
        monkeypatch.setattr(cpu_load, name, -math.inf if busy else math.inf)


def pretend(store, monkeypatch, memory_gb, cpu_gb_per_s=60, gpu=None, prompt_gb_per_s=0):
    """Records the probes of such a machine. `gpu` is a `Gpu`, None, or "unknown" for one of unknown size."""
    memory = SimpleNamespace(total=int(memory_gb * GB), available=int(memory_gb * GB))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    pretend_load(monkeypatch, busy=False)
    monkeypatch.setattr(providers, "backends", lambda: {"cpu": CPU, **({"gpu": GPU} if gpu else {})})
    monkeypatch.setattr(providers, "inventory", lambda: [gpu])
    trials = Trials(store)
    trials.check_devices()
    trials.record(
        None, CPU, Trial(ms=1, bytes_per_s=cpu_gb_per_s * GB, prompt_bytes_per_s=prompt_gb_per_s * GB)
    )
    if gpu:
        trials.record(None, GPU, Trial(ms=1, bytes_per_s=80 * GB, gpu=None if gpu == "unknown" else gpu))
    return Machine(trials.measurements)
