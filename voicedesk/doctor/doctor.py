"""The checks as the window runs them: in the background, on the devices that are in use."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import Settings
from voicedesk.doctor.checks import Check, ChecksFinished, LevelTested
from voicedesk.doctor.sound import check_level
from voicedesk.events import Event
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import Role


class Doctor:
    """Runs the checks on a thread of their own, and emits their results. Every method returns at once."""

    def __init__(self, microphone: Microphone, speaker: Speaker, emit: Callable[[Event], None]) -> None:
        self._microphone, self._speaker, self._emit = microphone, speaker, emit
        self._lifetime = CancelToken()

    def run_checks(self, settings: Settings, choice: Choice, backends: Mapping[Role, str]) -> None:
        def work() -> None:
            from voicedesk.doctor.examination import run_checks  # the window opens first

            found: list[Check] = []
            for check in run_checks(settings, choice, backends, self._speaker, self._lifetime):
                found.append(check)
                self._emit(ChecksFinished(tuple(found), finished=False))
            self._emit(ChecksFinished(tuple(found), finished=True))

        _in_background(work)

    def test_level(self) -> None:
        def work() -> None:
            self._emit(LevelTested(check_level(self._microphone, lambda level_db: None, self._lifetime)))

        _in_background(work)

    def close(self) -> None:
        self._lifetime.cancel()


def _in_background(work: Callable[[], None]) -> None:
    """Runs `work` on a daemon thread, since a check may hang and quitting must not wait for it."""

    def until_closed() -> None:
        with suppress(Cancelled):
            work()

    threading.Thread(target=until_closed, name="doctor", daemon=True).start()
