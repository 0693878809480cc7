"""Playing a reply for a caller that waits for it, outside the turn-taking of a `Conversation`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from voicedesk.audio import Samples
from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cancel import CancelToken
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, fixed_text
from voicedesk.conversation.skill_reply import Draft
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import AudioChunk
from voicedesk.runtime.worker import Priority, Worker

_POLL_S = 0.1  # Windows lets Ctrl+C through only between waits
_T = TypeVar("_T")


def stream_reply(reply: Draft, speaker: AudioOutput | None = None) -> Iterator[str | AudioChunk]:
    """Delivers a reply and yields its text as it is written. Without a speaker, it yields the sound too.

    A failure is raised after all that came before it. Closing the generator stops the reply.
    """
    observer = _QueueingObserver()

    def queue_audio(samples: Samples, rate_hz: int) -> None:
        observer.items.put(AudioChunk(samples, rate_hz, range(0)))

    try:
        reply.deliver(speaker or RecordedOutput(queue_audio), observer)
        while (item := wait_for(observer.items, reply.cancel)) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        reply.stop()


def play_reply(reply: Draft, speaker: AudioOutput) -> Draft:
    """Delivers a reply, and returns it once it has been played."""
    for _ in stream_reply(reply, speaker):
        pass
    return reply


def play_text(text: str, synthesizer: Synthesizer, speaker: AudioOutput) -> Draft:
    """Speaks a finished text, and returns its reply once it has been played."""
    return play_reply(Reply(fixed_text(text), synthesizer, CancelToken()), speaker)


def null_output() -> AudioOutput:
    """Returns an output that discards its sound."""
    return RecordedOutput(lambda samples, rate_hz: None)


def run_on_worker(worker: Worker, priority: Priority, steps: Iterable[_T], cancel: CancelToken) -> list[_T]:
    """Runs a job on the inference worker, waits for its end, and returns what its steps yielded."""
    results: list[_T] = []
    outcome: SimpleQueue[Exception | None] = SimpleQueue()

    def job() -> Iterator[None]:
        yield from map(results.append, steps)
        outcome.put(None)

    worker.submit(priority, job(), cancel, outcome.put)
    if error := wait_for(outcome, cancel):
        raise error
    return results


def call_on_worker(worker: Worker, priority: Priority, call: Callable[[], _T], cancel: CancelToken) -> _T:
    """Makes one call on the inference worker, and returns its result."""

    def steps() -> Iterator[_T]:
        yield call()

    return run_on_worker(worker, priority, steps(), cancel)[0]


def wait_for(items: SimpleQueue[_T], cancel: CancelToken) -> _T:
    """Returns the queue's next item. Raises `Cancelled` if the token is cancelled first."""
    while True:
        cancel.check()
        with suppress(Empty):
            return items.get(timeout=_POLL_S)


class _QueueingObserver:
    """Queues a reply's text, and then its error, or None if it ended well."""

    def __init__(self) -> None:
        self.items: SimpleQueue[str | AudioChunk | Exception | None] = SimpleQueue()

    def wrote(self, text: str) -> None:
        self.items.put(text)

    def wrote_all(self) -> None:
        pass

    def sounded(self) -> None:
        pass

    def finished(self, error: Exception | None) -> None:
        self.items.put(error)
