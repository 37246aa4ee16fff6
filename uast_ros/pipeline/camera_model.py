"""From pixels to rays in the camera's optical frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError

# The names with spaces are the RealSense SDK's.
BROWN_CONRADY = {"brown conrady", "inverse brown conrady", "modified brown conrady"}
PINHOLE_MODELS = {"", "plumb_bob", "rational_polynomial", *BROWN_CONRADY}
FISHEYE_MODELS = {"equidistant", "fisheye", "kannala brandt4"}
Size = tuple[int, int]  # Width and height, in pixels.

UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


def same_shape(a: tuple[float, ...], b: Size) -> bool:
    """Whether two pictures have the same aspect ratio."""
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.02


def calibration_of(info: Any) -> tuple[object, ...]:
    """Equal for two CameraInfo messages that describe the same camera."""
    roi, numbers = info.roi, (np.asarray(part).tobytes() for part in (info.k, info.d, info.p))
    sizes = info.width, info.height, info.binning_x, info.binning_y
    return (
        *numbers,
        *sizes,
        info.distortion_model,
        roi.x_offset,
        roi.y_offset,
        roi.width,
        roi.height,
    )


@dataclass(frozen=True)
class CameraModel:
    matrix: Array
    distortion: Array
    fisheye: bool
    region: Box  # The part of the calibrated picture that frames show, at whatever resolution.
    binning: tuple[int, int]
    _pinholes: dict[Size, tuple[Array, Array]] = field(default_factory=dict, init=False)

    @cached_property
    def _undistorted(self) -> bool:
        return not self.distortion.any()

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool) -> CameraModel:
        """From anything with the fields of sensor_msgs/CameraInfo."""
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        given = np.array([] if rectified else info.d, float)
        usable = np.isfinite(matrix).all() and np.isfinite(given).all()
        if not usable or min(matrix[0, 0], matrix[1, 1], info.width, info.height) <= 0:
            raise InputError("camera_info is not calibrated: calibrate the camera")
        model = "" if rectified else info.distortion_model.lower()
        fisheye = model in FISHEYE_MODELS
        distortion = np.zeros(4 if fisheye else 14)
        if given.any() and not (fisheye or model in PINHOLE_MODELS):
            raise InputError(
                f"distortion model {model!r} is not supported: track the rectified image, "
                "with rectified:=true"
            )
        distortion[: len(given)] = given[: len(distortion)]
        roi = info.roi
        region = Box(roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
        binning = info.binning_x or 1, info.binning_y or 1
        return cls(np.array(matrix, float), distortion, fisheye, region, binning)

    def check_size(self, size: Size) -> None:
        """Raises an InputError unless frames of this size can be a scaled copy of the region."""
        width, height = self.region[2:]
        binned = width / self.binning[0], height / self.binning[1]
        if not (same_shape(binned, size) or same_shape((width, height), size)):
            raise InputError(
                f"camera_info is for {binned[0]:g}x{binned[1]:g} pixels, and the image has "
                f"{size[0]}x{size[1]}; calibrate the camera in this mode"
            )

    def pinhole(self, size: Size) -> tuple[Array, Array]:
        """The matrix from rays to a box's coordinates, without distortion; and its inverse."""
        if size in self._pinholes:
            return self._pinholes[size]
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        sx, sy = size[0] / self.region.w, size[1] / self.region.h
        fx, fy = fx * sx, fy * sy
        cx, cy = (cx + 0.5 - self.region.x) * sx, (cy + 0.5 - self.region.y) * sy
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        return self._pinholes.setdefault(size, (matrix, np.linalg.inv(matrix)))

    def box_around(self, x: float, y: float, w: float, h: float, size: Size) -> Box | None:
        """In pixels, from a centre and a size at a depth of 1. None if it is far out of view."""
        sides = [(x - w / 2, y, 1), (x, y - h / 2, 1), (x + w / 2, y, 1), (x, y + h / 2, 1)]
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        still = np.zeros(3)
        pixels = project(np.array([sides]), still, still, self.matrix, self.distortion)[0]
        scale = np.divide(size, self.region[2:])
        left, top, right, bottom = ((pixels.reshape(4, 2) + 0.5 - self.region[:2]) * scale).tolist()
        box = Box(left[0], top[1], right[0] - left[0], bottom[1] - top[1])
        if not Box(0, 0, *size).grown(2).overlap(box):
            return None
        # Far from the axis, a distortion polynomial folds back into the picture.
        back = self.rays([box.centre], *size)[0]
        return box if math.hypot(back[0] - x, back[1] - y) < max(w, h) else None

    def rays(self, points: ArrayLike, width: int, height: int) -> Array:
        """x/z, y/z, 1 for each point of a frame of this size."""
        if not self.fisheye and self._undistorted:
            back = self.pinhole((width, height))[1]
            return np.asarray(np.dot(points, back[:, :2].T) + back[:, 2])
        scale = np.array([self.region.w / width, self.region.h / height])
        # A calibration has whole coordinates at pixels' centres; boxes have them at the corners.
        pixels = (np.asarray(points, float) * scale + self.region[:2] - 0.5)[:, None]
        if self.fisheye:
            flat = cv2.fisheye.undistortPoints(pixels, self.matrix, self.distortion)
        elif hasattr(cv2, "undistortPointsIter"):  # OpenCV 5 folds this into undistortPoints.
            same = np.eye(3)
            flat = cv2.undistortPointsIter(
                pixels, self.matrix, self.distortion, same, same, UNTIL_EXACT
            )
        else:
            flat = cv2.undistortPoints(pixels, self.matrix, self.distortion, criteria=UNTIL_EXACT)  # type: ignore[call-overload]
        return np.column_stack([flat[:, 0], np.ones(len(flat))])
