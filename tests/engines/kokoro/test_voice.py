import numpy as np
import pytest

from benchmarks.material import joined, word_error
from tests.support.hub import Hub
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.install.steps import install
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore
from voicedesk.voices.router import InstalledVoiceRouter

KOKORO = find_model("kokoro")
SENTENCES = {
    "en": "The train leaves after lunch.",
    "es": "El tren sale después de comer.",
    "fr": "Le train part après le déjeuner.",
    "it": "Il treno parte dopo pranzo.",
    "pt": "O trem sai depois do almoço.",
}


def chunks_of(voice, *pieces, **options):
    stream = voice.open(VoiceOptions(**options), CancelToken())
    return [chunk for piece in pieces for chunk in stream.speak(*piece.split("|"))]


def test_a_hub_without_the_speakers_is_found_out_before_the_model_is_downloaded(monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with pytest.raises(VoicedeskError, match=r"refuses af_heart\.bin of Kokoro"):
            install(KOKORO, ModelStore(), lambda progress: None, print, CancelToken())
    assert not [request for request in hub.requests if request.path.endswith(".onnx")]


@pytest.mark.parametrize("language", KOKORO.languages)
def test_each_language_is_routed_to_a_speaker_who_is_understood(kokoro, hear, language):
    voice = InstalledVoiceRouter(kokoro, KOKORO, print).voice_for(language)
    heard = hear(joined(chunks_of(voice, SENTENCES[language], speaker="bm_george")))
    assert word_error([SENTENCES[language]], [heard]) == 0


def test_the_sound_up_to_a_words_end_holds_the_words_so_far(kokoro, hear):
    chunks = chunks_of(kokoro, "Bring the yellow|basket", "basket inside, then close the door.")
    assert [word for chunk in chunks for word in chunk.words] == list(range(9))
    assert (
        word_error(["Bring the yellow basket"], [hear(joined(c for c in chunks if c.words.start < 4))]) == 0
    )


def test_twice_the_rate_is_half_as_long_and_sound_begins_at_once(kokoro, hear):
    usual, fast = (joined(chunks_of(kokoro, "Good morning.", rate=rate)) for rate in (1, 2))
    assert 1.7 < len(usual) / len(fast) < 2.3
    assert word_error(["Good morning."], [hear(fast)]) == 0
    assert np.abs(usual[:400]).max() > 0.001


def test_words_with_nothing_to_say_are_counted_and_silent(kokoro):
    chunks = chunks_of(kokoro, "", "東京 ...")
    assert [word for chunk in chunks for word in chunk.words] == [0, 1]
    assert not any(len(chunk.samples) for chunk in chunks)


def test_it_stops_when_cancelled(kokoro):
    chunks = kokoro.open(VoiceOptions(), cancel := CancelToken()).speak("Good morning.")
    next(chunks)
    cancel.cancel()
    with pytest.raises(Cancelled):
        next(chunks)
