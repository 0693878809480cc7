"""The Models page and the real assistant, with a toy model on a local hub."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QLineEdit

from tests.support import toy_check, toy_engine
from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from tests.support.devices import FakeSoundSystem
from tests.support.gguf_files import write_gguf
from tests.support.hub import Fault
from tests.support.installing import check_model, only_hub
from tests.support.keyrings import use_keyring
from tests.support.machines import pretend, pretend_load
from voicedesk.app.assistant import Assistant
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import SettingsStore
from voicedesk.install.profiles import Choice
from voicedesk.install.steps import install
from voicedesk.models.catalogue import MODELS, ROLES
from voicedesk.models.store import ModelStore

WEIGHTS = bytes(range(250)) * 2000


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with only_hub(monkeypatch, tmp_path) as hub:
        toy_check.use_check(monkeypatch)
        monkeypatch.setitem(MODELS, "toy", hub.publish(toy_engine.TOY, {"weights.bin": WEIGHTS}))
        pretend(ModelStore(), monkeypatch, 16, cpu_gb_per_s=24)
        yield hub


@pytest.fixture
def user(open_window, hub):
    with FakeSoundSystem([]):
        user = open_window(lambda emit: Assistant(SettingsStore(), Choice(), emit))
        user.click = lambda name: user.find(name).click()  # a new card has no place for the mouse yet
        with closing(user.assistant):
            yield user


def test_a_model_is_installed_with_a_pause_then_verified_repaired_moved_and_removed(user, hub, tmp_path):
    hub.faults.append(Fault(stall_at=300_000))
    user.open_settings("Models")
    user.find("Install Toy")
    assert not user.sees("forecast at")
    user.click("Details of Toy")
    assert user.sees("forecast at")
    user.click("Install Toy")
    user.click("Download")
    user.wait_until(lambda: hub.stalled.is_set() and user.sees("of 500 kB"))
    user.click("Pause the download")
    user.wait_until(lambda: user.sees("Paused: Toy") and user.sees("here so far"))
    user.click("Resume Toy")
    user.find("Use Toy")
    assert user.sees("250 kB on disk")
    assert user.sees("measured at 40 tokens a second on cpu")
    assert hub.offsets[1] > 0

    (tmp_path / "models/toy/graph/weights").write_bytes(bytes(250_000))
    user.click("Verify Toy")
    user.click("Repair Toy")
    assert user.sees("Toy is damaged: graph/weights")
    user.click("Download")
    user.find("Use Toy")

    (other := tmp_path / "other").mkdir()
    user.click("Move the models to another folder")
    (dialog,) = user.window.findChildren(QFileDialog)
    dialog.setDirectory(str(other))
    assert [Path(each) for each in dialog.selectedFiles()] == [other]
    dialog.accept()
    user.wait_until(lambda: user.sees(f"now in {other}"))
    assert (other / "toy/graph/weights").read_bytes() == WEIGHTS[::2]

    user.click("Remove Toy")
    user.click("Remove")
    user.find("Install Toy")
    assert not (other / "toy").exists()


def test_a_gguf_file_is_imported_from_the_page(user, tmp_path, monkeypatch):
    toy_check.use_check(monkeypatch, check_model)
    path = write_gguf(tmp_path / "Mine.gguf", write_checkpoint(tmp_path / "made", TINY_DECODERS["qwen3"]))
    user.open_settings("Models")
    user.click("Import a GGUF file")
    (dialog,) = user.window.findChildren(QFileDialog)
    dialog.findChild(QLineEdit).setText(str(path))
    dialog.accept()
    try:
        user.wait_until(lambda: user.sees("Mine is installed."))
        user.find("Use Mine")
    finally:
        MODELS.pop("mine", None)


def test_a_model_that_cannot_fit_says_why_and_a_queued_one_can_be_cancelled(user, hub):
    hub.always = Fault(silent=True)
    user.open_settings("Models")
    assert not user.find("Install Fish Audio Drama 3").isEnabled()
    assert user.sees("Too big for this computer")
    user.click("Details of Fish Audio Drama 3")
    assert user.sees("this machine has 16.0 GB")
    for name in ("Toy", "Whisper tiny"):
        user.click(f"Install {name}")
        user.click("Download")
    user.wait_until(lambda: user.sees("Also in the queue: Whisper tiny"))
    user.click("Cancel Whisper tiny")
    user.click("Cancel the download")
    user.wait_until(lambda: user.find_all("Install Toy") and not user.find_all("Cancel the download"))
    assert not any("whisper" in request.path for request in hub.requests)


def test_a_copied_model_with_restrictive_terms_is_imported_only_once_they_are_accepted(
    user, tmp_path, monkeypatch
):
    monkeypatch.setitem(MODELS, "toy", strict := replace(MODELS["toy"], restrictive=True))
    install(
        strict, elsewhere := ModelStore(tmp_path / "elsewhere"), lambda progress: None, print, CancelToken()
    )
    user.assistant.model_tasks.import_folder(elsewhere.root)
    user.click("Decline")
    user.wait_until(lambda: user.sees("You declined Toy"))
    assert not ModelStore().is_installed(strict)
    user.assistant.model_tasks.import_folder(elsewhere.root)
    user.click("Accept and download")
    user.wait_until(lambda: user.sees("Toy is installed"))


def test_a_speed_from_a_busy_machine_is_marked_and_measured_again_when_it_is_quiet(user, monkeypatch):
    with monkeypatch.context() as busy:
        pretend_load(busy, busy=True)
        user.open_settings("Models")
        user.assistant.model_tasks.install(MODELS["toy"])
        user.click("Details of Toy")
        user.find("Measure Toy")
        assert user.sees("40 tokens a second on cpu, while other programs may have been busy")
    user.assistant.model_tasks.list_models()
    user.wait_until(lambda: user.find_all("Use Toy") and not user.sees("may have been busy"))
    assert user.sees("measured at 40 tokens a second on cpu")


def test_the_token_goes_to_the_keyring_and_leaves_the_box(user, monkeypatch):
    keyring = use_keyring(monkeypatch)
    user.open_settings("Models")
    user.find("Hugging Face token").setText("hf_example")
    user.click("Save the token")
    user.wait_until(lambda: list(keyring.secrets.values()) == ["hf_example"])
    assert user.find("Hugging Face token").text() == ""


def test_copied_files_get_past_the_welcome_offline_and_an_engine_that_crashes_is_named(
    user, hub, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for role in ROLES:
        monkeypatch.setitem(MODELS, role, replace(MODELS["toy"], id=role, role=role, tested="real-weights"))
    (tmp_path / "models" / "weights.bin").write_bytes(WEIGHTS)
    monkeypatch.setenv("TOY_FAULT", "illegal instruction")
    # As after a start that died while it was loading them.
    monkeypatch.setattr("voicedesk.hardware.measurements.Measurements.needs_smoke_test", lambda *_: True)
    user.assistant.models.choice = Choice("", *ROLES)
    user.assistant.start(download=False)
    for role in ROLES:  # each takes two child processes, so one wait for all would be short on a busy machine
        user.wait_until(lambda role=role: ModelStore().is_installed(MODELS[role]))
    user.find("Try again")
    assert user.sees("Loading Toy crashed (")
    assert user.sees("The processor may lack instructions")
