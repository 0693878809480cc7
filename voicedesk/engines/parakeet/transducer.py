"""The predictor, the joint and greedy token-and-duration decoding."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.parakeet.config import Config
from voicedesk.engines.parakeet.hotwords import Hotwords
from voicedesk.runtime.blocks import linear, split
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_MAX_EXPONENT = 70  # whose sum over the vocabulary still fits a float
_BRANCHES = 3
_MAX_EXPANSIONS = 24  # at one place, so that a long list of terms cannot slow the decoding much


@dataclass(frozen=True)
class Emission:
    """A token that the transducer emitted, with its start and duration in encoder frames."""

    token: int
    frame: int
    frames: int
    term: str = ""
    """A hotword that is written in place of the token, if any."""
    probability: float = 1.0


@dataclass(frozen=True)
class _Choice:
    """A decoder state at which the model would emit a token."""

    frame: int
    frames: int
    tokens_on_frame: int
    scores: Floats
    state: Floats

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    def probability(self, token: int) -> float:
        return float(1 / np.exp(np.minimum(self.scores - self.scores[token], _MAX_EXPONENT)).sum())


class Transducer:
    """The predictor and joint networks, which run on the CPU."""

    def __init__(self, config: Config, weights: Weights) -> None:
        self._config = config
        self._predictor = _predictor(config, weights).session(Workload.TINY)
        self._joint = _joint(config, weights).session(Workload.TINY)

    def decode(
        self,
        encoded: Floats,
        cancel: CancelToken,
        hotwords: Hotwords | None = None,
        choose: Callable[[Floats], int] | None = None,
    ) -> list[Emission]:
        """Decodes the encoder's output greedily.

        `choose`, if given, replaces argmax in picking each token.
        """
        config, advance = self._config, partial(self._advance, encoded, cancel)
        state: Floats = np.zeros((1, 2 * config.predictor_layers * config.predictor_width), np.float32)
        choice = advance(_Choice(0, 0, -1, state, state), config.blank)
        emissions: list[Emission] = []
        while choice:
            if hotwords and (found := _hotword_at(choice, hotwords, advance)):
                emission, choice = found
            else:
                token = choose(choice.scores) if choose else choice.best
                emission = Emission(token, choice.frame, choice.frames, probability=choice.probability(token))
                choice = advance(choice, token)
            emissions.append(emission)
        return emissions

    def _advance(self, encoded: Floats, cancel: CancelToken, choice: _Choice, token: int) -> _Choice | None:
        """Feeds the token to the predictor, and skips blanks up to the next choice.

        Returns None at the end.
        """
        config = self._config
        prediction, state = self._predictor.run({"token": np.array([token]), "state": choice.state}, cancel)
        frame, tokens_on_frame = choice.frame, choice.tokens_on_frame + 1
        if choice.frames or tokens_on_frame == config.max_tokens_per_frame:
            frame, tokens_on_frame = frame + max(choice.frames, 1), 0
        while frame < len(encoded):
            (scores,) = self._joint.run({"frame": encoded[frame], "prediction": prediction}, cancel)
            frames = config.durations[scores[0, config.blank + 1 :].argmax()]
            if scores[0, : config.blank + 1].argmax() != config.blank:
                return _Choice(frame, frames, tokens_on_frame, scores[0, : config.blank], state)
            frame, tokens_on_frame = frame + max(frames, 1), 0
        return None


def _hotword_at(
    start: _Choice, hotwords: Hotwords, advance: Callable[[_Choice, int], _Choice | None]
) -> tuple[Emission, _Choice | None] | None:
    """Searches, best first, for a whole hotword that the model finds nearly as likely as its own words.

    A term is accepted whole or not at all, so a false start never garbles a word.
    """
    if not hotwords.opens_word(start.best):
        return None
    paths: list[tuple[float, int, str, _Choice, int]] = []
    order = itertools.count()

    def branch(choice: _Choice, letters: str, cost: float) -> None:
        tokens = hotwords.after(letters)
        for token in tokens[np.argsort(-choice.scores[tokens])[:_BRANCHES]].tolist():
            longer = letters + hotwords.letters[token]
            total = cost + float(choice.scores.max() - choice.scores[token])
            if total <= hotwords.allowances[longer]:
                heapq.heappush(paths, (total, next(order), longer, choice, token))

    branch(start, "", 0.0)
    found, longest = None, 0
    for _ in range(_MAX_EXPANSIONS):
        if not paths:
            break
        cost, _, letters, choice, token = heapq.heappop(paths)
        following = advance(choice, token)
        ends_word = following is None or not hotwords.continues_word(following.best)
        term = hotwords.term(letters, cost)
        if term is not None and ends_word and len(letters) > longest:
            frames, longest = choice.frame + choice.frames - start.frame, len(letters)
            found = (Emission(start.best, start.frame, frames, term), following) if term else None
        if following:
            branch(following, letters, cost)
    return found


def _predictor(config: Config, weights: Weights) -> Graph:
    """Builds one step of the LSTM. Its state is each layer's output and cell, concatenated."""
    graph, sizes = Graph(weights), [config.predictor_width] * 2 * config.predictor_layers
    x = graph.op("Gather", graph.weight("decoder.embedding"), graph.input("token", np.int64, [1]))
    state = split(graph, graph.input("state", np.float32, [1, sum(sizes)]), *sizes)
    new_state: list[Value] = []
    for layer, (output, cell) in enumerate(zip(state[0::2], state[1::2], strict=True)):
        gates = linear(graph, graph.op("Concat", x, output, axis=1), f"decoder.lstm.{layer}")
        input_gate, forget_gate, candidate, output_gate = split(graph, gates, *[config.predictor_width] * 4)
        kept = graph.op("Mul", graph.op("Sigmoid", forget_gate), cell)
        admitted = graph.op("Mul", graph.op("Sigmoid", input_gate), graph.op("Tanh", candidate))
        new_cell = graph.op("Add", kept, admitted)
        x = graph.op("Mul", graph.op("Sigmoid", output_gate), graph.op("Tanh", new_cell))
        new_state += [x, new_cell]
    graph.output("prediction", linear(graph, x, "decoder.decoder_projector"))
    graph.output("new_state", graph.op("Concat", *new_state, axis=1))
    return graph


def _joint(config: Config, weights: Weights) -> Graph:
    graph = Graph(weights)
    frame = graph.input("frame", np.float32, [config.predictor_width])
    prediction = graph.input("prediction", np.float32, [1, config.predictor_width])
    graph.output("scores", linear(graph, graph.op("Relu", graph.op("Add", frame, prediction)), "joint.head"))
    return graph
