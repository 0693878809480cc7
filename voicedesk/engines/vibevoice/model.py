"""The model's graphs, and one recording's way through them."""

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
from voicedesk.engines.vibevoice.language import LanguageModel
from voicedesk.engines.vibevoice.prompt import Control, Prompter
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.sampling import Sampler
from voicedesk.runtime.weights import Weights

_GREEDY = Sampler(temperature=0)
_MOST_STEPS_WITHOUT_SOUND = 16  # a change of speaker takes two


class VibeVoice:
    """It holds the state of one `Recording` at a time: the one that began last."""

    def __init__(self, folder: Path, options: Options, backend: Backend = CPU) -> None:
        self.config, self.weights, self.backend = Config.read(folder), Weights(folder), backend
        self.prompter = Prompter(self.weights)
        self.language = LanguageModel(self.weights, self.config.language, options["context"], backend)
        self.frames = self._frame_session(options["steps"], options["guidance"])
        self._silence = self.frames.state.save()

    def silence_codec(self) -> None:
        self.frames.state.restore(self._silence)  # a reset would wait for a GPU once for each buffer

    def frame(self, hidden: Floats, noise: Floats, cancel: CancelToken) -> tuple[Samples, Floats]:
        """The next stretch of sound, and the embedding by which the language model hears it."""
        (both,) = self.frames.run({"hidden": hidden, "noise": noise[None]}, cancel, static_shapes=True)
        samples, embedding = np.split(both.ravel(), [self.config.frame_samples])
        return samples, embedding.copy()  # a view would keep the sound in memory

    def _frame_session(self, steps: int, guidance: float) -> Session:
        """One graph, since each part waits for the last, and each call to a GPU takes a millisecond."""
        graph, config = Graph(self.weights, self.backend), self.config
        hidden = graph.input("hidden", np.float32, [1, 2, config.head.width])
        noise = graph.input("noise", np.float32, [1, config.head.latent_size])
        latent = graph.reshape(denoise(graph, noise, hidden, config.head, steps, guidance), 1, 1, -1)
        unscaled = graph.op(
            "Sub", graph.op("Div", latent, graph.weight(codec.SCALE)), graph.weight(codec.SHIFT)
        )
        samples = codec.stream(graph, unscaled, config.acoustic_decoder)
        meaning = codec.stream(graph, samples, config.semantic_encoder)
        heard = codec.connector(graph, latent, "acoustic"), codec.connector(graph, meaning, "semantic")
        both = graph.reshape(samples, 1, 1, -1), graph.op("Add", *heard)
        graph.output("frame", graph.op("Concat", *both, axis=2))  # each output is a wait for a GPU
        return graph.session(Workload.STEPS)


@dataclass(frozen=True)
class _Place:
    """What the language model reads next, and how much each of its branches has read."""

    embedding: Floats
    positive: int
    negative: int


class Recording:
    """The speech of one passage."""

    def __init__(
        self, model: VibeVoice, voices: Sequence[Floats], lines: Sequence[Line], cancel: CancelToken
    ) -> None:
        self._model, self._cancel, self._controls = model, cancel, model.prompter.controls
        self._prompt = model.prompter.opening(voices), model.prompter.passage(lines)
        self._place = _Place(self._controls[Control.START], sum(map(len, self._prompt)), 0)
        self._after_frames = [self._place]

    def begin(self) -> Iterator[None]:
        yield from self._model.language.read_prompt(*self._prompt, self._cancel)
        self._model.silence_codec()

    def rewind(self, samples: int) -> None:
        """To a frame in a pause, where the codec can start from silence."""
        del self._after_frames[samples // self._model.config.frame_samples + 1 :]
        self._place = self._after_frames[-1]
        self._model.silence_codec()

    def play(self, random: np.random.Generator) -> Iterator[Samples]:
        """Until the model stops."""
        without_sound = 0
        while True:
            hidden, logits = self.predict()
            control = list(Control)[_GREEDY.choose(logits, seed=0, position=0)]
            if control is Control.STOP:
                return
            without_sound = 0 if control is Control.FRAME else without_sound + 1
            if without_sound > _MOST_STEPS_WITHOUT_SOUND:
                raise VoiceError("went round in circles")
            noise = random.standard_normal(self._model.config.head.latent_size, np.float32)
            yield self.follow(control, hidden, noise)

    def predict(self) -> tuple[Floats, Floats]:
        """Both branches' hidden states, and the positive one's logit for each `Control`."""
        place, language = self._place, self._model.language
        if place.positive >= language.context:
            raise VoiceError("ran on past its text")
        hidden = language.step(place.embedding, place.positive, place.negative, self._cancel)
        return hidden, np.stack(list(self._controls.values())) @ hidden[0, 0]

    def follow(self, control: Control, hidden: Floats, noise: Floats) -> Samples:
        """The negative branch keeps what it has just read only if a frame came of it."""
        positive, negative = self._place.positive + 1, self._place.negative
        if control is Control.FRAME:
            samples, embedding = self._model.frame(hidden, noise, self._cancel)
            self._place = _Place(embedding, positive, negative + 1)
            self._after_frames.append(self._place)
            return samples
        if control is Control.END:
            self._model.silence_codec()
        self._place = _Place(self._controls[control], positive, 0 if control is Control.START else negative)
        return NOTHING
