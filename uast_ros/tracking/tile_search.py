"""Searching the whole frame, one tile at a time."""

from __future__ import annotations

import math

import numpy as np

from uast_ros.boxes import Box

MAX_TILES = 48  # Across, and down.
TILE_STEP = 0.65  # Of a search window, so that neighbouring tiles overlap.
SCALES = (1.0, 1.4, 0.65, 1.0, 2.0, 0.65)  # Each visit to a tile tries the next of these sizes.


class TileSearch:
    """Visits tiles near the likely places most often. Every tile has its turn in the end."""

    def __init__(self, image_size: tuple[int, int], target: Box, window: Box) -> None:
        def centres(length: int, window_length: float) -> list[float]:
            count = min(math.ceil(length / (TILE_STEP * window_length)), MAX_TILES)
            return [(i + 0.5) * length / count for i in range(count)]

        across, down = centres(image_size[0], window.w), centres(image_size[1], window.h)
        self.tile_size = math.sqrt(window.area)
        self._target = target
        self._tiles = np.array([complex(x, y) for y in down for x in across])
        self._priority = np.zeros(len(self._tiles))
        self._visits = np.zeros(len(self._tiles), int)

    def next_tile(self, likely: list[complex], stddev: float = 0.0) -> Box:
        """The box to search around next. `stddev` is how far off the likely places may be."""
        spread = max(self.tile_size, stddev)
        for place in likely:
            self._priority += 1 / (1 + (abs(self._tiles - place) / spread) ** 2)
        index = int((self._priority / (1 + self._visits)).argmax())
        tile, scale = self._tiles[index], SCALES[self._visits[index] % len(SCALES)]
        self._priority[index] = 0
        self._visits[index] += 1
        return Box.around(tile.real, tile.imag, self._target.w, self._target.h).grown(scale)
