"""Choosing the next token, on the host or inside a graph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.executor import InferenceError
from voicedesk.runtime.graph import Graph, Value


@dataclass(frozen=True)
class Sampler:
    """Top-k sampling, and then top-p within those k."""

    temperature: float = 0.2
    top_p: float = 0.9
    top_k: int = 20

    def choose(self, logits: NDArray[np.float32], seed: int, position: int) -> int:
        """Samples a token from its arguments alone, so that speculative work gives the same answer."""
        return self.pick(logits, np.random.default_rng([seed, position]).random())

    def pick(self, logits: NDArray[np.float32], draw: float) -> int:
        """Returns the token for `draw`, a uniform random number below 1. A smaller one picks a likelier."""
        best = int(logits.argmax())  # a NaN wins
        if not np.isfinite(logits[best]):
            raise InferenceError("A model computed invalid numbers. Remove it and install it again.")
        if self.temperature == 0:
            return best
        # Anything further behind is under a millionth as likely, and sorting a whole vocabulary is slow.
        near = np.flatnonzero(logits >= logits[best] - 14 * self.temperature)
        likeliest = near[np.argsort(-logits[near], kind="stable")]
        cumulative = np.exp((logits[likeliest] - logits[best]) / self.temperature, dtype=np.float64).cumsum()
        kept_mass = cumulative[self._kept(cumulative) - 1]
        return int(likeliest[np.searchsorted(cumulative, draw * kept_mass)])

    def _kept(self, cumulative: NDArray[np.float64]) -> int:
        """Counts the tokens to keep: of the top k, the fewest that hold `top_p` of their mass."""
        top = cumulative[: self.top_k]
        return int(np.searchsorted(top, self.top_p * top[-1])) + 1


@dataclass(frozen=True)
class NucleusSampler(Sampler):
    """A sampler that measures `top_p` against all tokens, not against the top k."""

    strict: bool = False
    """Whether the token that carries the sum past `top_p` is left out. The likeliest never is."""

    def _kept(self, cumulative: NDArray[np.float64]) -> int:
        within = int(np.searchsorted(cumulative[:-1], self.top_p * cumulative[-1], side="right"))
        return min(max(within, 1) if self.strict else within + 1, self.top_k)

    def pick_in_graph(self, graph: Graph, logits: Value, draws: Value) -> Value:
        """Adds nodes that do `pick` for each row, so that a chain of draws needs no trip to the host.

        The ids are floats, since WebGPU gathers no other elements.
        """
        if self.temperature != 1:
            logits = graph.op("Div", logits, graph.constant(np.array(self.temperature, np.float32)))
        probabilities, ids = graph.op_with_outputs(
            2, "TopK", graph.op("Softmax", logits), graph.integers(self.top_k)
        )
        cumulative = graph.op("CumSum", probabilities, graph.constant(np.array(-1, np.int32)))
        limits = graph.constant(np.array([2, *[self.top_p] * (self.top_k - 1)], np.float32))
        measured = cumulative if self.strict else graph.op("Sub", cumulative, probabilities)
        zero = graph.constant(np.zeros(1, np.float32))
        kept = graph.op("Where", graph.op("LessOrEqual", measured, limits), cumulative, zero)
        target = graph.op("Mul", graph.op("ReduceMax", kept, graph.integers(-1)), draws)
        passed = graph.cast(graph.op("Less", cumulative, target), np.float32)
        rank = graph.cast(graph.op("ReduceSum", passed, graph.integers(-1)), np.int32)
        return graph.op("GatherElements", graph.cast(ids, np.float32), rank, axis=-1)
