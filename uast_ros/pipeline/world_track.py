"""One target in the world: its boxes and ranges go into a filter, and predictions come out."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.pipeline.motion_filter import MotionFilter
from uast_ros.pipeline.outline import Outline
from uast_ros.pipeline.ranging import Range, agree
from uast_ros.pipeline.transforms import Vector
from uast_ros.pipeline.view import View
from uast_ros.tracking.estimate import Estimate, RangeSource

# The errors of the camera's position, in metres: what is new on each frame, and what lasts.
POSITION_JITTER, POSITION_BIAS = 0.02, 0.03
NEW_ERROR = 0.7  # The share of a side's standard deviation that is new on each frame.
CENTRE_BIAS = 0.05  # How far a box's centre may lie from the body's, as a share of its width.
LEAP = 30.0  # A measurement's squared Mahalanobis distance, beyond which it is refused.
REACH = 14.0  # The same for the bearing of a find: the 99.9% point for two degrees of freedom.
# Each source of range has its own bias. For this long after a change of source the bias counts as
# noise, lest the step be taken for speed.
SETTLE_SECONDS = 1.0
# As a target goes behind something, its box lags and shrinks. So once it is lost, the prediction
# starts again from this long before its last measurement.
VANISHING_SECONDS = 0.4
TRAIL_POINTS, TRAIL_SPACING = 50, 0.3  # Metres.


@dataclass(frozen=True)
class WorldEstimate:
    """The fields of msg/WorldTarget.msg, which explains them."""

    target: Estimate
    predicted: bool
    time_since_seen: float
    position: Vector
    velocity: Vector
    covariance: Array
    trail: tuple[Vector, ...]  # Where it was measured of late, oldest first.


class Measurement:
    """A target's centre in the world, from one frame."""

    def __init__(self, view: View, outline: Outline, found: Range) -> None:
        (x, y, z), (i, j, k), metres = outline.bearing, view.up, found.metres
        depth = metres * z
        self.size = 2 * depth * outline.half_width, 2 * depth * outline.half_height
        self.source, self.on_ground = found.source, found.source is RangeSource.GROUND

        # Four independent errors move it: of the bearing along the three optical axes, and of the
        # range. With a range from the ground, a bearing that is too high also makes it too far.
        climb = x * i + y * j + z * k
        slide = found.per_radian / (metres * math.sqrt(max(1 - climb**2, 1e-9)))
        a, b, c = (slide * (up - climb * part) - part for up, part in ((i, x), (j, y), (k, z)))
        effects = view.rotation.dot(
            [
                [1 + x * a, x * b, x * c, x],
                [y * a, 1 + y * b, y * c, y],
                [z * a, z * b, 1 + z * c, z],
            ]
        )
        self.position = view.position + metres * effects[:, 3]
        right, down = (depth * NEW_ERROR * stddev for stddev in outline.stddev)
        # Of a box that the image's edge cuts, the hidden part may be as large as what shows.
        left_cut, top_cut, right_cut, bottom_cut = outline.cut
        off_right = self.size[0] * (0.3 if left_cut or right_cut else CENTRE_BIAS)
        off_down = self.size[1] * 0.3 if top_cut or bottom_cut else min(self.size) * CENTRE_BIAS
        jitter = (metres * view.attitude_jitter) ** 2 + POSITION_JITTER**2
        bias = (metres * view.attitude_bias) ** 2 + POSITION_BIAS**2
        # Depth reaches the near surface, and not the centre.
        inside = 0.3 * self.size[0] if found.source is RangeSource.DEPTH else 0.0
        variances = np.array(
            [
                [[right**2 + jitter, down**2 + jitter, jitter, found.jitter**2]],
                [[off_right**2 + bias, off_down**2 + bias, bias, found.bias**2 + inside**2]],
            ]
        )
        self.jitter, self.bias = (effects * variances) @ effects.T


