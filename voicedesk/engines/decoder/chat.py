"""Chat on top of a decoder: fitting the context, prefill, and generating the reply."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.decoder.model import Decoder, Prompt, Vector, common_length
from voicedesk.engines.decoder.prompt import PromptFormat
from voicedesk.engines.decoder.prompt_lookup import draft_from_question
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.sampling import Sampler

MIN_PREFILL_TOKENS = 4
"""The smallest prefill batch.

Shorter runs use kernels that round differently, and int8 activations magnify that until replies differ. So a
prompt is never prefilled in shorter runs, and a reply is always decoded in the same ones, whatever was
prefilled early.
"""
# Speculative decoding of a reply's opening: a CPU runs four tokens in little more time than one.
_DRAFT_TOKENS, _OPENING_TOKENS = 3, 8
_MAX_REPLY_TOKENS = 256
_MAX_REPREFILL_TOKENS_ON_CPU = 200  # the next question may have to wait for them
_SENTENCE_END = re.compile(r"[^\W\d]{4}[.!?]\s*\Z|\n\Z")


class PromptTooLongError(VoicedeskError):
    """The last turn and the system prompt do not fit the model's context."""


@dataclass(frozen=True)
class DecodeStep:
    """One step in generating a reply.

    Prefill steps have no state, and the last step may have no text. A reply that reached the length limit
    ends with one more, whose text is a `Truncated`.
    """

    text: str = ""
    state: Vector | None = None
    """The hidden state from which its first token was sampled. Only accepted drafts add more tokens."""


class DecoderChat:
    """A `ChatModel` that runs a local decoder, and reuses its KV cache between calls."""

    def __init__(self, decoder: Decoder, prompter: PromptFormat, sampler: Sampler) -> None:
        self._decoder, self._prompter, self._sampler = decoder, prompter, sampler
        self._reply_budget = min(_MAX_REPLY_TOKENS, decoder.context // 4)
        self._prompt_budget = decoder.context - self._reply_budget
        self._tools: Sequence[Tool] = ()

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        # Whatever follows a dropped turn must be prefilled again, so it pays to drop many and seldom.
        if len(self._prompter.encode(messages, self._tools)) <= self._prompt_budget * 7 // 8:
            return list(messages)
        system = [message for message in messages if message.role == "system"]
        opening = len(self._prompter.encode([*system, Message("user", "")], self._tools))
        kept = (self._prompt_budget - opening) // 3
        if self._decoder.is_on_cpu:
            kept = min(kept, _MAX_REPREFILL_TOKENS_ON_CPU)
        return self._newest(messages, self._tools, opening + kept)

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        (*earlier, last), tokens = self._fitted(messages, self._tools)
        longer = self._prompter.encode([*earlier, replace(last, text=last.text + "x")], self._tools)
        # What closes the user's message would only be rewound.
        stable = tokens[: min(common_length(tokens, longer), self._prompt_budget)]
        yield from self._prefill_all_but(0, stable, self._decoder.tokens_per_step, cancel)

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall]:
        for step in self._generate(self._fitted_prompt(messages, tools), seed, cancel, messages[-1].text):
            yield step.text

    def _generate(
        self, prompt: Prompt, seed: int, cancel: CancelToken, question: str = ""
    ) -> Iterator[DecodeStep]:
        """Generates a reply, with one step for each run of the model.

        Without a `question` to draft tokens from, each decoding step is one token.
        """
        tokens, detokenize, written = list(prompt), self._prompter.detokenizer(), ""
        batch = self._decoder.tokens_per_urgent_step
        while True:
            yield from (DecodeStep() for _ in self._prefill_all_but(batch, tokens, batch, cancel))
            position, before = len(tokens) - len(prompt), len(written)
            draft = self._draft(question, written) if position < _OPENING_TOKENS else []
            predicted = self._decoder.predict(
                [*tokens, *draft],
                cancel,
                predictions=1 + len(draft),
                at_least=1 if position else MIN_PREFILL_TOKENS,
            )
            for logits, drafted in zip(predicted.logits, [*draft, None], strict=True):
                token = self._sampler.choose(logits, seed, len(tokens) - len(prompt))
                is_finished = token in self._prompter.stop_tokens
                if must_stop := is_finished or self._is_long_enough(written, len(tokens) - len(prompt)):
                    break
                tokens.append(token)
                written += detokenize(token)
                if token != drafted:
                    break
            yield DecodeStep(written[before:], Vector(predicted.states[0]))
            if must_stop:
                break
        if not is_finished:
            yield DecodeStep(Truncated("length"))

    def _draft(self, question: str, written: str) -> list[int]:
        if not (question and self._decoder.is_on_cpu):  # a GPU replays single steps, which is far quicker
            return []
        return self._prompter.encode_text(draft_from_question(question, written))[:_DRAFT_TOKENS]

    def _is_long_enough(self, written: str, tokens: int) -> bool:
        """Whether to stop at this length. A long reply ends with a sentence, not at the limit in mid-word."""
        runs_long = tokens > self._reply_budget * 2 // 3
        return tokens == self._reply_budget or (runs_long and bool(_SENTENCE_END.search(written)))

    def _prefill_all_but(self, left: int, prompt: Prompt, batch: int, cancel: CancelToken) -> Iterator[None]:
        """Prefills in batches of `batch` tokens, until at most `left` remain.

        It checks the cache before each batch, since another job may have used it in between.
        """
        while (cached := self._decoder.cached(prompt)) < len(prompt) - left:
            self._decoder.predict(prompt[: cached + batch], cancel, at_least=MIN_PREFILL_TOKENS)
            yield

    def _fitted_prompt(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[int]:
        _, tokens = self._fitted(messages, tools)
        if len(tokens) > self._prompt_budget:
            raise PromptTooLongError(
                f"That message and the system prompt come to {len(tokens):,} tokens, and the chat model "
                f"takes {self._prompt_budget:,}. Shorten it, or send it in parts."
            )
        return tokens

    def _fitted(
        self, messages: Sequence[Message], tools: Sequence[Tool]
    ) -> tuple[Sequence[Message], list[int]]:
        """Returns the messages that fit the context, and their tokens."""
        if len(tokens := self._prompter.encode(messages, tools)) <= self._prompt_budget:
            return messages, tokens
        newest = self._newest(messages, tools, self._prompt_budget)
        return newest, self._prompter.encode(newest, tools)

    def _newest(self, messages: Sequence[Message], tools: Sequence[Tool], room: int) -> list[Message]:
        """Returns the system prompt and as many whole turns as fit in `room` tokens, but always the last."""
        starts = [index for index, message in enumerate(messages) if message.role == "user"]
        if not starts:
            return list(messages)

        def since(start: int) -> list[Message]:
            return [*messages[: starts[0]], *messages[start:]]

        def fits(start: int) -> bool:
            return len(self._prompter.encode(since(start), tools)) <= room

        return since(starts[bisect_left(starts, True, hi=len(starts) - 1, key=fits)])
