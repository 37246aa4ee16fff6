"""A target's range along its bearing: from depth, from a known height, or from the ground.

Each function raises an InputError that says why, when its source gives no range.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError
from uast_ros.pipeline.camera_model import CameraModel, Size
from uast_ros.pipeline.outline import Outline, Upright
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.stature import Stature
from uast_ros.pipeline.view import View
from uast_ros.tracking.estimate import Estimate, RangeSource

DEPTH_SAMPLES = 24  # Each way.
DEPTH_NOISE = 0.01  # As a share of the depth; the least that is claimed.
SATURATED_MILLIMETRES = 65535  # Depth cameras write it for "too far".
MAX_DEPTH = 1000.0  # Metres. Simulators write the largest float for the sky.
HEIGHT_ERROR = 0.05  # Pose and build make a known height this uncertain.
SLIMMEST = 6.0  # Height over width. A stouter box may be such a body, seen from above.
MAX_ERROR = 0.25  # A range from geometry that is less sure than this share of itself is none.
CONTRADICTION = 3.5  # Standard deviations.
# A box that stays short for this long may be the target's new shape, as when someone sits down.
# The ground then gives a range again, with an error that covers a hidden foot too.
NEW_SHAPE_SECONDS = 5.0
SHORTENED = "the box has become too short for the target, as if its foot were hidden"


class Range(NamedTuple):
    """In metres. Averaging over frames shrinks the jitter, and leaves the bias."""

    source: RangeSource
    metres: float
    jitter: float
    bias: float
    per_radian: float = 0.0  # How much it grows if the bearing is really higher than it seems.
    tilt: float = 0.0  # The standard deviation of that, in radians.

    @property
    def stddev(self) -> float:
        return math.hypot(self.jitter, self.bias, self.per_radian * self.tilt)


def from_depth(box: Box, outline: Outline, depth: Array, size: Size) -> Range:
    """`depth` is aligned with the frame, at any resolution: uint16 millimetres or float metres.

    The range is that of the one surface which fills the middle of the box. If none does, or
    something stands clearly before it, which of them is the target is not known.
    """
    x, y, w, h = box.grown(0.5).scaled(depth.shape[1] / size[0], depth.shape[0] / size[1])
    steps = (np.arange(DEPTH_SAMPLES) + 0.5) / DEPTH_SAMPLES
    samples = depth[np.ix_((y + h * steps).astype(int), (x + w * steps).astype(int))].ravel()
    if depth.dtype.kind == "u":
        valid = samples[(samples > 0) & (samples < SATURATED_MILLIMETRES)] / 1000.0
    else:
        valid = samples[(samples > 0) & (samples < MAX_DEPTH)]
    middle = float(np.median(valid)) if len(valid) else math.nan
    thickness = max(0.15 * middle, 0.05)
    surface = valid[abs(valid - middle) <= thickness]
    nearer = (valid < middle - thickness).sum()
    if len(surface) < 0.5 * len(samples) or nearer > 0.1 * len(samples):
        raise InputError("no one surface fills the middle of the box in the depth image")
    metres = float(np.median(surface)) * outline.slant
    return Range(RangeSource.DEPTH, metres, DEPTH_NOISE * metres, surface.std() * outline.slant)


def from_height(
    outline: Outline, body: Upright, stature: Stature, height: float, attitude_known: bool
) -> Range:
    """For an upright target of known height."""
    if body.foot_cut or body.top_cut:
        raise InputError("the image's edge cuts the box: move back or tilt the camera")
    if stature.hidden:
        raise InputError(SHORTENED)
    metres = outline.slant * height / body.height
    jitter, bias = 2 * body.jitter / body.height, 2 * body.bias / body.height
    if not attitude_known:
        # The range is right if the camera is level. If it looks down, the target is nearer: at
        # the most, as near as its width allows. Two standard deviations reach that far.
        bias = max(1 - body.height / (SLIMMEST * body.width), 0) / 2
    elif body.overhead or bias > MAX_ERROR:
        raise InputError("from so steeply above, the box does not show the target's height")
    bias = math.hypot(bias, HEIGHT_ERROR, (1 - stature.shown) / 2)
    return Range(RangeSource.KNOWN_HEIGHT, metres, jitter * metres, bias * metres)


def from_ground(
    outline: Outline, body: Upright, stature: Stature, view: View, parameters: Parameters
) -> Range:
    """For a target that stands on flat ground at `ground_height`."""
    assert parameters.ground_height is not None
    altitude, height = view.pose.position[2] - parameters.ground_height, parameters.target_height
    if body.foot_cut:
        raise InputError("the image's edge cuts off the box's foot: move back or tilt the camera")
    if stature.hidden and stature.hidden_for < NEW_SHAPE_SECONDS:
        raise InputError(SHORTENED)
    if altitude <= 0:
        raise InputError(f"the camera is {-altitude:.2f} m below ground_height")

    # From steeply above, the box no longer shows how far the foot is below the centre. A guess
    # then takes over: from the known height, or else from the width.
    guess = 2 * min(outline.half_width, outline.half_height)
    guess_error = 1.5 * guess
    if body.rise < -0.7 * outline.slant and 0 < height < altitude:
        guess = -body.rise * height / (2 * altitude - height)
        guess_error = 0.2 * guess
    trust = guess_error**2 / (guess_error**2 + body.bias**2)
    below = guess + trust * (body.below - guess)

    drop = below - body.rise  # From the camera to the foot, at a depth of 1.
    metres = outline.slant * altitude / max(drop, 1e-9)
    gain = metres / max(drop, 1e-9)
    # If part of the target is hidden, its foot is lower than the box's, and so nearer.
    missing = body.height * (1 / stature.shown - 1)
    nearer = metres * missing / (max(drop, 1e-9) + missing)
    level = math.sqrt(max(outline.slant**2 - body.rise**2, 0))
    found = Range(
        RangeSource.GROUND,
        metres,
        jitter=gain * trust * body.jitter,
        bias=math.hypot(
            gain * math.sqrt(trust) * body.bias,
            metres * parameters.ground_stddev / altitude,
            nearer / 2,
        ),
        per_radian=gain * level,
        tilt=math.hypot(view.attitude_jitter, view.attitude_bias, outline.bearing_stddev),
    )
    if found.stddev > MAX_ERROR * metres:
        raise InputError("the box's foot is too near the horizon for the ground to give a range")
    return found


def fused(ranges: list[Range]) -> Range:
    """The surest range, averaged by uncertainty with the others that do not contradict it."""
    best = min(ranges, key=lambda found: found.stddev)
    agreeing = [found for found in ranges if agree(found, best.metres, best.stddev)]
    if len(agreeing) == 1:
        return best
    total = sum(found.stddev**-2 for found in agreeing)
    shares = [(found.stddev**-2 / total, found) for found in agreeing]
    return Range(
        best.source,
        sum(share * found.metres for share, found in shares),
        math.hypot(*(share * found.jitter for share, found in shares)),
        math.hypot(*(share * found.bias for share, found in shares)),
        sum(share * found.per_radian for share, found in shares),
        max(found.tilt for found in agreeing),
    )


def agree(found: Range, metres: float, stddev: float) -> bool:
    return abs(found.metres - metres) <= CONTRADICTION * math.hypot(found.stddev, stddev)


def size_in_metres(estimate: Estimate, camera: CameraModel, size: Size) -> tuple[float, float]:
    outline = Outline.of(estimate, camera, size)
    depth = estimate.range / outline.slant
    return 2 * depth * outline.half_width, 2 * depth * outline.half_height


def position_covariance(estimate: Estimate) -> Array:
    """3×3: the range's variance along the bearing, and the bearing's across it."""
    along = np.outer(estimate.bearing, estimate.bearing)
    across = (estimate.range * estimate.bearing_stddev) ** 2
    return np.asarray(estimate.range_stddev**2 * along + across * (np.eye(3) - along))
