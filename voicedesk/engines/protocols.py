"""What the rest of the program knows of a model.

An engine is a module with `build(source, target, options, report)`, which converts the published files
once; `load(folder, options, backend)`, which returns one of the three protocols here; and
`exercise(folder, options, backend)`, which returns a typical piece of work with a repeatable result, by
which backends are compared. Slow methods run on the inference worker, and those that are generators yield
between graph runs so that others get their turn.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.config.addresses import Address

Options = Mapping[str, Any]
"""The `options` table of a catalogue entry."""


@dataclass(frozen=True)
class Word:
    text: str
    start_s: float
    end_s: float
    attached: bool = False
    """Whether it follows the last word with no space between, as in Chinese."""
    confidence: float = field(default=1.0, compare=False)
    """The probability of its least likely token, punctuation aside."""

    def continued_by(self, rest: "Word") -> "Word":
        """One word of both. Punctuation adds no time, since it is timed well into the pause after it."""
        if not any(map(str.isalnum, rest.text)):
            return replace(self, text=self.text + rest.text)
        confidence = min(self.confidence, rest.confidence)
        return replace(self, text=self.text + rest.text, end_s=rest.end_s, confidence=confidence)


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text if word.attached else f" {word.text}" for word in words).lstrip()


class Span(NamedTuple):
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Transcript:
    words: tuple[Word, ...]
    heard_s: float
    """How much of the stream it covers."""
    unheard: tuple[Span, ...] = ()
    """Speech in which the recogniser found no words."""

    @property
    def text(self) -> str:
        return text_of(self.words)


class RecognitionStream(Protocol):
    """One stretch of speech, of any length. One thread may feed it while another transcribes."""

    def feed(self, samples: Samples) -> None:
        """Takes 16 kHz audio. It is quick."""

    @property
    def heard_s(self) -> float:
        """How much has been fed."""

    @property
    def voice_end_s(self) -> float:
        """Where the voice was last heard, or 0. A transcript that reaches past it is complete so far."""

    def commit(self, cancel: CancelToken) -> None:
        """Settles the text before the last pause, and lets go of its audio."""

    def transcribe(self, cancel: CancelToken) -> Transcript:
        """Commits, and adds provisional text for the rest. Once feeding has ended, this is final."""


class Recognizer(Protocol):
    def open(self, *, live: bool) -> RecognitionStream:
        """A live stream commits sooner, so that little work is left when the speaker stops."""


@dataclass(frozen=True)
class AudioChunk:
    samples: Samples
    rate_hz: int
    words: range
    """The words that end in this chunk, counted from the start of the utterance."""

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    audio: Samples | None = None
    """The same words as they were spoken, for a model that hears."""
    calls: tuple[ToolCall, ...] = ()
    """The calls that an assistant message made, or the one that a tool message answers."""


class ChatModel(Protocol):
    """Every call is given the whole conversation. What is cached is the engine's own business."""

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        """Drops a batch of the oldest turns if the context is nearly full. Call it between turns."""

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        """A hint that these messages are coming. The last is the user's, and may still grow."""

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall | AudioChunk]:
        """The same messages and seed give the same reply. Pieces of text may be empty."""


@dataclass(frozen=True)
class VoiceSample:
    """A recording to speak like. Engines keep what they make of it under its `id`."""

    id: str
    """Changes whenever the recording or its transcript does."""
    samples: Samples = field(compare=False, repr=False)
    rate_hz: int
    transcript: str


@dataclass(frozen=True)
class VoiceOptions:
    """How to speak. An empty speaker or language is the voice's own."""

    rate: float = 1.0
    speaker: str = ""
    language: str = ""
    sample: VoiceSample | None = None
    """For a voice that clones. It takes the speaker's place."""


class VoiceStream(Protocol):
    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        """Speaks the next piece. `following` is how its sentence goes on, and is not yet sounded."""


class Voice(Protocol):
    @property
    def min_words(self) -> int:
        """The smallest piece that it speaks well. Only a voice of single words is cut in mid-clause."""

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream: ...


# What some models can do besides. Callers ask with `isinstance`.


@runtime_checkable
class HotwordRecognizer(Protocol):
    def set_hotwords(self, terms: Sequence[str]) -> None:
        """From now on, speech that is close to one of these words or names is written as it."""


@runtime_checkable
class MultilingualRecognizer(Protocol):
    def expect(self, languages: Sequence[str]) -> None:
        """From now on, a close call goes to one of these languages, given as ISO 639 codes."""


@runtime_checkable
class Remote(Protocol):
    """A model in another program, or its stream. It is given nothing before a request is final."""

    address: Address


@runtime_checkable
class ToolCaller(Protocol):
    """A chat model that can call tools. They open its prompt, so every method must be told of them."""

    @property
    def reads_slowly(self) -> bool:
        """Whether a long list of tools is known to cost a long wait."""

    def with_tools(self, tools: Sequence[Tool]) -> ChatModel:
        """The same model and cache, with these tools on offer in every call."""


@runtime_checkable
class HearingModel(Protocol):
    """A chat model that listens to the last message's audio, where it has any, in place of its text."""

    longest_speech_s: float


@runtime_checkable
class SpeakingModel(Protocol):
    """A chat model with a voice of its own. It is a `Voice` too, for text that it did not write."""

    def reply_aloud(
        self, messages: Sequence[Message], *, seed: int, cancel: CancelToken
    ) -> Iterator[str | AudioChunk]:
        """As `reply`, with its sound at the natural rate. Words are those of the text, split at spaces."""


@runtime_checkable
class StyledVoice(Protocol):
    """A voice that takes directions within the text."""

    style_tags: Sequence[str]
    """As they are written, in square brackets, such as "[whisper]"."""


@dataclass(frozen=True)
class Line:
    speaker: int
    """A place in the cast."""
    text: str


@runtime_checkable
class MultiSpeakerVoice(Protocol):
    """A voice that plays several people in one recording."""

    def speak_script(
        self, script: Sequence[Line], cast: Sequence[VoiceOptions], cancel: CancelToken
    ) -> Iterator[AudioChunk]: ...
