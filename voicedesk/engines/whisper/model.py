"""Whisper's recognition of one clip, as timed words."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.spoken_languages import DEFAULT_LANGUAGES
from voicedesk.engines.protocols import Word
from voicedesk.engines.whisper.config import Config
from voicedesk.engines.whisper.convert import TOKENIZER_FILE
from voicedesk.engines.whisper.decoding import Decoded, decode
from voicedesk.engines.whisper.encoder import FRAME_SAMPLES
from voicedesk.engines.whisper.network import Network
from voicedesk.engines.whisper.words import join_words, token_edges, without_pauses
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.weights import Weights


class Whisper:
    """The loaded model, with the user's languages. It decodes one clip at a time."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        self.config = Config.read(folder)
        self.network = Network(self.config, Weights(folder), backend)
        self.tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE).compile()
        self._lock = threading.Lock()
        self._languages = DEFAULT_LANGUAGES

    def expect(self, languages: Sequence[str]) -> None:
        self._languages = tuple(languages)

    def decode(self, clip: Samples, cancel: CancelToken) -> Decoded:
        """Returns the language and the tokens of `clip`, which is 16 kHz audio of at most 30 s."""
        with self._lock:
            self.network.encode(clip, cancel)
            step = partial(self.network.step, cancel=cancel)
            return decode(step, self.config, len(clip) / SPEECH_RATE_HZ, self._languages)

    def recognize(self, clip: Samples, cancel: CancelToken) -> list[Word]:
        """Returns the words in `clip`, timed by cross-attention."""
        if not (frames := len(clip) // FRAME_SAMPLES):
            return []
        decoded = self.decode(clip, cancel)
        if not decoded.tokens:
            return []
        edges = token_edges(decoded.attention, frames)
        words = join_words(self.tokenizer, decoded.tokens, edges, decoded.probabilities)
        return list(without_pauses(words, clip))
