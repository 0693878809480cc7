"""Windows renames no folder that holds an open file. These give every system that rule."""

import errno
import os
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import pytest

from tests.support.devices import FakeSoundSystem
from voicedesk.app import model_tasks
from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import TaskEnded
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import SettingsStore
from voicedesk.errors import VoicedeskError
from voicedesk.install.profiles import Choice
from voicedesk.install.steps import install
from voicedesk.models.catalogue import MODELS


@pytest.fixture
def open_files(toy, store, monkeypatch):
    """The models whose files are open: the toy, which has since been damaged."""
    monkeypatch.setitem(MODELS, toy.id, toy)
    install(toy, store, print, print, CancelToken())
    os.truncate(store.folder(toy) / "graph/weights", 10)
    open_files, rename = {toy}, Path.rename

    def rename_unless_in_use(path, target):
        if path == store.folder(toy) and open_files:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_unless_in_use)
    monkeypatch.setattr(model_tasks, "_OPEN_FILES_BLOCK_RENAMES", True)
    return open_files


def test_the_window_unloads_a_model_to_repair_it(toy, store, open_files, monkeypatch):
    monkeypatch.setenv("VOICEDESK_MODELS", str(store.root))
    events = SimpleQueue()
    with FakeSoundSystem([]), closing(Assistant(SettingsStore(), Choice(), events.put, "cpu")) as assistant:
        monkeypatch.setattr(assistant.models, "is_in_use", open_files.__contains__)
        monkeypatch.setattr(assistant.models, "close_files", open_files.clear)
        assistant.model_tasks.install(toy)
        while not isinstance(event := events.get(), TaskEnded):
            pass
    assert (event.problem, store.is_installed(toy)) == ("", True)


@pytest.mark.usefixtures("open_files")
def test_another_process_is_told_to_quit_the_window(toy, store):
    with pytest.raises(VoicedeskError, match="Quit any voicedesk that has it loaded"):
        install(toy, store, print, print, CancelToken())
