"""The model's graphs, and the generation of one passage with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import Line, Options
from voicedesk.engines.vibevoice import codec
from voicedesk.engines.vibevoice.config import Config
from voicedesk.engines.vibevoice.head import denoise
from voicedesk.engines.vibevoice.language_model import LanguageModel
from voicedesk.engines.vibevoice.prompt import Control, Prompter
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.sampling import Sampler
from voicedesk.runtime.weights import Weights

_GREEDY = Sampler(temperature=0)
_MAX_STEPS_WITHOUT_SOUND = 16  # a change of speaker takes two


class VibeVoice:
    """The loaded model. It holds the state of one `Generation` at a time: the one that began last."""

    def __init__(self, folder: Path, options: Options, backend: Backend = CPU) -> None:
        self.config, self.weights, self.backend = Config.read(folder), Weights(folder), backend
        self.prompter = Prompter(self.weights)
        self.language = LanguageModel(self.weights, self.config.language, options["context"], backend)
        self.frames = self._frame_session(options["steps"], options["guidance"])
        self._silence = self.frames.state.save()

    def reset_codec(self) -> None:
        self.frames.state.restore(self._silence)  # a reset would wait for a GPU once for each buffer

    def frame(self, hidden: Floats, noise: Floats, cancel: CancelToken) -> tuple[Samples, Floats]:
        """Returns the next frame's audio, and the embedding that feeds it back to the language model."""
        (both,) = self.frames.run({"hidden": hidden, "noise": noise[None]}, cancel, static_shapes=True)
        samples, embedding = np.split(both.ravel(), [self.config.frame_samples])
        return samples, embedding.copy()  # a view would keep the sound in memory

    def _frame_session(self, steps: int, guidance: float) -> Session:
        """Builds the head and the codec as one graph, since each call to a GPU takes a millisecond."""
        graph, config = Graph(self.weights, self.backend), self.config
        hidden = graph.input("hidden", np.float32, [1, 2, config.head.width])
        noise = graph.input("noise", np.float32, [1, config.head.latent_size])
        latent = graph.reshape(denoise(graph, noise, hidden, config.head, steps, guidance), 1, 1, -1)
        unscaled = graph.op(
            "Sub", graph.op("Div", latent, graph.weight(codec.SCALE)), graph.weight(codec.SHIFT)
        )
        samples = codec.stream(graph, unscaled, config.acoustic_decoder)
        semantic = codec.stream(graph, samples, config.semantic_encoder)
        feedback = codec.connector(graph, latent, "acoustic"), codec.connector(graph, semantic, "semantic")
        both = graph.reshape(samples, 1, 1, -1), graph.op("Add", *feedback)
        graph.output("frame", graph.op("Concat", *both, axis=2))  # each output is a wait for a GPU
        return graph.session(Workload.STEPS)


@dataclass(frozen=True)
class _Cursor:
    """The language model's next input, and the length of each of its branches."""

    embedding: Floats
    positive: int
    negative: int


class Generation:
    """The generation of one passage's speech."""

    def __init__(
        self, model: VibeVoice, voices: Sequence[Floats], lines: Sequence[Line], cancel: CancelToken
    ) -> None:
        self._model, self._cancel, self._controls = model, cancel, model.prompter.controls
        self._prompt = model.prompter.prefix(voices), model.prompter.passage(lines)
        self._cursor = _Cursor(self._controls[Control.START], sum(map(len, self._prompt)), 0)
        self._after_frames = [self._cursor]

    def begin(self) -> Iterator[None]:
        yield from self._model.language.prefill(*self._prompt, self._cancel)
        self._model.reset_codec()

    def rewind(self, samples: int) -> None:
        """Goes back to the frame at `samples`, which must be in a pause: the codec restarts from silence."""
        del self._after_frames[samples // self._model.config.frame_samples + 1 :]
        self._cursor = self._after_frames[-1]
        self._model.reset_codec()

    def run(self, random: np.random.Generator) -> Iterator[Samples]:
        """Yields audio until the model stops."""
        without_sound = 0
        while True:
            hidden, logits = self.predict()
            control = list(Control)[_GREEDY.choose(logits, seed=0, position=0)]
            if control is Control.STOP:
                return
            without_sound = 0 if control is Control.FRAME else without_sound + 1
            if without_sound > _MAX_STEPS_WITHOUT_SOUND:
                raise VoiceError("went round in circles")
            noise = random.standard_normal(self._model.config.head.latent_size, np.float32)
            yield self.advance(control, hidden, noise)

    def predict(self) -> tuple[Floats, Floats]:
        """Returns both branches' hidden states, and the positive one's logit for each `Control`."""
        cursor, language = self._cursor, self._model.language
        if cursor.positive >= language.context:
            raise VoiceError("ran on past its text")
        hidden = language.step(cursor.embedding, cursor.positive, cursor.negative, self._cancel)
        return hidden, np.stack(list(self._controls.values())) @ hidden[0, 0]

    def advance(self, control: Control, hidden: Floats, noise: Floats) -> Samples:
        """Applies a control token, and returns any audio. The negative branch advances only on a frame."""
        positive, negative = self._cursor.positive + 1, self._cursor.negative
        if control is Control.FRAME:
            samples, embedding = self._model.frame(hidden, noise, self._cancel)
            self._cursor = _Cursor(embedding, positive, negative + 1)
            self._after_frames.append(self._cursor)
            return samples
        if control is Control.END:
            self._model.reset_codec()
        self._cursor = _Cursor(self._controls[control], positive, 0 if control is Control.START else negative)
        return NOTHING
