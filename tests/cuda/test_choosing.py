"""Choosing the backend by a real trial, and leaving it when the card fails."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pytest

from benchmarks.timing import apart
from tests.reference.cases import write_decoder
from tests.support.toy_engine import TOY
from voicedesk.cancel import CancelToken
from voicedesk.engines import decoder
from voicedesk.engines.protocols import Message
from voicedesk.hardware.measurements import Measurements
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pool import ModelPool
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.cuda.device import Device
from voicedesk.runtime.cuda.program import NO_FLOATS, Program

MODEL = replace(TOY, engine=decoder.__name__, options={"bits": 8, "rotation": 64})
ON_CUDA = {"llm": "cuda"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = ModelStore(tmp_path_factory.mktemp("models"))
    store.folder(MODEL).mkdir()
    source = write_decoder(tmp_path_factory.mktemp("published"), "llama-tied")
    decoder.build(source, store.folder(MODEL), MODEL.options, lambda done: None)
    return store


@pytest.fixture(autouse=True)
def _kernels_are_compiled_once(home, store, monkeypatch):
    monkeypatch.setenv("VOICEDESK_HOME", str(store.root))


def answers(pool):
    reply = pool.loaded["llm"].engine.reply([Message("user", "Hello")], seed=0, cancel=CancelToken())
    return any(islice(reply, 8))


def test_auto_tries_it_against_the_cpu(store):
    ModelPool(store, print, forgiving=False).place([MODEL], {"llm": "auto"}, CancelToken())
    probe, trial = (Measurements(store).trial(each, "cuda") for each in (None, MODEL))
    assert (probe.problem, trial.problem) == ("", "")
    assert min(probe.gpu.memory_bytes, probe.bytes_per_s, trial.cpu_ms) > 0


def test_a_full_card_gives_a_notice_and_a_reply_from_the_cpu(store, card):
    pool, ballast = ModelPool(store, (notices := []).append, forgiving=True), []
    placements = pool.place([MODEL], ON_CUDA, CancelToken())
    for power in range(37, 12, -1):
        with suppress(BackendError):
            while True:
                ballast.append(card.empty(1, 2**power))
    pool.switch(placements, ON_CUDA)
    ballast.clear()
    assert "on the CPU instead" in notices[-1]
    assert "the card's memory ran out. Close other programs" in notices[-1]
    assert answers(pool)
    pool.close()


def answer_after_a_failed_launch(root):
    pool = ModelPool(ModelStore(root), print, forgiving=True)
    pool.switch(pool.place([MODEL], ON_CUDA, CancelToken()), ON_CUDA)
    assert answers(pool)
    program = Program(Device.shared(), 1)
    nowhere = None, 64, 64
    program.launch(
        "rms_norm", (1,), 32, nowhere, None, 0.0, program.rows_of(program.temporary(1, 1)), NO_FLOATS
    )
    program.finish()
    program.run()
    del program
    try:
        answers(pool)
    except BackendError as error:
        pool.broken["cuda"] = str(error)  # as the window does
    pool.switch(pool.place([MODEL], ON_CUDA, CancelToken()), ON_CUDA)
    return pool.broken["cuda"], pool.loaded["llm"].placement.backend.id, answers(pool), len(Device._open)


def test_a_failed_launch_is_named_frees_the_card_and_leaves_the_cpu_to_reply(store):
    """In a process of its own, whose use of the card it ends."""
    cause, backend, answered, open_devices = apart(answer_after_a_failed_launch, store.root)
    assert "work on the card failed (CUDA_ERROR_" in cause
    assert (backend, answered, open_devices) == ("cpu", True, 0)
