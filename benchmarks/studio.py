"""The reference path on WebGPU, at full size on random weights: Parakeet, LLaMA-Omni and Drama 3."""

import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from unittest.mock import Mock

from benchmarks.card import used_gibibytes, webgpu
from benchmarks.drama3_weights import WORD, random_drama3
from benchmarks.omni import SPEECH, steady_parakeet
from benchmarks.omni_weights import QUESTION, random_omni
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.conversation.blocking import null_output
from voicedesk.conversation.events import Timings
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.reply import Reply
from voicedesk.conversation.responder import Responder
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines import drama3, omni
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.runtime.worker import Worker
from voicedesk.text.normalisation.styles import style_instruction

_CLAUSE_TOKENS = 16
_WARM_UPS, _TURNS = 2, 9


def measure() -> Table:
    webgpu()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        return rows(
            steady_parakeet(folder / "ears"), random_omni(folder / "chat"), random_drama3(folder / "voice")
        )


def rows(ears: Path, chat: Path, voice: Path) -> Table:
    (backend, card), before = webgpu(), used_gibibytes()
    recognizer, synthesizer = Parakeet(ears, backend), Synthesizer(drama3.load(voice, {}, backend), Worker())
    responder = Responder(omni.load(chat, {}, backend), synthesizer)
    turns = [_turn(recognizer, responder) for _ in range(_WARM_UPS + _TURNS)][_WARM_UPS:]
    synthesizer.worker.close()
    wait, asr, llm, tts = (
        median(getattr(turn, stage) for turn in turns) for stage in ("wait", "asr", "llm", "tts")
    )
    return [
        (f"Parakeet, LLaMA-Omni and Drama 3 on {card}", "measured"),
        ("key release to first audio", f"{wait} ms"),
        ("of which recognising 3 s", f"{asr} ms"),
        (f"the prompt, and a first clause fixed at {_CLAUSE_TOKENS} tokens", f"{llm} ms"),
        ("the voice", f"{tts} ms"),
        ("memory on the card", f"{used_gibibytes() - before:.1f} GiB"),
    ]


def _turn(recognizer: Parakeet, responder: Responder) -> Timings:
    """Times a turn with only the system prompt cached, and no work while the user talks."""
    memory, sounded = Memory(""), threading.Event()
    list(responder.prefill_steps(memory, "", CancelToken()))

    def write(cancel: CancelToken) -> Iterator[str]:
        """The model does its work, but random weights would never end a clause."""
        words = cycle([*[f" {WORD}"] * (_CLAUSE_TOKENS - 2), ".", " Ab"])
        asked = memory.messages_for(QUESTION, style_instruction(responder.synthesizer.style_tags))
        steps = responder.chat.answer(asked, 0, cancel)
        return (next(words) if step.state else "" for step in steps)

    released_at = time.monotonic()
    recognizer.recognize(SPEECH, CancelToken())
    reply = Reply(write, responder.synthesizer, CancelToken())
    reply.deliver(null_output(), observer := Mock(sounded=sounded.set))
    while not sounded.wait(1):
        observer.finished.assert_not_called()
    reply.stop()
    time.sleep(0.5)  # for the step that is under way
    return reply.timings(released_at)
