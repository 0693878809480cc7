import socket
import sys
from pathlib import Path

import pytest

from voicedesk import logs
from voicedesk.cancel import CancelToken
from voicedesk.desktop import libraries
from voicedesk.doctor import native
from voicedesk.doctor.checks import Check
from voicedesk.doctor.files import check_files
from voicedesk.doctor.models import check_models
from voicedesk.doctor.report import report
from voicedesk.hardware.estimate import ALL_AUTO
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import find_model
from voicedesk.models.manifest import write_manifest
from voicedesk.models.store import ModelStore


@pytest.fixture(autouse=True)
def no_models(monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))


@pytest.mark.parametrize(
    ("source", "detail", "fix"),
    [
        ("import os, signal; os.kill(os.getpid(), signal.SIGILL)", "Loading rotten crashed", "too old"),
        (
            "raise ImportError('DLL load failed')",
            "rotten failed (ImportError: DLL load failed)",
            "Visual C++",
        ),
    ],
)
def test_a_library_that_cannot_load_is_named(monkeypatch, tmp_path, source, detail, fix):
    (tmp_path / "rotten.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(native, "NATIVE_MODULES", ("json", "rotten"))
    (check,) = native.check_runtime(ALL_AUTO, CancelToken())
    assert (check.status, detail in check.detail, fix in check.fix) == ("problem", True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the wheels bring everything")
def test_a_missing_system_library_comes_with_its_package(monkeypatch):
    need = libraries.Dependency("libabsent.so.9", "libabsent9", "libabsent9", "libabsent9")
    monkeypatch.setattr(libraries, "for_window", lambda: (need,))
    check = next(check for check in native.check_system_libraries() if check.name == "window")
    assert (check.status, check.detail) == ("problem", "Missing: libabsent.so.9.")
    assert "libabsent" in check.fix


def test_models_are_whole_damaged_or_absent():
    for model in map(find_model, ("whisper-tiny", "smollm2-135m")):
        (folder := ModelStore().folder(model)).mkdir(parents=True)
        (folder / "weights.bin").write_bytes(b"weights")
        write_manifest(model, folder)
    (folder / "weights.bin").write_bytes(b"cut")
    recogniser, chat, voice, *_ = check_models(Choice("tiny"), ALL_AUTO)
    assert [check.status for check in (recogniser, chat, voice)] == ["ok", "problem", "problem"]
    assert "weights.bin" in chat.detail
    assert "models install smollm2-135m" in chat.fix
    assert "models install piper-ljspeech" in voice.fix


def test_a_chosen_server_is_asked_whether_it_is_there():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        choice = Choice("tiny", llm=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        _, chat, *_ = check_models(choice, ALL_AUTO)
    assert (chat.status, chat.fix) == ("problem", "Check that it is running, and its address.")


def test_a_bad_setting_and_a_blocked_folder_are_named(home, tmp_path):
    home.mkdir()
    (home / "settings.toml").write_text("speaking_rate = 9")
    (tmp_path / "models").write_text("a file is in the way")
    wrong = {check.name: check.fix for check in check_files() if check.status != "ok"}
    assert wrong.keys() == {"settings", "models"}
    assert wrong["settings"] == "It must be a number from 0.5 to 2."
    assert "VOICEDESK_MODELS" in wrong["models"]


def test_the_report_holds_neither_the_users_folder_nor_an_old_logs_messages():
    logs.file().parent.mkdir(parents=True)
    logs.file().write_text(
        "2026-01-02 03:04:05,678 conversation Unexpected failure\nKeyError: 'my locker'\n"
        "2026-02-02 03:04:05,678 voicedesk Unexpected failure\n  a/b/turn.py:7 in end\n  raised <KeyError>\n"
    )
    text = report([Check("files", "home", "problem", f"Cannot write to {Path.home() / 'x'}.", "Mend it.")])
    assert f"PROBLEM  home: Cannot write to {Path('~/x')}.\n           Fix: Mend it." in text
    assert "turn.py:7 in end" in text
    assert "locker" not in text
