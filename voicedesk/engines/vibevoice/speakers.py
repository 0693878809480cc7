"""The built-in speakers.

The model comes with none, and without a sample it makes up a new voice for every text. So installing lets it
make up a few, and keeps them as samples.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import VoiceSample
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.engines.vibevoice.samples import MIN_S, SampleEncoder
from voicedesk.engines.vibevoice.synthesis import VibeVoiceStream
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import Floats

_FILE = "speakers.npz"
# No greetings: after one, the model tends to add music.
_REFERENCE_TEXTS = (
    "The morning train was late again, so we walked along the river and talked about the summer.",
    "If you leave the dough to rise overnight, the bread will be lighter and will keep much longer.",
    "There is a small library behind the station, where nobody minds how long you stay and read.",
    "My brother measured the garden twice, and he still bought far too few boards for the fence.",
    "By the time we reached the top of the hill, the clouds had cleared and we could see the coast.",
    "She keeps the old maps in a wooden chest, together with a compass and a bundle of letters.",
    "Most of the work is done by noon, which leaves the afternoon free for questions and repairs.",
    "You should choose the larger table, because our friends usually bring their children with them.",
)


def generate_voices(model: VibeVoice) -> Iterator[Floats]:
    """Yields a new random voice each time, and raises once the texts run out."""
    encoder, cancel = SampleEncoder(model), CancelToken()
    for text in _REFERENCE_TEXTS:
        try:
            chunks = list(VibeVoiceStream(model, [], 1.0, cancel).speak(text))
        except VoiceError:
            continue
        samples = np.concatenate([chunk.samples for chunk in chunks])
        if len(samples) >= MIN_S * model.config.rate_hz:
            yield np.concatenate(
                [*encoder.encode(VoiceSample("", samples, model.config.rate_hz, text), cancel)]
            )
    raise VoicedeskError("VibeVoice could not read a plain sentence on this machine. Choose another voice.")


def save(folder: Path, voices: Sequence[Floats]) -> None:
    np.savez(folder / _FILE, *voices)


def load(folder: Path) -> list[Floats]:
    with np.load(folder / _FILE) as arrays:
        return list(arrays.values())
