"""The interfaces between the models and the rest of the program.

An engine is a module or package under `voicedesk.engines`, named by a catalogue entry. It provides:

- `build(source, target, options, report)` converts the published files in `source` into `target`, once, at
  install time. It calls `report` with the fraction done, and may return notices for the user.
- `load(folder, options, backend)` returns a `Recognizer`, a `ChatModel` or a `Voice`. Installed helper
  models, such as a VAD, arrive as keyword arguments named for their roles.
- `trial_workload(folder, options, backend)` returns a function that does a typical piece of work with a
  repeatable result. Backends are compared by its speed and its output.

Optional capabilities, such as `ToolCaller`, are the runtime-checkable protocols at the end of this file.

Slow methods run on the inference worker. Those that are generators yield between graph runs, possibly with an
empty value, so that other jobs get their turn. They raise `Cancelled` once their `CancelToken` is cancelled.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.config.addresses import Address
from voicedesk.errors import VoicedeskError

SentenceEncoder = Callable[[str], NDArray[np.float32]]
"""Returns a text's mean hidden state after each layer, as [layers, width]. Any thread may call it."""
Options = Mapping[str, Any]
"""The `options` table of a catalogue entry."""


@dataclass(frozen=True)
class Word:
    """A recognised word with its punctuation. Times are in seconds from the start of the audio."""

    text: str
    start_s: float
    end_s: float
    attached: bool = False
    """Whether it follows the previous word with no space between, as in Chinese."""
    confidence: float = field(default=1.0, compare=False)
    """The probability of its least likely token, punctuation aside."""

    def continued_by(self, rest: "Word") -> "Word":
        """Returns this word extended by `rest`, such as its next subword token.

        Punctuation adds no time, since it is timed well into the pause after it.
        """
        if not any(map(str.isalnum, rest.text)):
            return replace(self, text=self.text + rest.text)
        confidence = min(self.confidence, rest.confidence)
        return replace(self, text=self.text + rest.text, end_s=rest.end_s, confidence=confidence)


def text_of(words: Iterable[Word]) -> str:
    """Joins words into text, with a space before each one that is not `attached`."""
    return "".join(word.text if word.attached else f" {word.text}" for word in words).lstrip()


class Span(NamedTuple):
    """A time range, in seconds from the start of the audio."""

    start_s: float
    end_s: float


@dataclass(frozen=True)
class Transcript:
    """The words recognised in a stream so far."""

    words: tuple[Word, ...]
    audio_s: float
    """How many seconds of the stream's audio the transcript covers."""
    unheard: tuple[Span, ...] = ()
    """The spans in which the VAD found speech but the recogniser found no words."""

    @property
    def text(self) -> str:
        return text_of(self.words)


class RecognitionStream(Protocol):
    """The incremental recognition of one recording, of any length.

    `feed` only buffers audio; the model runs in `commit` and `transcribe`. One thread may feed the stream
    while another transcribes it.
    """

    def feed(self, samples: Samples) -> None:
        """Appends 16 kHz mono audio. It is quick, since it does not run the recogniser."""

    @property
    def audio_s(self) -> float:
        """How many seconds of audio have been fed."""

    @property
    def voice_end_s(self) -> float:
        """The time at which speech was last detected, or 0 if there has been none.

        A transcript whose `audio_s` reaches past it is complete so far.
        """

    def commit(self, cancel: CancelToken) -> None:
        """Recognises the audio before the last pause, makes that text final, and frees the audio."""

    def transcribe(self, cancel: CancelToken) -> Transcript:
        """Commits, and returns the final text followed by a partial result for the remaining audio.

        The partial result may change as more audio is fed. Once feeding has ended, all of it is final.
        """


class Recognizer(Protocol):
    """A speech recognition (ASR) model."""

    def open(self, *, live: bool) -> RecognitionStream:
        """Starts a stream.

        Pass `live=True` for a microphone: the stream then commits sooner, so that little work is left when
        the speaker stops. Otherwise it keeps longer context, which gives better text.
        """


@dataclass(frozen=True)
class AudioChunk:
    """A piece of synthesised mono speech. It may be empty, when a generator only yields its turn."""

    samples: Samples
    rate_hz: int
    words: range
    """The indices of the words that end in this chunk, counted from the start of the utterance.

    After an interruption they show how much of the text was played.
    """

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz


@dataclass(frozen=True)
class Tool:
    """The description of a function that a chat model may call."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """The JSON schema of its arguments."""


@dataclass(frozen=True)
class ToolCall:
    """A chat model's request to run a tool. `id` links it to the message that holds the result."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    reasoning: tuple[Mapping[str, Any], ...] = field(default=(), compare=False, repr=False)
    """The signed reasoning that led to it, which some servers must get back with the result."""


