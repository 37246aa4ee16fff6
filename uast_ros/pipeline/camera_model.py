"""From pixels to rays in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError

PINHOLE_MODELS = {"", "plumb_bob", "rational_polynomial"}
FISHEYE_MODELS = {"equidistant", "fisheye"}
UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


@dataclass(frozen=True)
class CameraModel:
    matrix: Array
    distortion: Array
    fisheye: bool
    region: Box  # The part of the calibrated picture that frames show, at whatever resolution.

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
        return cls(np.array(matrix, float), distortion, fisheye, region)

    def rays(self, points: ArrayLike, width: int, height: int) -> Array:
        """x/z, y/z, 1 for each point of a frame of this size."""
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
