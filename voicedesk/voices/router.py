"""Routing each phrase to a voice for its language: the chosen one if it can, or another installed one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import regex

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.scripts import NON_LATIN
from voicedesk.engines.protocols import AudioChunk, Voice, VoiceOptions, VoiceStream
from voicedesk.events import Event
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.text.languages.identify import warm_identifier
from voicedesk.text.normalisation import Phrase
from voicedesk.voices.names import voice_models

_MAX_SECOND_VOICE_BYTES = 1_000_000_000  # it is loaded in mid-turn, beside the three models
_NON_LATIN_LANGUAGES = frozenset({"ar", "el", "fa", "ja", "ko", "ru", "zh"})
_LANGUAGE_NAMES = {
    "ar": "Arabic", "de": "German", "el": "Greek", "en": "English", "es": "Spanish", "fr": "French",
    "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch", "pl": "Polish", "pt": "Portuguese",
    "ru": "Russian", "zh": "Chinese",
}  # fmt: skip
_STYLE_TAG = regex.compile(r"\[[^\]]*\] ?")


@dataclass(frozen=True)
class Unspoken(Event):
    """Text was shown and not spoken, for want of a voice. It may come several times for one reply."""

    language: str = ""
    """Empty where only some words were left out, which are in another script."""
    offer: Model | None = None
    """A voice that could be downloaded for the language."""

    @property
    def explanation(self) -> str:
        """What happened and the next step, for the user of a command or a program."""
        if not self.language:
            return "Words in another script were not spoken, since this voice cannot say them."
        name = _LANGUAGE_NAMES.get(self.language, f"its language ({self.language})")
        note = f"The text was not spoken, since no installed voice speaks {name}."
        if not (offer := self.offer):
            return f"{note} See `voicedesk models list`."
        size = format_size(offer.download_bytes)
        return f"{note} `voicedesk models install {offer.id}` downloads one ({size}, {offer.licence})."


class InstalledVoiceRouter:
    """Picks the voice for a language. Besides the chosen voice, only the latest other one stays loaded."""

    def __init__(self, voice: Voice, model: Model, report: Callable[[Unspoken], None]) -> None:
        self._voice, self._model, self._report = voice, model, report
        self._store = ModelStore()
        self._second: _SecondVoice | None = None

    def voice_for(self, language: str) -> Voice | None:
        if self._speaks(language):
            return _InLanguage(self._voice, language)
        if not (self._second and language in self._second.model.languages):
            if (model := self._installed_for(language)) is None:
                return None
            self._second = _SecondVoice(model, self._store)
        return _InLanguage(self._second, language)

    def notify_if_unspoken(self, phrase: Phrase) -> None:
        language = phrase.language
        speaker = self._model if self._speaks(language) else self._installed_for(language)
        if speaker is None:
            self._report(Unspoken(language, next(iter(second_voices(language)), None)))
        elif _knows_only_latin(speaker) and NON_LATIN.search(phrase.text):
            self._report(Unspoken())

    def _installed_for(self, language: str) -> Model | None:
        return next(filter(self._store.is_installed, second_voices(language)), None)

    def _speaks(self, language: str) -> bool:
        """Whether the chosen voice speaks the language. A remote one lists none, and is given all."""
        return language in self._model.languages or not self._model.languages


def warm_languages(worker: Worker, on_error: Callable[[Exception], None]) -> None:
    """Loads the language identifier while the worker is idle, and not in somebody's turn."""
    steps = (warm() for warm in [warm_identifier])
    worker.submit(Priority.BACKGROUND, steps, CancelToken(), on_error)


def second_voices(language: str) -> list[Model]:
    """Returns the small voices that speak a language, the smallest first."""
    able = [
        model
        for model in voice_models()
        if language in model.languages and model.memory_bytes <= _MAX_SECOND_VOICE_BYTES
    ]
    return sorted(able, key=lambda model: model.memory_bytes)


def _knows_only_latin(model: Model) -> bool:
    return bool(model.languages) and _NON_LATIN_LANGUAGES.isdisjoint(model.languages)


@dataclass(frozen=True)
class _InLanguage:
    """A voice that is told the text's language, so that it can choose a speaker who has it."""

    voice: Voice
    language: str

    @property
    def min_words(self) -> int:
        return self.voice.min_words

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        return self.voice.open(
            replace(voice_options, language=voice_options.language or self.language), cancel
        )


class _SecondVoice:
    """A voice for another language. It loads when first opened, where a failure costs only the sound."""

    min_words = 1

    def __init__(self, model: Model, store: ModelStore) -> None:
        self.model, self._store = model, store
        self._engine: Voice | None = None

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        from voicedesk.models.loading import load  # brings ONNX Runtime, and the window opens first

        self._engine = engine = self._engine or load(self.model, self._store)
        return _Untagged(
            engine.open(VoiceOptions(voice_options.rate, language=voice_options.language), cancel)
        )


@dataclass(frozen=True)
class _Untagged:
    """A stream that drops style tags, which were meant for the chosen voice and would be read out."""

    stream: VoiceStream

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        return self.stream.speak(_STYLE_TAG.sub("", text), following)
