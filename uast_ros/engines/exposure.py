"""Brightening dark pictures, in which the networks' features fade."""

from __future__ import annotations

import cv2

from uast_ros.boxes import PATCH_MARGIN, Array, Box
from uast_ros.frame import Frame

MIN_BRIGHTNESS = 60.0  # A darker picture is brightened towards this mean.
MAX_PATCH_GAIN = 15.0
SURROUNDINGS = 2.5  # The size, in boxes, of the region that shows how well an object is lit.


def brightness(pixels: Array) -> float:
    return sum(cv2.mean(pixels)) / 3


def brightened(pixels: Array, level: float, max_gain: float) -> Array:
    """The pixels of a picture whose brightness is `level`, with the gain that it needs."""
    if level >= MIN_BRIGHTNESS:
        return pixels
    return cv2.convertScaleAbs(pixels, alpha=min(MIN_BRIGHTNESS / (level + 1e-3), max_gain))


def reid_patch(frame: Frame, box: Box, size: int) -> Array:
    """What the re-identification network sees of a box.

    It is brightened only if its surroundings are dark too, so that a black coat stays black.
    """
    box = Box.around(*box.centre, max(box.w, 1), max(box.h, 1))
    patch = frame.crop(box.grown(PATCH_MARGIN), size)
    level = brightness(patch)
    if level < MIN_BRIGHTNESS:
        level = max(level, brightness(frame.crop(box.grown(SURROUNDINGS), 8)))
    return brightened(patch, level, MAX_PATCH_GAIN)
