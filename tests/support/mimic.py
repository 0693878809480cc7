"""Two fake models with the optional capabilities, which record what they were given."""

from dataclasses import replace

import jiwer
import numpy as np

from tests.support.engines import HummingVoice, ScriptedChat, words
from tests.support.toy_engine import TOY
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.models.catalogue import MODELS
from voicedesk.models.store import ModelStore
from voicedesk.skills.encoder import InstalledEncoder

MIMIC = replace(
    TOY,
    id="mimic",
    name="Mimic",
    role="tts",
    options={"speakers": ["Wren", "Finch"]},
    attribution="Built with Mimicry",
    clones=True,
    most_speakers=3,
)
PARROT = replace(TOY, id="parrot", name="Parrot", also_roles=("tts",), hears=True)
SENTENCE = "Good morning, my sister lives in the city, and my brother works in the country."


def is_about(heard, said=SENTENCE):
    """Whether a transcript matches what was said, allowing the recogniser a slip."""
    return jiwer.wer(" ".join(words(said)), " ".join(words(heard))) <= 0.1


class Mimic(HummingVoice):
    """A fake voice that clones and speaks scripts."""

    def __init__(self):
        super().__init__()
        self.performed = []

    @property
    def sample(self):
        return self.voice_options[-1].sample

    def speak_script(self, script, cast, cancel):
        self.performed.append((list(script), list(cast)))
        yield from self.open(VoiceOptions(), cancel).speak(" ".join(line.text for line in script))


class Parrot(ScriptedChat, HummingVoice):
    """A fake chat model that accepts speech and speaks its own replies."""

    max_speech_s = 5.0

    def __init__(self):
        ScriptedChat.__init__(self)
        HummingVoice.__init__(self)

    def reply_aloud(self, messages, *, seed, cancel):
        for index, word in enumerate(self.reply(messages, seed=seed, cancel=cancel)):
            yield word
            yield AudioChunk(np.full(1000, self.level, np.float32), self.rate_hz, range(index, index + 1))


def install(monkeypatch, tmp_path, recognizer, piper):
    """Pretends that both are installed, beside the real recogniser and Piper. Returns the engines by id."""
    engines = {
        "parakeet": recognizer,
        "smollm2-360m": ScriptedChat(),
        "piper-ljspeech": piper,
        "mimic": Mimic(),
        "parrot": Parrot(),
    }
    for model in (MIMIC, PARROT):
        monkeypatch.setitem(MODELS, model.id, model)
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(
        ModelStore, "is_installed", lambda store, model: model.is_remote or model.id in {*engines, "minilm"}
    )
    monkeypatch.setattr(InstalledEncoder, "__call__", lambda _: None)
    for module in ("voicedesk.pipeline.pool", "voicedesk.app.voice_service"):
        monkeypatch.setattr(f"{module}.load", lambda model, *_, **__: engines[model.id])
    return engines
