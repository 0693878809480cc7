"""Windows renames no folder that holds an open file. These give every system that rule."""

import errno
import os
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import pytest

from voicedesk.app import library
from voicedesk.app.library import Library
from voicedesk.app.model_events import TaskEnded
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.install.profiles import Choice
from voicedesk.install.steps import install
from voicedesk.models.catalogue import MODELS, ROLES


class Borrower:
    def __init__(self, model):
        self.choice, self.backends = Choice(), dict.fromkeys(ROLES, "cpu")
        self.models = {model.role: model}
        self.has_files_open = True

    def let_go(self):
        self.has_files_open = False

    def make_room(self, model):
        pass

    def reconsider(self):
        pass


@pytest.fixture
def borrower(toy, store, monkeypatch):
    """It has the toy loaded, which has since been damaged."""
    monkeypatch.setitem(MODELS, toy.id, toy)
    install(toy, store, print, print, CancelToken())
    os.truncate(store.folder(toy) / "graph/weights", 10)
    borrower, rename = Borrower(toy), Path.rename

    def rename_unless_in_use(path, target):
        if path == store.folder(toy) and borrower.has_files_open:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_unless_in_use)
    monkeypatch.setattr(library, "_OPEN_FILES_BLOCK_RENAMES", True)
    return borrower


def test_the_window_lets_go_of_a_model_to_repair_it(toy, store, borrower):
    events = SimpleQueue()
    with closing(Library(store, borrower, events.put, CancelToken())) as manager:
        manager.install(toy)
        while not isinstance(event := events.get(), TaskEnded):
            pass
    assert (event.problem, store.is_installed(toy)) == ("", True)


@pytest.mark.usefixtures("borrower")
def test_another_process_is_told_to_quit_the_window(toy, store):
    with pytest.raises(VoicedeskError, match="Quit any voicedesk that has it loaded"):
        install(toy, store, print, print, CancelToken())
