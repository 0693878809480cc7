"""The wait by the number of cores, with the recogniser and chat models at full size on random weights.

It is the time from the end of 3 s of speech to Piper's first samples. There is no sound card, and no work
while the user talks. The chat model's tokens stand for the words of a fixed reply, and no draft is accepted.
"""

import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from unittest.mock import Mock

import psutil

from benchmarks.full_size import random_decoder
from benchmarks.omni import SPEECH, steady_parakeet
from benchmarks.report import Table
from benchmarks.timing import apart
from tests.support.checkpoints import SMOLLM3_3B
from voicedesk.cancel import CancelToken
from voicedesk.conversation.blocking import null_output
from voicedesk.conversation.reply import Reply
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines import piper
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore
from voicedesk.runtime.worker import Worker
from voicedesk.text.languages.prompting import ExpectedLanguage

_SMOLLM2 = SMOLLM3_3B | {"model_type": "llama", "vocab_size": 49_152}
_FIELDS = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
_SIZES = {
    "smollm2-360m": _SMOLLM2 | dict(zip(_FIELDS, (960, 2560, 32, 15, 5), strict=True)),
    "smollm2-1.7b": _SMOLLM2 | dict(zip(_FIELDS, (2048, 8192, 24, 32, 32), strict=True)),
    "smollm3-3b": SMOLLM3_3B,
}
_CORES = (2, 8)
_HISTORY, _QUESTION = list(range(100, 164)), list(range(500, 516))
_REPLY = "The sky looks blue because the air scatters blue light far more than red light."
_WARM_UPS, _TURNS = 2, 7


def measure() -> Table:
    allowed = psutil.Process().cpu_affinity()
    counts = [count for count in _CORES if count <= len(allowed)]
    voice = ModelStore().folder(find_model("piper-ljspeech"))
    rows = [("chat model", *(f"{count} cores" for count in counts))]
    with tempfile.TemporaryDirectory() as folder:
        ears = steady_parakeet(Path(folder, "parakeet"))
        for model_id, config in _SIZES.items():
            chat = random_decoder(config, dict(find_model(model_id).options), Path(folder, model_id))
            rows.append((model_id, *(apart(_wait, allowed[:count], ears, chat, voice) for count in counts)))
    return rows


def _wait(cores: list[int], ears: Path, chat: Path, voice: Path) -> str:
    psutil.Process().cpu_affinity(cores)
    models = Parakeet(ears), Decoder(chat, 2048), Synthesizer(piper.load(voice, {}), Worker())
    waits = [_turn(*models) for _ in range(_WARM_UPS + _TURNS)][_WARM_UPS:]
    models[-1].worker.close()
    return f"{median(waits):.0f} ms"


def _turn(recognizer: Parakeet, decoder: Decoder, synthesizer: Synthesizer) -> int:
    decoder.read([*_HISTORY, 0], CancelToken())
    sounded = threading.Event()

    def write(cancel: CancelToken) -> Iterator[object]:
        tokens = [*_HISTORY, *_QUESTION]
        yield ExpectedLanguage("en", is_certain=True)
        for word in cycle(_REPLY.split()):
            tokens.append(int(decoder.read(tokens, cancel).argmax()))
            yield f" {word}"

    released_at = time.monotonic()
    recognizer.recognize(SPEECH, CancelToken())
    reply = Reply(write, synthesizer, CancelToken())
    reply.deliver(null_output(), observer := Mock(sounded=sounded.set))
    while not sounded.wait(1):
        observer.finished.assert_not_called()
    reply.stop()
    time.sleep(0.3)  # for the step that is under way
    return reply.timings(released_at).wait
