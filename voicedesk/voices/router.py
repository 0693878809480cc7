"""A voice for each language: the chosen one where it can, or another that is installed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import regex

from voicedesk.cancel import CancelToken
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.scripts import NON_LATIN
from voicedesk.engines.protocols import AudioChunk, Voice, VoiceOptions, VoiceStream
from voicedesk.events import Event
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.text.languages.identify import warm_identifier
from voicedesk.text.normalisation import Phrase
from voicedesk.voices.names import voice_models

_LARGEST_SECOND_VOICE_BYTES = 1_000_000_000  # it is loaded in mid-turn, beside the three models
_NON_LATIN_LANGUAGES = frozenset({"ar", "el", "fa", "ja", "ko", "ru", "zh"})
_STYLE_TAG = regex.compile(r"\[[^\]]*\] ?")


@dataclass(frozen=True)
class Unspoken(Event):
    """Text was shown and not spoken, for want of a voice. It may come several times for one reply."""

    language: str = ""
    """Empty where only some words were left out, which are in another script."""
    offer: Model | None = None
    """A voice that could be downloaded for it."""


class InstalledVoiceRouter:
    """Only the latest second voice stays loaded."""

    def __init__(self, voice: Voice, model: Model, report: Callable[[Unspoken], None]) -> None:
        self._voice, self._model, self._report = voice, model, report
        self._store = ModelStore()
        self._second: _SecondVoice | None = None

    def voice_for(self, language: str) -> Voice | None:
        if self._speaks(language):
            return self._voice
        if not (self._second and language in self._second.model.languages):
            if (model := self._installed_for(language)) is None:
                return None
            self._second = _SecondVoice(model, self._store)
        return self._second

    def remark_on(self, phrase: Phrase) -> None:
        language = phrase.language
        speaker = self._model if self._speaks(language) else self._installed_for(language)
        if speaker is None:
            self._report(Unspoken(language, next(iter(second_voices(language)), None)))
        elif _knows_only_latin(speaker) and NON_LATIN.search(phrase.text):
            self._report(Unspoken())

    def _installed_for(self, language: str) -> Model | None:
        return next(filter(self._store.is_installed, second_voices(language)), None)

    def _speaks(self, language: str) -> bool:
        """Another program's voice lists no languages, and is trusted with all."""
        return language in self._model.languages or not self._model.languages


def multilingual(synthesizer: Synthesizer, model: Model, report: Callable[[Unspoken], None]) -> Synthesizer:
    return replace(synthesizer, router=InstalledVoiceRouter(synthesizer.voice, model, report))


def warm_languages(worker: Worker, on_error: Callable[[Exception], None]) -> None:
    """Loads the identifier while the worker is idle, and not in somebody's turn."""
    steps = (warm() for warm in [warm_identifier])
    worker.submit(Priority.BACKGROUND, steps, CancelToken(), on_error)


def second_voices(language: str) -> list[Model]:
    """Those that can stand in for the chosen voice, the smallest first."""
    able = [
        model
        for model in voice_models()
        if language in model.languages and model.memory_bytes <= _LARGEST_SECOND_VOICE_BYTES
    ]
    return sorted(able, key=lambda model: model.memory_bytes)


def _knows_only_latin(model: Model) -> bool:
    return bool(model.languages) and _NON_LATIN_LANGUAGES.isdisjoint(model.languages)


class _SecondVoice:
    """It loads when it is first opened, where a failure costs the sound and not the text."""

    min_words = 1

    def __init__(self, model: Model, store: ModelStore) -> None:
        self.model, self._store = model, store
        self._engine: Voice | None = None

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        from voicedesk.models.loading import load  # brings ONNX Runtime, and the window opens first

        self._engine = engine = self._engine or load(self.model, self._store)
        return _Untagged(engine.open(VoiceOptions(voice_options.rate), cancel))


@dataclass(frozen=True)
class _Untagged:
    """Style tags were meant for the chosen voice, and this one would read them out."""

    utterance: VoiceStream

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        return self.utterance.speak(_STYLE_TAG.sub("", text), following)
