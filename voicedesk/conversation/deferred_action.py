"""The one way in which a speculative reply acts on the world: only once its request is final."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from voicedesk.conversation.gate import Gate

_T = TypeVar("_T")


class DeferredAction(Generic[_T]):
    """Work that has side effects or is slow: a skill's action, a tool call, or a request for approval.

    A `Writer` may yield one. It is resumed when the action has ended, and finds the outcome in `done`.
    """

    def __init__(self, work: Callable[[], _T], skill: str | None = None) -> None:
        self._work, self.skill = work, skill
        self.done: Future[_T] = Future()

    def start_when_open(self, gate: Gate[Any]) -> None:
        """Runs the work on a thread of its own once the gate has opened, which may be never."""
        gate.send(lambda _: threading.Thread(target=self._run, name="action", daemon=True).start())

    def _run(self) -> None:
        try:
            self.done.set_result(self._work())
        except Exception as error:
            self.done.set_exception(error)
