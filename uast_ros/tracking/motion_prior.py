"""Where a target is likely to be when it is not seen, and so where to search for it."""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.searcher import Searcher
from uast_ros.tracking.tile_search import TileSearch


class MotionPrior:
    def __init__(
        self, searcher: Searcher, config: TrackerConfig, box: Box, image_size: tuple[int, int]
    ) -> None:
        self._searcher, self._config, self._image_size = searcher, config, image_size
        self.last_stable = box
        self.camera_shift = 0j  # How far the picture has moved since the track was last stable.
        self._usual_place = box.point  # A camera that follows the target brings it back here.
        self._target_search: TileSearch | None = None
        self._shift_at_search_start = 0j
        self._distractor_search: TileSearch | None = None

    @property
    def if_stationary(self) -> Box:
        """Where the target is if only the camera has moved."""
        return self.last_stable.moved(self.camera_shift)

    def update(self, stable: Box) -> None:
        self.last_stable, self.camera_shift, self._target_search = stable, 0j, None
        self._usual_place += self._config.usual_place_rate * (stable.point - self._usual_place)

    def distance(self, box: Box) -> float:
        """How far the target would have moved to be at this box, in its own sizes."""
        pixels = abs(box.point - self.if_stationary.point)
        # The camera may have followed the target, unless it has turned right away.
        if self.if_stationary.clipped(*self._image_size).area:
            pixels = min(pixels, abs(box.point - self.last_stable.point))
        return pixels / math.sqrt(self.last_stable.area)

    def next_target_tile(self) -> Box:
        # Once the picture has moved on, the tiles already searched show something else.
        moved = abs(self.camera_shift - self._shift_at_search_start)
        if not self._target_search or moved > self._target_search.tile_size / 2:
            self._target_search, self._shift_at_search_start = self._tiles(), self.camera_shift
        likely = [self.last_stable.point, self.if_stationary.point, self._usual_place]
        return self._target_search.next_tile(likely)

    def next_distractor_tile(self) -> Box:
        """This search goes on while the target is tracked."""
        self._distractor_search = self._distractor_search or self._tiles()
        return self._distractor_search.next_tile([self.last_stable.point])

    def _tiles(self) -> TileSearch:
        box = self.last_stable
        return TileSearch(self._image_size, box, self._searcher.window(box))
