"""A recent frame on which the target was surely seen. Anything else in it is not the target."""

from __future__ import annotations

import numpy as np

from uast_ros.boxes import Box
from uast_ros.frame import Frame
from uast_ros.tracking.camera_motion import MEASURED_ERROR, CameraMotion, projected
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher, Searching
from uast_ros.tracking.trajectory import Trajectory

NEIGHBOURHOOD = [(-0.7, 0.0), (0.7, 0.0), (0.0, -0.7), (0.0, 0.7)]  # In search windows.


class Keyframe:
    def __init__(
        self, config: TrackerConfig, snapshot: Frame, image_size: tuple[int, int], known: list[Box]
    ) -> None:
        """`known` has the boxes of the target, and of the look-alikes that are being followed."""
        self._config, self._snapshot, self._known = config, snapshot, known
        self._image_size = image_size
        self._scale = snapshot.width / image_size[0], snapshot.height / image_size[1]
        self._motion = CameraMotion(np.eye(3), 0.0)  # Of the camera, since this frame.
        self.age = 0.0  # Seconds.

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        self._motion = CameraMotion(motion.homography @ self._motion.homography, motion.error)
        self.age += seconds

    def places_of(self, box: Box) -> list[Box]:
        """Where an object may have been in this frame: if it stood still, and if it kept up with
        the camera. The second is left out where one search covers both."""
        still = self._place_of(box)
        has_moved = not still or abs(still.point - box.point) > box.size
        is_measured = self._motion.error == MEASURED_ERROR
        return [place for place in (box if has_moved and not is_measured else None, still) if place]

    def _place_of(self, box: Box) -> Box | None:
        """Where a box of the newest frame was in this one. None if that was out of view."""
        point = projected(np.linalg.solve(self._motion.homography, [*box.centre, 1.0]))
        then = box.moved(point - box.point)
        return then if then.clipped(*self._image_size).area else None

    def places_around(self, box: Box, window: Box) -> list[Box]:
        """Where else to search this frame, for an object that may have walked to a box since."""
        steps = (complex(x * window.w, y * window.h) for x, y in NEIGHBOURHOOD)
        places = (self._place_of(box.moved(step)) for step in steps)
        return [place for place in places if place]

    def search(
        self, searcher: Searcher, candidate: Candidate, around: Box
    ) -> Searching[tuple[Candidate, Trajectory] | None]:
        """Search this frame, with a candidate as the template, for an object not yet known.

        Gives that object, and its trajectory up to the newest frame.
        """
        config, (sx, sy) = self._config, self._scale
        templates = searcher.repeated(candidate.description.template)
        response_map = yield from searcher.search(self._snapshot, around.scaled(sx, sy), templates)
        best = response_map.pick(config.confirm_window_influence, config.scale_penalty)
        for peak in best, best.second_peak:
            box = peak.box.scaled(1 / sx, 1 / sy)
            is_new = all(box.shared(known) < config.distractor_shared for known in self._known)
            if is_new and peak.score >= config.keyframe_threshold:
                self._known.append(box)
                trajectory = Trajectory(config, box)
                trajectory.advance(self._motion, self.age)
                return peak, trajectory
        return None
