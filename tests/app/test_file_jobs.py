import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.support.devices import wait_until
from tests.support.documents import document
from tests.support.engines import still
from voicedesk.app import file_jobs
from voicedesk.app.file_jobs import Destination, recording_length_s, save_transcript
from voicedesk.app.idle_work import IdleWork
from voicedesk.audio.files import AudioWriter
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.protocols import Transcript
from voicedesk.errors import VoicedeskError


def test_a_turn_cancels_the_step_which_runs_again_after_it():
    in_turn, attempts, job = threading.Event(), [], CancelToken()

    def step(cancel):
        attempts.append(cancel)
        cancel.sleep(60)

    with ThreadPoolExecutor() as pool:
        result = pool.submit(IdleWork(in_turn.is_set, job).run, step)
        wait_until(lambda: attempts)
        in_turn.set()
        wait_until(lambda: attempts[0].cancelled)
        assert still(lambda: len(attempts) == 1, 0.1)
        in_turn.clear()
        wait_until(lambda: attempts[1:])
        job.cancel()
        assert isinstance(result.exception(), Cancelled)


def test_only_a_file_that_the_dialog_asked_about_is_replaced(tmp_path):
    meeting = replace(document("Hello."), transcript=Transcript((), 1))
    (old := tmp_path / "old.txt").write_text("mine")
    save_transcript(meeting, Destination.chosen(old, [".txt"]))
    assert old.read_text() == "Hello.\n"
    assert Destination.chosen(tmp_path / "talk.mp4", [".txt"]).path.name == "talk.mp4.txt"

    to = Destination.chosen(new := tmp_path / "new.txt", [".txt"])
    new.write_text("made meanwhile")
    with pytest.raises(VoicedeskError, match="is kept"):
        save_transcript(meeting, to)
    assert new.read_text() == "made meanwhile"


def test_a_recording_past_the_limit_is_refused_before_any_work(tmp_path, monkeypatch):
    with AudioWriter(path := tmp_path / "a.flac") as file:
        file.write(np.zeros(32_000, np.float32), 16_000)
    assert recording_length_s(path) == 2
    monkeypatch.setattr(file_jobs, "MAX_RECORDING_HOURS", 1 / 3600)
    with pytest.raises(VoicedeskError, match="hours, the limit"):
        recording_length_s(path)
