"""The predictor, the joint and greedy token-and-duration decoding."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.parakeet.config import Config
from voicedesk.engines.parakeet.hotwords import Hotwords, allowance
from voicedesk.runtime.blocks import linear, split
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_LARGEST_EXPONENT = 70  # whose sum over the vocabulary still fits a float
_BRANCHES = 3
_MOST_TRIES = 24  # at one place, so that a long list of terms cannot slow the decoding much


@dataclass(frozen=True)
class Emission:
    token: int
    frame: int
    frames: int
    term: str = ""
    """One of the user's own, which is written in place of the token."""
    probability: float = 1.0


@dataclass(frozen=True)
class _Choice:
    """A place where the model would write a token."""

    frame: int
    frames: int
    tokens_on_frame: int
    scores: Floats
    state: Floats

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    def probability(self, token: int) -> float:
        return float(1 / np.exp(np.minimum(self.scores - self.scores[token], _LARGEST_EXPONENT)).sum())


class Transducer:
    def __init__(self, config: Config, weights: Weights) -> None:
        self._config = config
        self._predictor = _predictor(config, weights).session(Workload.TINY)
        self._joint = _joint(config, weights).session(Workload.TINY)

    def decode(
        self,
        encoded: Floats,
        cancel: CancelToken,
        vocabulary: Hotwords | None = None,
        choose: Callable[[Floats], int] | None = None,
    ) -> list[Emission]:
        """`choose` picks from the scores wherever a token is due, in place of taking the highest."""
        config, write = self._config, partial(self._write, encoded, cancel)
        state: Floats = np.zeros((1, 2 * config.predictor_layers * config.predictor_width), np.float32)
        choice = write(_Choice(0, 0, -1, state, state), config.blank)
        emissions: list[Emission] = []
        while choice:
            if vocabulary and (found := _term_at(choice, vocabulary, write)):
                emission, choice = found
            else:
                token = choose(choice.scores) if choose else choice.best
                emission = Emission(token, choice.frame, choice.frames, probability=choice.probability(token))
                choice = write(choice, token)
            emissions.append(emission)
        return emissions

    def _write(self, encoded: Floats, cancel: CancelToken, choice: _Choice, token: int) -> _Choice | None:
        """Takes the token, and passes over blanks to the next choice, if there is one."""
        config = self._config
        prediction, state = self._predictor.run({"token": np.array([token]), "state": choice.state}, cancel)
        frame, tokens_on_frame = choice.frame, choice.tokens_on_frame + 1
        if choice.frames or tokens_on_frame == config.most_tokens_per_frame:
            frame, tokens_on_frame = frame + max(choice.frames, 1), 0
        while frame < len(encoded):
            (scores,) = self._joint.run({"frame": encoded[frame], "prediction": prediction}, cancel)
            frames = config.durations[scores[0, config.blank + 1 :].argmax()]
            if scores[0, : config.blank + 1].argmax() != config.blank:
                return _Choice(frame, frames, tokens_on_frame, scores[0, : config.blank], state)
            frame, tokens_on_frame = frame + max(frames, 1), 0
        return None


def _term_at(
    start: _Choice, vocabulary: Hotwords, write: Callable[[_Choice, int], _Choice | None]
) -> tuple[Emission, _Choice | None] | None:
    """Searches, best first, for a whole term that the model finds nearly as likely as its own words.

    A term is taken whole or not at all, so a false start never garbles a word.
    """
    if not vocabulary.opens_word(start.best):
        return None
    paths: list[tuple[float, int, str, _Choice, int]] = []
    order = itertools.count()

    def branch(choice: _Choice, letters: str, regret: float) -> None:
        tokens = vocabulary.after(letters)
        for token in tokens[np.argsort(-choice.scores[tokens])[:_BRANCHES]].tolist():
            longer = letters + vocabulary.letters[token]
            total = regret + float(choice.scores.max() - choice.scores[token])
            if total <= vocabulary.allowances[longer]:
                heapq.heappush(paths, (total, next(order), longer, choice, token))

    branch(start, "", 0.0)
    found, longest = None, 0
    for _ in range(_MOST_TRIES):
        if not paths:
            break
        regret, _, letters, choice, token = heapq.heappop(paths)
        following = write(choice, token)
        ends_word = following is None or not vocabulary.continues_word(following.best)
        term = vocabulary.spellings.get(letters)
        if term and ends_word and regret <= allowance(letters) and len(letters) > longest:
            frames, longest = choice.frame + choice.frames - start.frame, len(letters)
            found = Emission(start.best, start.frame, frames, term), following
        if following:
            branch(following, letters, regret)
    return found


def _predictor(config: Config, weights: Weights) -> Graph:
    """One step of the LSTM. Its state is each layer's output and cell, side by side."""
    graph, sizes = Graph(weights), [config.predictor_width] * 2 * config.predictor_layers
    x = graph.op("Gather", graph.weight("decoder.embedding"), graph.input("token", np.int64, [1]))
    state = split(graph, graph.input("state", np.float32, [1, sum(sizes)]), *sizes)
    new_state: list[Value] = []
    for layer, (output, cell) in enumerate(zip(state[0::2], state[1::2], strict=True)):
        gates = linear(graph, graph.op("Concat", x, output, axis=1), f"decoder.lstm.{layer}")
        admit, keep, candidate, show = split(graph, gates, *[config.predictor_width] * 4)
        kept = graph.op("Mul", graph.op("Sigmoid", keep), cell)
        admitted = graph.op("Mul", graph.op("Sigmoid", admit), graph.op("Tanh", candidate))
        new_cell = graph.op("Add", kept, admitted)
        x = graph.op("Mul", graph.op("Sigmoid", show), graph.op("Tanh", new_cell))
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
