"""Holding a conversation with a decoder: what fits, what is cached, and writing the reply."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.truncation import Cut
from voicedesk.engines.decoder.model import Decoder, Prompt, Vector, common_length
from voicedesk.engines.decoder.prompt import PromptFormat
from voicedesk.engines.decoder.prompt_lookup import guess_next
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.sampling import Sampler

FEWEST_PROMPT_TOKENS = 4
"""Shorter runs take kernels that round differently, and int8 activations magnify that until replies differ.

So a prompt is never read in shorter runs, and a reply always in the same ones, whatever was done early.
"""
# A CPU reads four tokens in little more time than one, so guesses are checked while the speaker waits.
_GUESSED_TOKENS, _OPENING_TOKENS = 3, 8
_MOST_REPLY_TOKENS = 256
_MOST_TOKENS_READ_AGAIN_ON_CPU = 200  # the next question may have to wait for them
_SENTENCE_END = re.compile(r"[^\W\d]{4}[.!?]\s*\Z|\n\Z")


class PromptTooLongError(VoicedeskError):
    pass


@dataclass(frozen=True)
class DecodeStep:
    """Of a reply. Those that only read the prompt have no state, and the last may have no text.

    A reply that reached the length limit ends with one more, whose text is a `Cut`.
    """

    text: str = ""
    state: Vector | None = None
    """The hidden state from which its first token was chosen. It has more only where they were guessed."""


class DecoderChat:
    def __init__(self, decoder: Decoder, prompter: PromptFormat, sampler: Sampler) -> None:
        self._decoder, self._prompter, self._sampler = decoder, prompter, sampler
        self._reply_room = min(_MOST_REPLY_TOKENS, decoder.context // 4)
        self._prompt_room = decoder.context - self._reply_room
        self._tools: Sequence[Tool] = ()

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        # Whatever follows a dropped turn must be read again, so it pays to drop many and seldom.
        if len(self._prompter.encode(messages, self._tools)) <= self._prompt_room * 7 // 8:
            return list(messages)
        status = [message for message in messages if message.role == "system"]
        opening = len(self._prompter.encode([*status, Message("user", "")], self._tools))
        kept = (self._prompt_room - opening) // 3
        if self._decoder.is_on_cpu:
            kept = min(kept, _MOST_TOKENS_READ_AGAIN_ON_CPU)
        return self._newest(messages, self._tools, opening + kept)

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        (*earlier, last), tokens = self._fitted(messages, self._tools)
        longer = self._prompter.encode([*earlier, replace(last, text=last.text + "x")], self._tools)
        # What closes the user's message would only be rewound.
        lasting = tokens[: min(common_length(tokens, longer), self._prompt_room)]
        yield from self._read_all_but(0, lasting, self._decoder.tokens_per_step, cancel)

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall]:
        for step in self._write(self._fitted_prompt(messages, tools), seed, cancel, messages[-1].text):
            yield step.text

    def _write(
        self, prompt: Prompt, seed: int, cancel: CancelToken, question: str = ""
    ) -> Iterator[DecodeStep]:
        """A step is one run of the model. Without a `question` to guess from, it is also one token."""
        tokens, read_out, written = list(prompt), self._prompter.reader(), ""
        run = self._decoder.tokens_per_urgent_step
        while True:
            yield from (DecodeStep() for _ in self._read_all_but(run, tokens, run, cancel))
            position, before = len(tokens) - len(prompt), len(written)
            guess = self._guess(question, written) if position < _OPENING_TOKENS else []
            predicted = self._decoder.predict(
                [*tokens, *guess],
                cancel,
                predictions=1 + len(guess),
                at_least=1 if position else FEWEST_PROMPT_TOKENS,
            )
            for logits, guessed in zip(predicted.logits, [*guess, None], strict=True):
                token = self._sampler.choose(logits, seed, len(tokens) - len(prompt))
                is_finished = token in self._prompter.stop_tokens
                if must_stop := is_finished or self._is_enough(written, len(tokens) - len(prompt)):
                    break
                tokens.append(token)
                written += read_out(token)
                if token != guessed:
                    break
            yield DecodeStep(written[before:], Vector(predicted.states[0]))
            if must_stop:
                break
        if not is_finished:
            yield DecodeStep(Cut("length"))

    def _guess(self, question: str, written: str) -> list[int]:
        if not (question and self._decoder.is_on_cpu):  # a GPU replays single steps, which is far quicker
            return []
        return self._prompter.encode_text(guess_next(question, written))[:_GUESSED_TOKENS]

    def _is_enough(self, written: str, tokens: int) -> bool:
        """A reply that runs long ends with a sentence, not at the limit in mid-word."""
        runs_long = tokens > self._reply_room * 2 // 3
        return tokens == self._reply_room or (runs_long and bool(_SENTENCE_END.search(written)))

    def _read_all_but(self, left: int, prompt: Prompt, run: int, cancel: CancelToken) -> Iterator[None]:
        """Looks at the cache afresh for each run, since another job may have used it in between."""
        while (cached := self._decoder.cached(prompt)) < len(prompt) - left:
            self._decoder.predict(prompt[: cached + run], cancel, at_least=FEWEST_PROMPT_TOKENS)
            yield

    def _fitted_prompt(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[int]:
        _, tokens = self._fitted(messages, tools)
        if len(tokens) > self._prompt_room:
            raise PromptTooLongError(
                f"That message and the system prompt come to {len(tokens):,} tokens, and the chat model "
                f"takes {self._prompt_room:,}. Shorten it, or send it in parts."
            )
        return tokens

    def _fitted(
        self, messages: Sequence[Message], tools: Sequence[Tool]
    ) -> tuple[Sequence[Message], list[int]]:
        """The messages that a reply is written from, and their tokens."""
        if len(tokens := self._prompter.encode(messages, tools)) <= self._prompt_room:
            return messages, tokens
        newest = self._newest(messages, tools, self._prompt_room)
        return newest, self._prompter.encode(newest, tools)

    def _newest(self, messages: Sequence[Message], tools: Sequence[Tool], room: int) -> list[Message]:
        """The system prompt and as many whole turns as fit, but always the last."""
        starts = [index for index, message in enumerate(messages) if message.role == "user"]
        if not starts:
            return list(messages)

        def since(start: int) -> list[Message]:
            return [*messages[: starts[0]], *messages[start:]]

        def fits(start: int) -> bool:
            return len(self._prompter.encode(since(start), tools)) <= room

        return since(starts[bisect_left(starts, True, hi=len(starts) - 1, key=fits)])