@dataclass(frozen=True)
class Message:
    """One entry of a conversation, as a chat model is given it."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    audio: Samples | None = None
    """The same words as they were spoken, at 16 kHz, for a model that accepts speech input."""
    calls: tuple[ToolCall, ...] = ()
    """The calls that an assistant message made, or the one that a tool message answers."""
    tools: tuple[Tool, ...] = ()
    """Tools that a local `ToolCaller` is offered with this request alone.

    They stand beside it in the prompt, so the KV cache of all that comes before stays valid.
    """
    must_call: bool = False
    """Whether the reply to this request is to be a call to one of its `tools`."""


class ChatModel(Protocol):
    """A language model (LLM) that writes the assistant's replies.

    The interface is stateless: every call is given the whole conversation. An engine may keep a KV cache
    between calls, which affects only its speed.
    """

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        """Returns the messages, less a batch of the oldest turns if the context is nearly full.

        Call it between turns.
        """

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        """Loads the messages into the KV cache ahead of `reply`, yielding between graph runs.

        This is only a hint, which an engine may ignore. The last message is the user's, and may still grow.
        """

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall | AudioChunk]:
        """Streams the assistant's reply to the messages, as pieces of text and any tool calls.

        Pieces of text may be empty. A truncated reply ends with a `Cut` (see `common.truncation`). With a
        local model, the same messages and seed give the same reply.
        """


@dataclass(frozen=True)
class VoiceSample:
    """A reference recording for voice cloning, with its transcript."""

    id: str
    """The key under which engines cache its encoding. It changes with the recording or transcript."""
    samples: Samples = field(compare=False, repr=False)
    rate_hz: int
    transcript: str


@dataclass(frozen=True)
class VoiceOptions:
    """How an utterance is to be spoken. An empty `speaker` or `language` means the voice's default."""

    rate: float = 1.0
    """The speaking speed, as a multiple of the voice's natural one."""
    speaker: str = ""
    language: str = ""
    sample: VoiceSample | None = None
    """The recording to imitate, for a voice that clones. It overrides `speaker`."""


class VoiceStream(Protocol):
    """The synthesis of one utterance, whose text arrives piece by piece."""

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        """Streams the audio of `text`, the next piece of the utterance.

        `following` is how its sentence goes on: context for the intonation, which is not yet spoken.
        """


class Voice(Protocol):
    """A text-to-speech (TTS) model."""

    @property
    def min_words(self) -> int:
        """The fewest words that the voice speaks well as one piece.

        Text is split in mid-clause only for a voice where this is 1.
        """

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        """Starts an utterance, which `cancel` stops."""


# Optional capabilities. Callers test for them with `isinstance`.


@runtime_checkable
class HotwordRecognizer(Protocol):
    """A recogniser that can be biased towards the user's own words and names."""

    def set_hotwords(self, terms: Sequence[str]) -> None:
        """Replaces the hotwords. Speech that sounds close to one of them is written as that term."""


@dataclass(frozen=True)
class DictationHints:
    """What dictation's rules tell a recogniser."""

    commands: tuple[str, ...] = ()
    """Phrases to lean towards, such as "comma"."""
    times_in: Callable[[str], Collection[str]] | None = None
    """Finds the times of day, such as "4:15", in a text whose numbers are spelt out."""


@runtime_checkable
class DictationRecognizer(Protocol):
    """A recogniser that can take more care over spoken commands and punctuation."""

    def for_dictation(self, hints: DictationHints) -> Recognizer:
        """Returns a recogniser on the same model that follows the hints."""


@runtime_checkable
class MultilingualRecognizer(Protocol):
    """A recogniser that detects the language, and can be biased towards the user's."""

    def expect(self, languages: Sequence[str]) -> None:
        """Sets the languages to prefer when the audio is ambiguous, as ISO 639 codes."""


@runtime_checkable
class Remote(Protocol):
    """A model that runs in another program, or a stream of one.

    It must be sent nothing speculative: only requests that are final.
    """

    address: Address


class UnreachableError(VoicedeskError):
    """A `Remote` model's server does not answer at all."""

    role: str
    """The model's role: "asr", "llm" or "tts"."""


@runtime_checkable
class ToolCaller(Protocol):
    """A chat model that can call tools.

    The descriptions of those for every request come first in its prompt, so `trim` and `prefill` need them
    too: bind them with `with_tools`. Those for one request go in `Message.tools`.
    """

    def with_tools(self, tools: Sequence[Tool]) -> ChatModel:
        """Returns a view of the same model and cache that offers these tools in every call."""


@runtime_checkable
class SpeechInputModel(Protocol):
    """A chat model that accepts speech input.

    It uses the last message's audio, if there is any, in place of its text.
    """

    max_speech_s: float
    """The longest audio that it accepts, in seconds. For longer audio it uses the text."""


@runtime_checkable
class SpeechOutputModel(Protocol):
    """A chat model that generates speech itself. It is also a `Voice`, for text that it did not write."""

    def reply_aloud(
        self, messages: Sequence[Message], *, seed: int, cancel: CancelToken
    ) -> Iterator[str | AudioChunk]:
        """Streams a reply's text, as `ChatModel.reply` does, interleaved with its audio.

        The audio is at the natural rate. Its chunks count the words of the text, split at spaces.
        """


@runtime_checkable
class StyledVoice(Protocol):
    """A voice that follows style tags within the text."""

    style_tags: Sequence[str]
    """The supported tags as they are written, in square brackets, such as "[whisper]"."""


@dataclass(frozen=True)
class Line:
    """One speaker's turn in a script."""

    speaker: int
    """An index into the `cast` of `MultiSpeakerVoice.speak_script`."""
    text: str


@runtime_checkable
class MultiSpeakerVoice(Protocol):
    """A voice that can synthesise a dialogue between several speakers as one recording."""

    def speak_script(
        self, script: Sequence[Line], cast: Sequence[VoiceOptions], cancel: CancelToken
    ) -> Iterator[AudioChunk]:
        """Streams the audio of the whole script. `cast` holds the options of each speaker."""
