"""Where a target is likely to be when it is not seen, and so where to search for it."""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.tracking.camera_motion import CameraMotion
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.searcher import Searcher
from uast_ros.tracking.tile_search import SCALES, TileSearch
from uast_ros.tracking.trajectory import Trajectory, log_density


class MotionPrior:
    def __init__(
        self, searcher: Searcher, config: TrackerConfig, box: Box, image_size: tuple[int, int]
    ) -> None:
        self._searcher, self._config, self._image_size = searcher, config, image_size
        self.trajectory = Trajectory(config, box)  # Up to where the target was last surely seen.
        self.is_known = True  # It is not, for a target from a reference picture.
        self.expected: Box | None = None  # On this frame, by what the robot knows of the world.
        # Its average box. A camera that follows the target brings it back to this place, and this
        # size is not spoilt by its last moments, when it may have been half hidden.
        self.usual_box = box
        self._target_search: TileSearch | None = None
        self._search_origin, self._likely_turn = 0j, -1
        self._distractor_search: TileSearch | None = None

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        self.trajectory.advance(motion, seconds)

    def update(self, box: Box) -> None:
        """The target is surely here."""
        usual, config, age = self.usual_box, self._config, self.trajectory.age
        moved = (box.point - usual.point) * min(age / config.usual_place_seconds, 1.0)
        share = min(age / config.usual_size_seconds, 1.0) if self.is_known else 1.0
        if (
            self.is_known
            and box.grown(config.edge_margin).shared(Box(0, 0, *self._image_size)) < 0.999
        ):
            share = 0.0  # The image's edge may be cutting it.
        w, h = usual.w + share * (box.w - usual.w), usual.h + share * (box.h - usual.h)
        self.usual_box = Box.around(*usual.moved(moved).centre, w, h)
        self.trajectory.observe(box)
        self.is_known, self._target_search, self._likely_turn = True, None, -1

    def likely_boxes(self) -> list[Box]:
        """Where it is if it went on, if it stood still, and if the camera followed it."""
        trajectory = self.trajectory
        boxes = [trajectory.predicted, trajectory.if_stationary]
        # A camera that has turned right away from the place has not followed the target.
        if trajectory.if_stationary.clipped(*self._image_size).area or trajectory.age < 0.5:
            boxes.append(trajectory.last_seen)
        return [self.expected, *boxes] if self.expected else boxes

    def next_likely_box(self) -> Box:
        """The likely places in turn. One outside the image is watched for at the nearest edge."""
        self._likely_turn += 1
        if self.expected and self._likely_turn % 2:
            return self.expected.pushed_into(Box(0, 0, *self._image_size))
        boxes = [*self.likely_boxes(), self.usual_box]
        lap, index = divmod(self._likely_turn // (2 if self.expected else 1), len(boxes))
        box = Box.around(*boxes[index].centre, *self.usual_box[2:]).grown(SCALES[lap % len(SCALES)])
        return box.pushed_into(Box(0, 0, *self._image_size))

    def distance(self, box: Box) -> float:
        """In pixels, from the nearest likely place."""
        return min(abs(box.point - likely.point) for likely in self.likely_boxes())

    def log_likelihood(self, box: Box) -> float:
        config, trajectory = self._config, self.trajectory
        if not self.is_known:
            return config.unknown_place
        stddev = trajectory.stddev(config.drift) + trajectory.camera_error
        return log_density(self.distance(box), stddev, box)

    def is_far(self, box: Box) -> bool:
        """Whether the target would have had to hurry to be at this box."""
        config, trajectory = self._config, self.trajectory
        size = self.usual_box.size
        speed = config.reach_per_second * size + abs(trajectory.velocity) / 2
        reach = config.reach * size + speed * trajectory.age
        return self.is_known and self.distance(box) > reach + 2 * trajectory.camera_error

    def next_target_tile(self) -> Box:
        # Once the picture has moved on, the tiles already searched show something else.
        origin, search = self.trajectory.if_stationary.point, self._target_search
        if not search or abs(origin - self._search_origin) > search.tile_size / 2:
            search, self._search_origin = self._tiles(), origin
        self._target_search = search
        likely = [origin, self.trajectory.last_seen.point, self.usual_box.point]
        return search.next_tile(likely, self.trajectory.stddev(self._config.drift))

    def next_distractor_tile(self) -> Box:
        """This search goes on while the target is tracked."""
        self._distractor_search = self._distractor_search or self._tiles()
        return self._distractor_search.next_tile([self.trajectory.last_seen.point])

    def _tiles(self) -> TileSearch:
        """A small target is searched for in wider windows, or there would be too many."""
        windows = math.prod(self._image_size) / self._searcher.window(self.usual_box).area
        zoom = min(
            max(math.sqrt(windows / self._config.windows_per_frame), 1.0),
            self._config.max_tile_zoom,
        )
        box = self.usual_box.grown(zoom)
        return TileSearch(self._image_size, box, self._searcher.window(box))
