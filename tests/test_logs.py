import logging
import sys
import threading

import pytest

from voicedesk import logs
from voicedesk.errors import explain

SECRET = "my locker code is 214"
log = logging.getLogger("voicedesk.anything")


@pytest.fixture(autouse=True)
def started(monkeypatch):
    monkeypatch.setattr(logging.getLogger("voicedesk"), "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", logging.raiseExceptions)
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", 5000)
    logs.start()
    yield
    logging.getLogger("voicedesk").handlers[0].close()


def look_up_words():
    try:
        {}[SECRET]
    except KeyError as error:
        error.add_note(SECRET)
        members = [FileNotFoundError(2, SECRET, SECRET), UnicodeEncodeError("ascii", SECRET, 0, 1, SECRET)]
        raise ExceptionGroup(SECRET, members) from error


def test_a_failure_keeps_its_kinds_and_places_but_no_message():
    with pytest.raises(ExceptionGroup) as raised:
        look_up_words()
    explain(raised.value)
    log.error(raised.value)
    written = logs.file().read_text()
    assert "locker" not in written
    for kept in ("<KeyError>", "No such file", "<UnicodeEncodeError>", "<ExceptionGroup>"):
        assert written.count(kept) >= 2
    assert "tests/test_logs.py:" in written
    assert "in look_up_words" in written


def test_only_numbers_and_public_text_are_filled_in():
    log.warning("%s %r %s %d %s", SECRET, [SECRET], ValueError(SECRET), 7, logs.Public("USB"))
    log.warning("%(said)s", {"said": SECRET})
    first, second = logs.file().read_text().splitlines()
    assert first.endswith("<str> '<list>' <ValueError> 7 USB")
    assert second.endswith("<str>")


def test_a_thread_that_dies_leaves_its_stack(monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    logs.log_uncaught()
    thread = threading.Thread(target=look_up_words, name=SECRET)
    thread.start()
    thread.join()
    assert "in look_up_words" in logs.file().read_text()
    assert "locker" not in logs.file().read_text()


def test_the_log_rotates_and_keeps_the_newest():
    for number in range(1000):
        log.warning("Failure %d", number)
    files = list(logs.file().parent.iterdir())
    assert len(files) == 1 + logs.OLDER_FILES
    assert all(file.stat().st_size <= 5000 for file in files)
    assert logs.file().read_text().endswith("Failure 999\n")