class WorldTrack:
    """The filter sees only the jitter. The bias, which it cannot average away, is added after."""

    def __init__(self, first: Measurement) -> None:
        self.unseen = 0.0  # Seconds since the last measurement.
        # The part of that time for which the target was TRACKING, and yet gave no usable position.
        self.unmeasured = 0.0
        self._filter = MotionFilter(first.position, first.jitter, first.on_ground)
        self._last = first
        self._age = 0.0
        self._earlier: deque[tuple[float, MotionFilter]] = deque(maxlen=256)  # By age.
        self._same_source = math.inf  # Seconds since the range last came from another source.
        self._trail: deque[Vector] = deque(maxlen=TRAIL_POINTS)

    def predict(self, seconds: float) -> None:
        self._age += seconds
        self.unseen += seconds
        self._same_source += seconds
        self._filter.predict(seconds)

    def update(self, measurement: Measurement) -> bool:
        """Says whether it took the measurement, which it does unless that is a leap."""
        if measurement.source is not self._last.source:
            self._same_source = 0.0
        noise = measurement.jitter
        if self._same_source < SETTLE_SECONDS:
            noise = noise + measurement.bias
        if not self._filter.update(measurement.position, noise, LEAP):
            return False
        self._filter.on_ground = measurement.on_ground
        self._last, self.unseen, self.unmeasured = measurement, 0.0, 0.0
        if self._age > VANISHING_SECONDS:  # Before that, the filter barely knows the velocity.
            self._earlier.append((self._age, self._filter.copy()))
            while self._earlier[0][0] < self._age - VANISHING_SECONDS:
                self._earlier.popleft()
        return True

    def lose(self) -> None:
        """Forgets the last few measurements, which were of a target that was vanishing."""
        if self._earlier:
            age, self._filter = self._earlier[0]
            self._filter.predict(self._age - age)
            self._earlier.clear()

    def estimate(self, target: Estimate) -> WorldEstimate:
        """Also lays the trail."""
        mean, covariance = self._filter.estimate()
        covariance[:3, :3] += self._last.bias
        x, y, z, vx, vy, vz = mean.tolist()
        far = not self._trail or math.dist((x, y, z), self._trail[-1]) > TRAIL_SPACING
        if far and not self.unseen:
            self._trail.append((x, y, z))
        state = (x, y, z), (vx, vy, vz), covariance, tuple(self._trail)
        return WorldEstimate(target, self.unseen > 0, self.unseen, *state)

    def agrees(self, view: View, found: Range) -> bool:
        """Whether this range fits the prediction."""
        # Most ranges are as good as unchanged, which is quicker to see.
        last = math.dist(self._last.position.tolist(), view.pose.position)
        if abs(found.metres - last) < 2 * found.stddev:
            return True
        offset, spread = self._seen_from(view)
        squared = max(float(offset.dot(offset)), 1e-12)
        return agree(found, math.sqrt(squared), math.sqrt(offset.dot(spread).dot(offset) / squared))

    def expected_box(self, view: View) -> Box | None:
        """Where the prediction lies in the picture. None if that is far outside it."""
        x, y, depth = (self._seen_from(view)[0] @ view.rotation).tolist()
        if depth <= 0:
            return None
        width, height = self._last.size
        return view.model.box_around(x / depth, y / depth, width / depth, height / depth, view.size)

    def allows(self, view: View, box: Box) -> bool:
        """Whether the target can have got to some point on the ray through this box."""
        ray = view.rotation @ view.model.rays([box.centre], *view.size)[0]
        offset, spread = self._seen_from(view)
        # What first shows of a target that comes out from behind something is off its centre.
        spread += np.eye(3) * (max(self._last.size) / 5) ** 2
        weighted = np.linalg.solve(spread, ray)
        miss = ray * max(offset @ weighted / (ray @ weighted), 0.0) - offset
        return bool(miss @ np.linalg.solve(spread, miss) <= REACH)

    def _seen_from(self, view: View) -> tuple[Array, Array]:
        """The position less the camera's, and its covariance."""
        mean, covariance = self._filter.estimate()
        return mean[:3] - view.position, covariance[:3, :3] + self._last.bias
