"""Geometry of boxes, and of the windows that the network looks through.

A box is left, top, width, height. Pixel (0, 0) covers the square from (0, 0) to (1, 1).
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uast_ros.errors import BoxError

Array = NDArray[Any]

# Thinner targets are stretched to this in the crop, so that they still cover a row of cells.
MAX_CROP_ASPECT = 4.0
# The re-identification network sees a box grown by this factor, stretched to a square.
PATCH_MARGIN = 1.15


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(cx - w / 2, cy - h / 2, w, h)

    @classmethod
    def between(cls, a: tuple[float, float], b: tuple[float, float]) -> Box:
        """From any two opposite corners."""
        return cls(min(a[0], b[0]), min(a[1], b[1]), abs(a[0] - b[0]), abs(a[1] - b[1]))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def point(self) -> complex:
        """The centre as x + yj, for arithmetic."""
        return complex(self.x + self.w / 2, self.y + self.h / 2)

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def size(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.w * self.h)

    def contains(self, point: complex) -> bool:
        return 0 <= point.real - self.x <= self.w and 0 <= point.imag - self.y <= self.h

    def scaled(self, sx: float, sy: float) -> Box:
        """The same box in a picture resized by these factors."""
        return Box(self.x * sx, self.y * sy, self.w * sx, self.h * sy)

    def moved(self, by: complex) -> Box:
        return Box(self.x + by.real, self.y + by.imag, self.w, self.h)

    def grown(self, factor: float) -> Box:
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def pushed_into(self, other: Box) -> Box:
        """Moved as little as puts it inside the other; centred on that where it does not fit."""
        off = self.point - other.point
        across, down = max(other.w - self.w, 0) / 2, max(other.h - self.h, 0) / 2
        kept = complex(min(max(off.real, -across), across), min(max(off.imag, -down), down))
        return self.moved(kept - off)

    def overlap(self, other: Box) -> float:
        """IoU. For one pair, ten times as fast as `iou`."""
        shared = self._common_area(other)
        return shared / max(self.area + other.area - shared, 1e-12)

    def shared(self, other: Box) -> float:
        """The share of the smaller box that lies in the other. It is 1 for a part of a thing."""
        return self._common_area(other) / max(min(self.area, other.area), 1e-12)

    def _common_area(self, other: Box) -> float:
        return self.moved(-complex(other.x, other.y)).clipped(other.w, other.h).area

    def clipped(self, width: float, height: float) -> Box:
        """The part inside a picture; its area is zero if there is none."""
        left, top = min(max(self.x, 0.0), width), min(max(self.y, 0.0), height)
        right, bottom = min(self.x + self.w, width), min(self.y + self.h, height)
        return Box(float(left), float(top), max(right - left, 0.0), max(bottom - top, 0.0))

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)


def checked_box(values: Iterable[float]) -> Box:
    """Four finite numbers with a positive size, or a BoxError."""
    try:
        box = Box(*(float(value) for value in values))
    except (TypeError, ValueError):
        raise BoxError(
            f"a box is four numbers (left, top, width, height), not {values!r}"
        ) from None
    if not all(map(math.isfinite, box)):
        raise BoxError(f"box {box} has a value that is not finite")
    if box.w <= 0 or box.h <= 0:
        raise BoxError(f"box {box} is empty: its width and height must be positive")
    return box


def visible_box(values: Iterable[float], width: int, height: int) -> Box:
    """A user's box clipped to the image, or a BoxError if less than a pixel of it shows."""
    box = checked_box(values)
    if min(box.w, box.h) < 1:
        raise BoxError(f"box {box} is under a pixel across: give pixels, not shares of the image")
    inside = box.clipped(width, height)
    if min(inside.w, inside.h) < 1 - 1e-9:
        raise BoxError(f"box {box} is outside the {width}x{height} image")
    return inside


def iou(a: ArrayLike, b: ArrayLike) -> Array:
    """Intersection over union of boxes, broadcast over leading axes. NaN boxes give NaN."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    near = np.maximum(a[..., :2], b[..., :2])
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(far - near, 0).prod(-1)
    return np.asarray(
        shared / np.maximum(a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared, 1e-12)
    )


def template_window(box: Box) -> Box:
    """The region that a template shows: the box with context, of side √((w+p)(h+p))."""
    w = max(box.w, box.h / MAX_CROP_ASPECT)
    h = max(box.h, box.w / MAX_CROP_ASPECT)
    context = (w + h) / 2
    side = math.sqrt((w + context) * (h + context))
    return Box.around(*box.centre, side * box.w / w, side * box.h / h)


def crop_to_image(window: Box, size: int) -> Array:
    """The affine map from pixel indices of a size×size crop of `window` to the image's."""
    sx, sy = window.w / size, window.h / size
    return np.array([[sx, 0, window.x + (sx - 1) / 2], [0, sy, window.y + (sy - 1) / 2]])
