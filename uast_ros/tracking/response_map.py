"""From the network's response to boxes: Algorithm 1, with the cosine window and scale penalty."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uast_ros.architecture import Architecture
from uast_ros.boxes import Array, Box
from uast_ros.engines.base import Description, Engine, Response
from uast_ros.frame import Frame


class Grid:
    """Where the network's cells and bins lie in a search window. Lengths are shares of its side."""

    def __init__(self, architecture: Architecture) -> None:
        size = architecture.search_size
        self.architecture, self.rows = architecture, architecture.map_rows
        self.cells = architecture.map_centres / size
        self.cosine_window = np.sin(np.pi * self.cells).prod(1) ** 2
        self.bins = np.arange(architecture.bins, dtype=np.float32)
        self.bin_size = architecture.bin_size / size
        self.window_scale = size / architecture.template_size  # Relative to a template's window.
        # How far off centre a box can be while its template still lies in the window.
        self.max_template_offset = (1 - 1 / self.window_scale) / 2 + architecture.stride / size


@dataclass
class ResponseMap:
    """The network's response to the window around a box."""

    engine: Engine
    grid: Grid
    frame: Frame
    around: Box
    window: Box
    response: Response

    def best(self) -> Candidate:
        return Candidate(self, int(self.response.score.argmax()))

    def pick(self, window_influence: float, scale_penalty: float, power: float = 1.0) -> Candidate:
        """The best cell, preferring those near the expected box and of its size and shape."""
        score = self.response.score**power
        if scale_penalty:
            score = score * np.exp(scale_penalty * (1 - self._size_changes()))
        nearness = window_influence / (1 - window_influence) * self.grid.cosine_window
        return Candidate(self, int((score + nearness).argmax()))

    def describe(self, box: Box) -> Description:
        """From the features at hand, so that learning needs no backbone run of its own."""
        window, architecture = self.window, self.grid.architecture
        size, stride = architecture.search_size, architecture.stride
        rows, kept = architecture.feature_rows, architecture.template_rows
        inner = box.moved(-complex(window.x, window.y)).scaled(size / window.w, size / window.h)
        corner = (round((c - architecture.template_size / 2) / stride) for c in inner.centre)
        x, y = (min(max(cell, 0), rows - kept) for cell in corner)
        cells = self.response.features.reshape(rows, rows, -1)[y : y + kept, x : x + kept]
        inner = Box(inner.x - x * stride, inner.y - y * stride, max(inner.w, 1), max(inner.h, 1))
        template, pooled = self.engine.describe(cells.reshape(kept**2, -1), inner)
        return Description(template, self.engine.embed(self.frame, box, pooled))

    def _size_changes(self) -> Array:
        """For each cell, its box's change of scale times its change of aspect ratio, from 1 up."""
        left, top, right, bottom = self.response.sides.T
        bin_size, window, around = self.grid.bin_size, self.window, self.around
        wider = np.log((left + right + 1e-3) * (bin_size * window.w / around.w))
        taller = np.log((top + bottom + 1e-3) * (bin_size * window.h / around.h))
        return np.asarray(np.exp(abs(wider + taller) / 2 + abs(wider - taller)))


@dataclass(eq=False)
class Candidate:
    """The box that one cell of a response map proposes. Sides go left, top, right, bottom."""

    map: ResponseMap
    cell: int

    @cached_property
    def score(self) -> float:
        return float(self.map.response.score[self.cell])

    @cached_property
    def box(self) -> Box:
        x, y, sx, sy = self._geometry
        left, top, right, bottom = self.map.response.sides[self.cell].tolist()
        return Box(x - left * sx, y - top * sy, (left + right) * sx, (top + bottom) * sy)

    @property
    def distributions(self) -> Array:
        return np.asarray(self.map.response.distributions[self.cell])

    @property
    def bin_positions(self) -> Array:
        """The image coordinate that each bin of `distributions` stands for."""
        x, y, sx, sy = self._geometry
        steps = np.array([[-sx], [-sy], [sx], [sy]])
        return np.asarray(steps * self.map.grid.bins + [[x], [y], [x], [y]])

    @cached_property
    def side_certainty(self) -> tuple[float, ...]:
        """For each side, the probability in the two bins either side of its expectation."""
        last = len(self.map.grid.bins) - 2
        lower = [min(int(side), last) for side in self.map.response.sides[self.cell].tolist()]
        rows = zip(self.distributions.tolist(), lower, strict=True)
        return tuple(min(row[i] + row[i + 1], 1.0) for row, i in rows)

    @property
    def box_certainty(self) -> float:
        """The paper's C."""
        return sum(self.side_certainty) / 4

    @cached_property
    def side_stddev(self) -> tuple[float, ...]:
        """In image pixels."""
        deviations = self.map.grid.bins - self.map.response.sides[self.cell][:, None]
        variances = (self.distributions * deviations**2).sum(1).tolist()
        return tuple(v**0.5 * s for v, s in zip(variances, self._geometry[2:] * 2, strict=True))

    @cached_property
    def description(self) -> Description:
        return self.map.describe(self.box)

    @property
    def central(self) -> bool:
        """Whether the window shows as much on each side of the box as a template needs."""
        window, offset = self.map.window, self.box.point - self.map.window.point
        furthest = max(abs(offset.real) / window.w, abs(offset.imag) / window.h)
        return furthest < self.map.grid.max_template_offset

    @cached_property
    def second_peak(self) -> Candidate:
        """The best cell outside this candidate's box."""
        window, rows = self.map.window, self.map.grid.rows
        row, column = divmod(self.cell, rows)
        across = int(rows * self.box.w / window.w / 2) + 1
        down = int(rows * self.box.h / window.h / 2) + 1
        score = self.map.response.score.reshape(rows, rows).copy()
        top, left = max(row - down, 0), max(column - across, 0)
        score[top : row + down + 1, left : column + across + 1] = 0
        return Candidate(self.map, int(score.argmax()))

    @cached_property
    def _geometry(self) -> tuple[float, float, float, float]:
        """The cell's centre in the image, then a bin's width and height in pixels."""
        grid, (x, y, w, h) = self.map.grid, self.map.window
        across, down = grid.cells[self.cell].tolist()
        return x + across * w, y + down * h, w * grid.bin_size, h * grid.bin_size
