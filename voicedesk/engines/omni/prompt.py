"""The prompt that LLaMA-Omni was trained on. Llama 3.1's own template would add lines about the date."""

from collections.abc import Sequence
from pathlib import Path

from voicedesk.audio import Samples
from voicedesk.engines.decoder.prompt import PromptFormat
from voicedesk.engines.omni.speech_encoder import SpeechEncoder
from voicedesk.engines.protocols import Message, Tool

SPEECH = -1
"""The placeholder token for one speech embedding."""

_SYSTEM = (
    "You are a helpful language and speech assistant. You are able to understand the speech content that "
    "the user provides, and assist the user with a variety of tasks using natural language."
)
_AFTER_SPEECH = "\nPlease directly answer the questions in the user's speech."
_BEGIN, _END_OF_TURN = "<|begin_of_text|>", "<|eot_id|>"


class TextPrompter(PromptFormat):
    """Llama 3's chat format."""

    def encode(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        """Returns the prompt's tokens.

        System messages follow the trained one. Tools are left out, since the model never learnt to call them.
        """
        return self._first_piece(messages, "assistant")

    def encode_reply(self, text: str) -> list[int]:
        return self._later_piece(self.escape_controls(text))

    def _turn(self, role: str, text: str) -> str:
        return _header(role) + self.escape_controls(text.strip()) + _END_OF_TURN

    def _first_piece(self, messages: Sequence[Message], next_role: str) -> list[int]:
        """Tokenises the prompt's start.

        Some tokenizer versions add a second begin-of-text, as they did in training.
        """
        system = " ".join([_SYSTEM, *(message.text for message in messages if message.role == "system")])
        turns = [self._turn(each.role, each.text) for each in messages if each.role in ("user", "assistant")]
        text = "".join([_BEGIN, self._turn("system", system), *turns, _header(next_role)])
        return self.tokenizer.encode(text, add_special_tokens=True).ids

    def _later_piece(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids


class OmniPrompter(TextPrompter):
    """The same, with placeholder tokens where the user's speech goes."""

    def __init__(self, folder: Path, stops: list[int], speech_encoder: SpeechEncoder) -> None:
        super().__init__(folder, stops)
        self._speech_encoder = speech_encoder

    def speech_in(self, messages: Sequence[Message]) -> Samples | None:
        """Returns the last message's audio, or None if there is none or it is too long for the encoder."""
        audio = messages[-1].audio if messages and messages[-1].role == "user" else None
        return audio if audio is not None and 0 < len(audio) <= self._speech_encoder.max_samples else None

    def encode(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        if self.speech_in(messages) is None:
            return super().encode(messages)
        after = self._later_piece(_AFTER_SPEECH + _END_OF_TURN + _header("assistant"))
        return [*self._first_piece(messages[:-1], "user"), *[SPEECH] * self._speech_encoder.positions, *after]


def _header(role: str) -> str:
    return f"<|start_header_id|>{role}<|end_header_id|>\n\n"
