"""Where a target is in space: its bearing, and its range from depth or a known height."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError
from uast_ros.pipeline.camera_model import CameraModel
from uast_ros.tracking.estimate import Estimate, RangeSource

DEPTH_SAMPLES = 24  # Each way.
DEPTH_NOISE = 0.01  # As a share of the depth; the least that is claimed.
HEIGHT_ERROR = 0.05  # Pose and build make a known height this uncertain.
EDGE = 2.0  # A box this near the image's edge, in pixels, is taken as cut by it.


def with_bearing(estimate: Estimate, camera: CameraModel, size: tuple[int, int]) -> Estimate:
    x, y = estimate.box.centre
    left, top, right, bottom = estimate.side_stddev
    points = [(x, y), (x + math.hypot(left, right) / 2, y), (x, y + math.hypot(top, bottom) / 2)]
    rays = camera.rays(points, *size)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    spread = float(np.linalg.norm(rays[1:] - rays[0], axis=1).max())
    return replace(estimate, bearing=tuple(rays[0].tolist()), bearing_stddev=spread)


def with_depth(estimate: Estimate, depth: Array, size: tuple[int, int]) -> Estimate:
    """`depth` is aligned with the frame, at any resolution: uint16 millimetres or float metres.

    The range is that of the one surface which fills the middle of the box. If none does, or
    something stands clearly before it, which of them is the target is not known.
    """
    x, y, w, h = estimate.box.grown(0.5).scaled(depth.shape[1] / size[0], depth.shape[0] / size[1])
    steps = (np.arange(DEPTH_SAMPLES) + 0.5) / DEPTH_SAMPLES
    samples = depth[np.ix_((y + h * steps).astype(int), (x + w * steps).astype(int))].ravel()
    metres = samples / (1000.0 if depth.dtype.kind == "u" else 1.0)
    valid = metres[np.isfinite(metres) & (metres > 0)]
    middle = float(np.median(valid)) if len(valid) else math.nan
    thickness = max(0.15 * middle, 0.05)
    surface = valid[abs(valid - middle) <= thickness]
    nearer = (valid < middle - thickness).sum()
    if len(surface) < 0.5 * len(samples) or nearer > 0.1 * len(samples):
        raise InputError("no one surface fills the middle of the box in the depth image")
    z = float(np.median(surface))
    return _ranged(estimate, z, math.hypot(surface.std(), DEPTH_NOISE * z), RangeSource.DEPTH)


def with_height(
    estimate: Estimate, metres: float, camera: CameraModel, size: tuple[int, int]
) -> Estimate:
    """For an upright target of known height, seen by a level camera."""
    box = estimate.box
    if box.y < EDGE or box.y + box.h > size[1] - EDGE:
        raise InputError("the image's edge cuts the box: move back or tilt the camera")
    _, tall = _extent(box, camera, size)
    error = math.hypot(HEIGHT_ERROR, *(side / box.h for side in estimate.side_stddev[1::2]))
    return _ranged(estimate, metres / tall, error * metres / tall, RangeSource.KNOWN_HEIGHT)


def size_in_metres(
    estimate: Estimate, camera: CameraModel, size: tuple[int, int]
) -> tuple[float, float]:
    wide, tall = _extent(estimate.box, camera, size)
    z = estimate.range * estimate.bearing[2]
    return wide * z, tall * z


def position_covariance(estimate: Estimate) -> Array:
    """3×3: the range's variance along the bearing, and the bearing's across it."""
    along = np.outer(estimate.bearing, estimate.bearing)
    across = (estimate.range * estimate.bearing_stddev) ** 2
    return np.asarray(estimate.range_stddev**2 * along + across * (np.eye(3) - along))


def _extent(box: Box, camera: CameraModel, size: tuple[int, int]) -> tuple[float, float]:
    """Width and height at a depth of 1."""
    x, y = box.centre
    points = [(box.x, y), (x, box.y), (box.x + box.w, y), (x, box.y + box.h)]
    left, top, right, bottom = camera.rays(points, *size)
    return float(right[0] - left[0]), float(bottom[1] - top[1])


def _ranged(estimate: Estimate, z: float, stddev: float, source: RangeSource) -> Estimate:
    slant = 1 / estimate.bearing[2]
    return replace(estimate, range=z * slant, range_stddev=stddev * slant, range_source=source)
