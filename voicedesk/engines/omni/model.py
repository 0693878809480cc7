"""One loaded model that chats, accepts speech, speaks its own replies, and reads other text aloud."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.tempo import NOTHING
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS, Attempt, WatchedStream, require_sound
from voicedesk.engines.decoder.chat import DecoderChat, DecodeStep
from voicedesk.engines.decoder.model import Decoder, Prompt, Vector
from voicedesk.engines.omni.config import Config
from voicedesk.engines.omni.generator import UnitGenerator
from voicedesk.engines.omni.prompt import SPEECH, OmniPrompter
from voicedesk.engines.omni.speech import ReplySpeech
from voicedesk.engines.omni.speech_encoder import SpeechEncoder
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.engines.protocols import AudioChunk, Message, Tool, VoiceOptions, VoiceStream
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.sampling import Sampler

# A state is made before its token is read, so the model must be able to predict the text that it is fed.
_REQUESTS_TO_READ = (
    "Repeat the following text exactly, and say nothing else.\n",
    "Say exactly these words, and nothing more.\n",
    "Read this text aloud word for word, and add nothing.\n",
    "Reply with only the following text, unchanged.\n",
)
"""Nothing in reading is random, so each reading of a text takes the next of these, and a retry differs."""


class Omni(DecoderChat):
    """A `ChatModel`, `SpeechInputModel`, `SpeechOutputModel` and `Voice`.

    The speech parts are loaded on first use.
    """

    min_words = MIN_WORDS

    def __init__(self, folder: Path, context: int, sampler: Sampler, backend: Backend) -> None:
        self._folder, self._config, self._backend = folder, Config.read(folder), backend
        self.speech_encoder = SpeechEncoder(folder, self._config, backend)
        self.decoder = Decoder(folder, context, backend, self._config.language)
        self.prompter = OmniPrompter(folder, self._config.stop_tokens, self.speech_encoder)
        super().__init__(self.decoder, self.prompter, sampler)
        self.max_speech_s = self.speech_encoder.max_samples / SPEECH_RATE_HZ
        self._readings: Counter[int] = Counter()
        """How often each text has been read aloud, by its hash."""

    @cached_property
    def generator(self) -> UnitGenerator:
        return UnitGenerator(self._folder, self._config, self._reply_budget + 1, self._backend)

    @cached_property
    def vocoder(self) -> Vocoder:
        return Vocoder(self._folder, self._backend)

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        if self.prompter.speech_in(messages) is not None:  # every embedding changes as the speech goes on
            messages = [*messages[:-1], replace(messages[-1], text="", audio=None)]
        return super().prefill(messages, cancel)

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str]:
        return (step.text for step in self.answer(messages, seed, cancel))

    def reply_aloud(
        self, messages: Sequence[Message], *, seed: int, cancel: CancelToken
    ) -> Iterator[str | AudioChunk]:
        yield from ReplySpeech(self.generator, self.vocoder, cancel).stream(
            self.answer(messages, seed, cancel)
        )

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        generator = _SpeechGenerator(self.vocoder.config.rate_hz, lambda text: self._read_aloud(text, cancel))
        return WatchedStream(generator, voice_options.rate)

    def answer(self, messages: Sequence[Message], seed: int, cancel: CancelToken) -> Iterator[DecodeStep]:
        """Yields the steps of a reply, with the speech embeddings in the prompt if there is audio."""
        prompt: Prompt = self._fitted_prompt(messages, ())
        if (speech := self.prompter.speech_in(messages)) is not None:
            embeddings = iter(self.speech_encoder.embed(speech, cancel))
            prompt = [next(embeddings) if token == SPEECH else token for token in prompt]
            yield DecodeStep()
        yield from self._generate(prompt, seed, cancel)

    def _read_aloud(self, text: str, cancel: CancelToken) -> Iterator[Samples]:
        if len(self.prompter.encode_reply(text)) > self._reply_budget:
            for part in textwrap.wrap(text, len(text) * 2 // 3):
                yield from require_sound(self._read_aloud(part, cancel))
            return
        for piece in ReplySpeech(self.generator, self.vocoder, cancel).stream(
            self._teacher_forced(text, cancel)
        ):
            yield piece.samples if isinstance(piece, AudioChunk) else NOTHING

    def _teacher_forced(self, text: str, cancel: CancelToken) -> Iterator[DecodeStep]:
        """Yields the teacher-forced hidden states of the text's tokens, and then of a stop token."""
        request = _REQUESTS_TO_READ[self._readings[hash(text)] % len(_REQUESTS_TO_READ)]
        self._readings[hash(text)] += 1
        prompt = self._fitted_prompt([Message("user", request + text)], ())
        tokens, run = prompt + self.prompter.encode_reply(text), self.decoder.tokens_per_step
        for start in range(len(prompt) - 1, len(tokens), run):
            yield from (DecodeStep() for _ in self._prefill_all_but(0, tokens[:start], run, cancel))
            known = tokens[: start + run]
            for state in self.decoder.predict(known, cancel, predictions=len(known) - start).states:
                yield DecodeStep("", Vector(state))


@dataclass(frozen=True)
class _SpeechGenerator:
    rate_hz: int
    read: Callable[[str], Iterator[Samples]]
    resumes: bool = False

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        return self.read(text)
