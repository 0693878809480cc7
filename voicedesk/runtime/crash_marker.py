"""A stack frame that marks work on an accelerator, so that a crash's traceback shows whose fault it was."""

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


def call_marked(work: Callable[[], _T], *, is_accelerated: bool) -> _T:
    """Calls `work`, under the marking frame if it runs on an accelerator."""
    return _on_accelerator(work) if is_accelerated else work()


def crashed_on_accelerator(stacks: str) -> bool:
    """Whether the thread that crashed has the marking frame, in `faulthandler`'s dump of all threads."""
    _, found, rest = stacks.rpartition("Current thread ")
    return bool(found) and f" in {_on_accelerator.__name__}" in rest.partition("\n\n")[0]


def _on_accelerator(work: Callable[[], _T]) -> _T:
    return work()
