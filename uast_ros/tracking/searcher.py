"""Running the network on windows of a frame, for all targets together."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from uast_ros.architecture import Architecture
from uast_ros.boxes import Array, Box, template_window
from uast_ros.engines.base import Description, Engine, Query, Response, blank_query
from uast_ros.engines.exposure import brightened, brightness
from uast_ros.frame import Frame
from uast_ros.tracking.response_map import Grid, ResponseMap

T = TypeVar("T")
# Code that needs the network is a generator. It yields each query and is sent the response, so
# that `Searcher.run` can put the queries of all targets into one batch.
Searching = Generator[Query, Response, T]

MAX_GAIN = 5.0  # By which a dark crop is brightened.


class Searcher:
    """Cuts the crops that the network needs, and passes them to the engine."""

    def __init__(self, engine: Engine, architecture: Architecture) -> None:
        self.engine, self.architecture = engine, architecture
        self._grid = Grid(architecture)
        blank = blank_query(engine, architecture)
        engine.search([blank])  # The first run is slow, and must not be a real frame's.
        self._blank_templates = blank.templates

    def window(self, box: Box) -> Box:
        """The region that a search around a box covers, on whole pixels: those crop faster."""
        return Box(*map(round, template_window(box).grown(self._grid.window_scale)))

    def search(
        self, frame: Frame, around: Box, templates: Array, hidden: Box | None = None
    ) -> Searching[ResponseMap]:
        """`hidden` is painted over first, since the network plays down all but the best match."""
        window, size = self.window(around), self.architecture.search_size
        crop = _brightened(frame.crop(window, size))
        if hidden:
            inner = hidden.moved(-complex(window.x, window.y)).scaled(
                size / window.w, size / window.h
            )
            x, y, w, h = map(round, inner.clipped(size, size))
            crop[y : y + h, x : x + w] = np.mean(crop[::16, ::16], (0, 1))
        response = yield Query(crop, templates)
        return ResponseMap(self.engine, self._grid, frame, around, window, response)

    def describe(self, frame: Frame, box: Box) -> Description:
        """The template and the embedding of a box, when there is no template to search with yet."""
        [response_map] = self.run([self.search(frame, box, self._blank_templates)])
        return response_map.describe(box)

    def repeated(self, template: Array) -> Array:
        """The templates for a search by this one alone."""
        return np.tile(template, (len(self._blank_templates), 1))

    def run(self, tasks: Sequence[Searching[T]]) -> list[T]:
        """Run the generators to their ends, and give their results.

        Each has asked before any is answered, so that the engine can run their queries together.
        """
        results: dict[int, T] = {}
        waiting: deque[tuple[int, Callable[[], Any]]]
        waiting = deque((index, lambda: None) for index in range(len(tasks)))
        while waiting:
            index, response = waiting.popleft()
            try:
                waiting.append((index, self.engine.start(tasks[index].send(response()))))
            except StopIteration as finished:
                results[index] = finished.value
        return [results[index] for index in range(len(tasks))]


def _brightened(crop: Array) -> Array:
    quarter = len(crop) // 4
    level = brightness(crop[quarter:-quarter:8, quarter:-quarter])
    return brightened(crop, level, MAX_GAIN)
