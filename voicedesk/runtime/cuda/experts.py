"""Routed experts. Those that the card has no room for stay in the host's memory, and are read from there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.cuda.device import Buffer, Device
from voicedesk.runtime.cuda.packing import Installed, Layout
from voicedesk.runtime.cuda.products import PackedMatrix, RmsNorm, output_to
from voicedesk.runtime.cuda.program import THREADS, Program, ceil_divide
from voicedesk.runtime.cuda.sampling import Ranking, rank
from voicedesk.runtime.weights import Matrix, Weights

_EXPERTS_AT_ONCE = 32


class Experts:
    """One layer's experts, of which each row takes the `chosen` likeliest. They run once they are placed.

    The tensors are NAME.up and NAME.down, each with `codes` and `scales`. An up's outputs are gate, up,
    gate, up and so on.
    """

    def __init__(
        self, device: Device, weights: Weights, name: str, chosen: int, precision: Precision
    ) -> None:
        self._device, self._chosen = device, chosen
        self._stored = [
            (weights.mapped(f"{name}.{part}.codes"), weights.mapped(f"{name}.{part}.scales"))
            for part in ("up", "down")
        ]
        self.count, width, blocks = self._stored[1][1].shape
        inner = blocks * precision.block
        up = Layout(Matrix(2 * inner, width, precision.bits, precision.block), inner, alternating=True)
        down = Layout(Matrix(width, inner, precision.bits, precision.block))
        self._up, self._down = (
            PackedMatrix(layout, experts=device.zeros(1, self.count, np.uint64)) for layout in (up, down)
        )
        self.bytes_each = up.size_bytes + down.size_bytes
        self.on_card = 0
        self._homes: list[Buffer] = []

    def place(self, on_card: int) -> None:
        """Loads the first so many experts onto the card, and the rest into the host's memory."""
        self.on_card, counts = on_card, {False: on_card, True: self.count - on_card}
        self._homes = [
            self._device.empty(count, self.bytes_each, np.uint8, on_host=on_host)
            for on_host, count in counts.items()
            if count
        ]
        addresses = np.concatenate(
            [home.address + home.stride * np.arange(home.rows) for home in self._homes]
        )
        for matrix, (codes, scales) in zip((self._up, self._down), self._stored, strict=True):
            assert matrix.experts
            matrix.experts.write(addresses)
            for start in range(0, self.count, _EXPERTS_AT_ONCE):
                some = slice(start, start + _EXPERTS_AT_ONCE)
                stacked = replace(matrix.layout.form, outputs=matrix.layout.form.outputs * len(codes[some]))
                matrix.layout.pack(
                    self._device, Installed(stacked, codes[some], scales[some]), addresses[some]
                )
            addresses += matrix.layout.size_bytes

    def __call__(
        self, program: Program, x: Buffer, norm: RmsNorm, scores: Buffer, shared: Buffer, gate: Buffer
    ) -> None:
        """Adds to `x` its experts' results, and a `shared` expert's times the sigmoid of `gate`."""
        ranking, choices = rank(program, scores), x.rows * self._chosen
        inner, routed = (program.temporary(choices, each.layout.results) for each in (self._up, self._down))
        if x.rows == 1:
            chosen = ranking.ids.columns(0, self._chosen)
            self._up.times_one(program, x, norm, output_to(inner), chosen)
            self._down.times_one(program, inner, None, output_to(routed), chosen)
        else:  # each expert is read once, for all the rows that chose it
            groups = self._group(program, ranking)
            operand = self._up.stage(program, x, norm)
            self._up.times_many(program, operand, inner, output_to(inner), (*groups, self._chosen))
            operand = self._down.stage(program, inner, None)
            self._down.times_many(program, operand, routed, output_to(routed), (*groups, 1))
        program.launch(
            "mix",
            (ceil_divide(x.width, THREADS), x.rows),
            THREADS,
            *(ranking.argument, self._chosen, routed.floats, shared.floats, gate.floats),
            *(program.rows_of(x), x.floats),
        )

    def _group(self, program: Program, ranking: Ranking) -> tuple[Buffer, Buffer, int]:
        rows = ranking.ids.rows
        counts, members = (program.temporary(self.count, width, np.int32) for width in (1, rows))
        arguments = ranking.argument, self._chosen, program.rows_of(ranking.ids), counts, members
        program.launch("group", (self.count,), rows, *arguments)
        return counts, members, rows


def place_experts(layers: Sequence[Experts], room_bytes: int) -> None:
    """Gives each layer an equal share of the room on the card."""
    for done, layer in enumerate(layers):
        layer.place(min(max(room_bytes // (len(layers) - done) // layer.bytes_each, 0), layer.count))
        room_bytes -= layer.on_card * layer.bytes_each
