import os
import shutil

import pytest

from tests.support.machines import GPU, pretend
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.ort import providers

without_cuda = pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="has an NVIDIA driver")


@without_cuda
def test_each_backend_is_listed_with_its_reason_and_what_it_runs(run, light_profile):
    listed = {row["id"]: row for row in run("backends", "--json").json}
    assert listed.keys() >= {"cpu", "webgpu", "cuda"}
    assert listed["cpu"]["available"] is True
    assert (listed["cuda"]["available"], listed["cuda"]["tested"]) == (False, True)
    assert "NVIDIA card" in listed["cuda"]["reason"]
    assert sorted(id for row in listed.values() for id in row["runs"]) == [
        "parakeet",
        "piper-ljspeech",
        "smollm2-360m",
    ]
    assert "cuda: unavailable" in run("backends").out


@without_cuda
@pytest.mark.parametrize(("name", "advice"), [("cuda", "NVIDIA card"), ("abacus", "Choose from auto, cpu")])
def test_a_named_backend_that_cannot_run_fails_before_any_download(run, no_models, name, advice):
    assert advice in run("say", "Hello", "--out", "hello.wav", "--yes", "--backend", name).cause
    assert no_models.requests == []


@pytest.mark.skipif(os.name == "nt", reason="runs a shell script")
def test_the_gpus_memory_is_found_and_its_moves_and_steps_down_are_shown(
    run, no_models, tmp_path, monkeypatch
):
    pretend(ModelStore(), monkeypatch, 64, cpu_gb_per_s=60)
    monkeypatch.setattr(providers, "backends", lambda: {"cpu": CPU, "gpu": GPU})
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'RTX 4070, 12282'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    on_cpu, on_gpu = run("backends", "--profile", "studio").out.split("gpu: available")
    assert "RTX 4070 has 12.9 GB of memory of its own" in on_gpu
    assert "would run vibevoice" in on_gpu
    assert "Stepping down from Fish Audio Drama 3 to VibeVoice" in on_gpu
    assert "would run llama-omni" in on_cpu
    assert "of GPU memory, and the GPU has 12.9 GB" in on_cpu
