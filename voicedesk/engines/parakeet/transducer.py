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
_MAX_BLANK_LEAD = 3.0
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
class _Step:
    """One run of the joint network, at which the model would emit a token or a blank."""

    frame: int
    frames: int
    tokens_on_frame: int
    scores: Floats
    state: Floats
    blank_lead: float = 0.0
    """How far a blank is ahead of the best token, in log-probability."""

    @property
    def is_blank(self) -> bool:
        return self.blank_lead > 0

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
        config, steps_after = self._config, partial(self._steps_after, encoded, cancel)
        state: Floats = np.zeros((1, 2 * config.predictor_layers * config.predictor_width), np.float32)
        steps = steps_after(_Step(0, 0, -1, state, state), config.blank)
        emissions: list[Emission] = []
        while steps:
            step = steps.pop(0)
            if hotwords and (found := _hotword_at(step, hotwords, steps_after)):
                emission, steps = found
                emissions.append(emission)
            elif not step.is_blank:
                token = choose(step.scores) if choose else step.best
                emissions.append(
                    Emission(token, step.frame, step.frames, probability=step.probability(token))
                )
                steps = steps_after(step, token)
        return emissions

    def _steps_after(self, encoded: Floats, cancel: CancelToken, step: _Step, token: int) -> list[_Step]:
        """Feeds the token to the predictor, and returns the steps up to the next token or the clip's end."""
        config = self._config
        prediction, state = self._predictor.run({"token": np.array([token]), "state": step.state}, cancel)
        frame, tokens_on_frame = step.frame, step.tokens_on_frame + 1
        if step.frames or tokens_on_frame == config.max_tokens_per_frame:
            frame, tokens_on_frame = frame + max(step.frames, 1), 0
        steps: list[_Step] = []
        while frame < len(encoded) and (not steps or steps[-1].is_blank):
            (scores,) = self._joint.run({"frame": encoded[frame], "prediction": prediction}, cancel)
            frames = config.durations[scores[0, config.blank + 1 :].argmax()]
            tokens, blank = scores[0, : config.blank], scores[0, config.blank]
            lead = max(0.0, float(blank - tokens.max()))
            steps.append(_Step(frame, frames, tokens_on_frame, tokens, state, lead))
            frame, tokens_on_frame = frame + max(frames, 1), 0
        return steps


def _hotword_at(
    start: _Step, hotwords: Hotwords, steps_after: Callable[[_Step, int], list[_Step]]
) -> tuple[Emission, list[_Step]] | None:
    """Searches, best first, for a whole hotword that the model finds nearly as likely as its own words.

    A term is accepted whole or not at all, so a false start never garbles a word. A command may also
    start where the model would write nothing, since it often leaves out a word such as "colon".
    """
    if start.is_blank and (start.blank_lead > _MAX_BLANK_LEAD or not hotwords.commands):
        return None
    if not hotwords.opens_word(start.best):
        return None
    paths: list[tuple[float, int, str, _Step, int]] = []
    order = itertools.count()

    def branch(step: _Step, letters: str, cost: float) -> None:
        tokens = hotwords.after(letters)
        for token in tokens[np.argsort(-step.scores[tokens])[:_BRANCHES]].tolist():
            longer = letters + hotwords.letters[token]
            total = cost + float(step.scores.max() - step.scores[token])
            if total <= hotwords.allowances[longer]:
                heapq.heappush(paths, (total, next(order), longer, step, token))

    branch(start, "", start.blank_lead)
    found, longest = None, 0
    for _ in range(_MAX_EXPANSIONS):
        if not paths:
            break
        cost, _, letters, step, token = heapq.heappop(paths)
        steps = steps_after(step, token)
        following = next((each for each in steps if not each.is_blank), None)
        ends_word = following is None or not hotwords.continues_word(following.best)
        term = hotwords.term(letters, cost) if not start.is_blank or letters in hotwords.commands else None
        if term is not None and ends_word and len(letters) > longest:
            frames, longest = step.frame + step.frames - start.frame, len(letters)
            found = (Emission(start.best, start.frame, frames, term), steps) if term else None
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
