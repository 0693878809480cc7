"""Playing a script that a model performs as one recording."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from voicedesk.cancel import CancelToken
from voicedesk.conversation.narration import Narration, Narrator
from voicedesk.conversation.ports import AudioOutput
from voicedesk.engines.protocols import Delivery, Ensemble, Line
from voicedesk.runtime.worker import Priority

_MOST_AHEAD_S = 120  # keeps a long script's sound from piling up in memory
_NAP_S = 0.2  # Windows lets Ctrl+C through only between waits


def say_script(
    lines: Sequence[Line], cast: Sequence[Delivery], narrator: Narrator, output: AudioOutput
) -> None:
    """Returns when it has all been played."""
    ensemble, cancel = narrator.voice, CancelToken()
    assert isinstance(ensemble, Ensemble)
    narration = Narration(narrator, cancel)
    ending: SimpleQueue[Exception | None] = SimpleQueue()
    words = [word for line in lines for word in line.text.split()]

    def steps() -> Iterator[None]:
        began = time.monotonic()
        for chunk in ensemble.perform(lines, cast, cancel):
            ends_sentence = any(word[-1] in ".!?" for word in words[chunk.words.start : chunk.words.stop])
            narration.add(chunk, time.monotonic() - began, ends_sentence=ends_sentence)
            yield
            while narration.ahead_s > _MOST_AHEAD_S:
                cancel.sleep(_NAP_S)
            began = time.monotonic()
        narration.finish(ending.put)

    try:
        narration.play_on(output.play(lambda: None, ending.put))
        narrator.worker.submit(Priority.VOICE, steps(), cancel, ending.put)
        while True:
            with suppress(Empty):
                if error := ending.get(timeout=_NAP_S):
                    raise error
                return
    finally:
        narration.stop()
