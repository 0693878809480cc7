"""Ranking candidates, and drawing one, on the card."""

from dataclasses import dataclass

import numpy as np

from voicedesk.runtime.cuda.device import Buffer
from voicedesk.runtime.cuda.program import THREADS, WARP, Argument, Program, ceil_divide
from voicedesk.runtime.sampling import NucleusSampler


@dataclass(frozen=True)
class Ranking:
    """Each row's candidates, likeliest first."""

    ids: Buffer
    cumulative: Buffer
    """The probability of each together with all before it."""

    @property
    def argument(self) -> Argument:
        return self.ids, self.cumulative, self.ids.width


@dataclass(frozen=True)
class Redraw:
    """An id that is among `recent` is drawn once more, by `sampler`."""

    recent: Buffer
    sampler: NucleusSampler


def rank(program: Program, logits: Buffer) -> Ranking:
    """Sorts each row. The work grows with the square of its width, so it suits a few thousand."""
    ranking = Ranking(
        *(program.temporary(logits.rows, logits.width, each) for each in (np.int32, np.float32))
    )
    grid = ceil_divide(logits.width, THREADS // WARP), logits.rows
    program.launch("rank", grid, THREADS, logits.floats, program.rows_of(logits), ranking.argument)
    return ranking


def sample(
    program: Program,
    logits: Buffer,
    sampler: NucleusSampler,
    draws: Buffer,
    id: Buffer,
    redraw: Redraw | None = None,
) -> None:
    """Does `sampler.pick` for one row, if `id` is negative. It stays so if a logit is not a number."""
    again = (redraw.sampler, redraw.recent, redraw.recent.width) if redraw else (sampler, None, 0)
    arguments = rank(program, logits).argument, _settings(sampler), _settings(again[0]), draws, *again[1:], id
    program.launch("sample", (1,), THREADS, *arguments)


def _settings(sampler: NucleusSampler) -> Argument:
    assert sampler.temperature == 1
    return float(sampler.top_p), sampler.top_k, sampler.strict
