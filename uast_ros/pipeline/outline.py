"""A box as the camera sees it, and the upright body that would look like it.

Lengths here are at a depth of 1: multiply them by a target's depth to get metres.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from uast_ros.pipeline.camera_model import CameraModel, Size
from uast_ros.pipeline.transforms import Vector
from uast_ros.tracking.estimate import Estimate

EDGE = 2.0  # A box this near the image's edge, in pixels, is taken as cut by it.
# From above, a body's thickness from front to back adds to its length in the picture. It is taken
# as this share of the width that shows, give or take the second: between a flat sign and a person.
THICKNESS, THICKNESS_ERROR = 0.15, 0.35
OVERHEAD = math.sin(math.radians(65))
SLIMNESS = 0.8  # (length² − width²) / (length² + width²) of a person, for when a box cannot tell.

Pair = tuple[float, float]


class Outline(NamedTuple):
    x: float  # The centre's ray is (x, y, 1).
    y: float
    half_width: float
    half_height: float
    stddev: Pair  # Of x and y, and so of the half sizes too. NaN if the box was not measured.
    cut: tuple[bool, bool, bool, bool]  # By the image's left, top, right and bottom edge.

    @classmethod
    def of(cls, estimate: Estimate, camera: CameraModel, size: Size) -> Outline:
        box, (cx, cy) = estimate.box, estimate.box.centre
        right, bottom = box.x + box.w, box.y + box.h
        points = [(cx, cy), (box.x, cy), (cx, box.y), (right, cy), (cx, bottom)]
        (x, y, _), *sides = camera.rays(points, *size).tolist()
        half_width, half_height = (sides[2][0] - sides[0][0]) / 2, (sides[3][1] - sides[1][1]) / 2
        spread = estimate.side_stddev
        stddev = (
            math.hypot(spread[0], spread[2]) * half_width / max(box.w, 1e-9),
            math.hypot(spread[1], spread[3]) * half_height / max(box.h, 1e-9),
        )
        cut = box.x < EDGE, box.y < EDGE, right > size[0] - EDGE, bottom > size[1] - EDGE
        return cls(x, y, max(half_width, 1e-9), max(half_height, 1e-9), stddev, cut)

    @property
    def slant(self) -> float:
        """The range along the bearing, for a depth of 1."""
        return math.hypot(self.x, self.y, 1)

    @property
    def bearing(self) -> Vector:
        slant = self.slant
        return self.x / slant, self.y / slant, 1 / slant

    @property
    def bearing_stddev(self) -> float:
        x, y = self.x, self.y
        across, down = self.stddev[0] * math.hypot(y, 1), self.stddev[1] * math.hypot(x, 1)
        return max(across, down) / self.slant**2


class Upright(NamedTuple):
    """An outline, taken as that of a rounded body that stands along the world's z axis."""

    below: float  # From the point behind the box's centre, down to the foot,
    above: float  # and up to the top.
    width: float
    jitter: float  # The error of `below` or `above` that comes from the box's sides,
    bias: float  # and the one that comes from not knowing the body's shape.
    rise: float  # How far the centre's ray climbs in the world.
    overhead: bool  # Seen so steeply that the box does not show the height.
    foot_cut: bool
    top_cut: bool

    @classmethod
    def of(cls, outline: Outline, up: Vector | None) -> Upright:
        """`up` is the world's z axis in the optical frame. With None, the camera is level."""
        x, y, half_width, half_height = outline[:4]
        up_x, up_y, up_z = up or (0.0, -1.0, 0.0)
        rise = up_x * x + up_y * y + up_z
        steepness = abs(rise) / outline.slant if up else 0.0

        # In the picture, one unit up the body's axis goes this way. Seen from above, it is short.
        axis_x, axis_y = up_x - x * up_z, up_y - y * up_z
        foreshortening = max(math.hypot(axis_x, axis_y), 1e-6)
        sin, cos = axis_x / foreshortening, axis_y / foreshortening

        # Find the ellipse along that axis which fills the box. At a slant near 45°, slim and round
        # ones fill the same box.
        squares, alignment = half_width**2 + half_height**2, cos**2 - sin**2
        slimness, doubt = SLIMNESS, 0.1
        if abs(alignment) > 0.35:
            slimness, doubt = (half_height**2 - half_width**2) / (squares * alignment), 0.0
            slimness = min(max(slimness, -0.9999), 0.9999)
        length, girth = (math.sqrt(squares * (1 + sign * slimness) / 2) for sign in (1, -1))

        thickness = THICKNESS * girth * steepness
        half = max(length - thickness, 0.1 * length) / foreshortening
        jitter = math.hypot(outline.stddev[0] * sin, outline.stddev[1] * cos) / foreshortening
        bias = math.hypot(THICKNESS_ERROR * girth * steepness, doubt * length) / foreshortening
        # Perspective makes the nearer half look longer, so the box's centre is not the body's.
        lean = min(max(half * up_z, -0.5), 0.5)
        foot, top = (0, 2) if abs(sin) > abs(cos) else (1, 3)
        if (axis_x if foot == 0 else axis_y) < 0:
            foot, top = top, foot
        cut = outline.cut[foot], outline.cut[top]
        below, above = half / (1 + lean), half / (1 - lean)
        return cls(below, above, 2 * girth, jitter, bias, rise, steepness > OVERHEAD, *cut)

    @property
    def height(self) -> float:
        return self.below + self.above
