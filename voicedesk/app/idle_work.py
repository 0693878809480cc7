"""Long work for the models that gives way to every turn."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from voicedesk.cancel import Cancelled, CancelToken

_POLL_S = 0.02
_T = TypeVar("_T")


@dataclass(frozen=True)
class IdleWork:
    """Runs a job's steps while the user is not waiting for anything else.

    A priority is not enough: recognising one piece of a file holds the inference worker for seconds.
    """

    is_in_turn: Callable[[], bool]
    cancel: CancelToken

    def wait(self) -> None:
        """Returns once there is no turn."""
        self.cancel.check()
        while self.is_in_turn():
            self.cancel.sleep(_POLL_S)

    def run(self, step: Callable[[CancelToken], _T]) -> _T:
        """Returns the step's result. If a turn begins, the step is cancelled, and run again after it."""
        while True:
            self.wait()
            attempt = CancelToken()
            threading.Thread(target=self._watch, args=[attempt], name="idle work", daemon=True).start()
            try:
                with self.cancel.calling(attempt.cancel), suppress(Cancelled):
                    return step(attempt)
            finally:
                attempt.cancel()

    def _watch(self, attempt: CancelToken) -> None:
        with suppress(Cancelled):
            while not self.is_in_turn():
                attempt.sleep(_POLL_S)
            attempt.cancel()
