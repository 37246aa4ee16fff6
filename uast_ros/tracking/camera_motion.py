"""How the picture as a whole moves from one frame to the next."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.frame import Frame

THUMBNAIL = 64  # Pixels across and down. The lengths below are in these pixels too.
TAPER = cv2.createHanningWindow((THUMBNAIL, THUMBNAIL), cv2.CV_32F)
FLOW_POINTS = np.array([[[x, y]] for y in (10, 32, 54) for x in (10, 25, 39, 54)], np.float32)
FLOW_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.05
MAX_FLOW = 2.5  # Optical flow is precise up to this shift. Phase correlation finds larger ones.
MAX_FLOW_RESIDUAL = 8.0  # In grey levels. Above it, the flow has not explained the change.
MAX_COLOUR_CHANGE = 10.0  # Of the mean. It shows a cut between two scenes without texture.
MIN_PHASE_PEAK = 0.1
# Between two aligned thumbnails of one scene. A change of the mean colour calls for more.
MIN_CORRELATION, MIN_RECOLOURED_CORRELATION = 0.4, 0.7
# How wrong a motion may be, as a share of how far it moves things.
ESTIMATED_ERROR, MEASURED_ERROR = 0.15, 0.03
MIN_DEPTH = 0.05


class CameraMotion(NamedTuple):
    homography: Array  # 3×3, from the last frame's pixels to this one's.
    error: float  # As a share of how far it moves a point.
    is_cut: bool = False  # This frame seems to show another scene than the last.

    def shift_at(self, point: complex) -> complex:
        """How far it moves a point of the scene."""
        return projected(self.homography @ (point.real, point.imag, 1.0)) - point


def projected(ray: Array) -> complex:
    """The pixel of homogeneous coordinates. One that is behind the camera is put far outside."""
    x, y, depth = ray.tolist()
    return complex(x, y) / max(depth, MIN_DEPTH)


class Thumbnail(NamedTuple):
    grey: Array
    mean_colour: Sequence[float]


def thumbnail(frame: Frame) -> Thumbnail:
    picture = frame.crop(Box(0, 0, frame.width, frame.height), THUMBNAIL)
    return Thumbnail(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.mean(picture)[:3])


def estimated_motion(before: Thumbnail, after: Thumbnail, frame: Frame) -> CameraMotion:
    """Only a shift is estimated."""
    flow, is_explained = _flow(before.grey, after.grey)
    recoloured = math.dist(before.mean_colour, after.mean_colour) > MAX_COLOUR_CHANGE
    shift, is_cut = flow, False
    if recoloured or not is_explained:
        # A thumbnail skips pixels, so its fine detail differs from frame to frame.
        blurred = [cv2.blur(each.grey, (5, 5)) for each in (before, after)]
        shifts = flow, _phase_shift(before.grey, after.grey)
        correlation, shift = max(((_correlation(blurred, s), s) for s in shifts), key=itemgetter(0))
        is_cut = correlation < (MIN_RECOLOURED_CORRELATION if recoloured else MIN_CORRELATION)
    homography = np.eye(3)
    if not is_cut:
        homography[0, 2] = shift.real * frame.width / THUMBNAIL
        homography[1, 2] = shift.imag * frame.height / THUMBNAIL
    return CameraMotion(homography, ESTIMATED_ERROR, is_cut)


def _flow(before: Array, after: Array) -> tuple[complex, bool]:
    """The median flow, which moving objects do not disturb, and whether it explains the change."""
    points, found, residuals = cv2.calcOpticalFlowPyrLK(
        before, after, FLOW_POINTS, FLOW_POINTS.copy(), None, None, (16, 16), 1, FLOW_STOP
    )
    kept = found[:, 0] > 0
    if not kept.any():  # A picture without texture shows no motion.
        return 0j, True
    shift = complex(*map(statistics.median, (points - FLOW_POINTS)[kept, 0].T.tolist()))
    explained = statistics.median(residuals[kept, 0].tolist()) < MAX_FLOW_RESIDUAL
    return shift if abs(shift) < THUMBNAIL / 2 else 0j, explained and abs(shift) < MAX_FLOW


def _phase_shift(before: Array, after: Array) -> complex:
    centred = (picture - np.float32(picture.mean()) for picture in (before, after))
    shift, peak = cv2.phaseCorrelate(next(centred), next(centred), TAPER)
    return complex(*shift) if peak > MIN_PHASE_PEAK else 0j


def _correlation(pictures: list[Array], shift: complex) -> float:
    """Of the part that both thumbnails show."""

    def part(picture: Array, x: int, y: int) -> Array:
        shared = picture[max(y, 0) : THUMBNAIL + min(y, 0), max(x, 0) : THUMBNAIL + min(x, 0)]
        return np.asarray(shared - shared.mean()).ravel()

    x, y = round(shift.real), round(shift.imag)
    a, b = part(pictures[0], -x, -y), part(pictures[1], x, y)
    return float(a @ b) / (math.sqrt(float(a @ a) * float(b @ b)) + 1e-6)
