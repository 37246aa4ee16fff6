"""Marks that cameras and gimbals burn into the picture: crosshairs, frames and text.

A mark stays where it is while the target moves on, so the network must learn not to follow it.
"""

from __future__ import annotations

import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array

COLOURS = [(255, 255, 255)] * 3 + [(0, 255, 0), (0, 0, 255), (0, 255, 255), (0, 0, 0)]
FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_DUPLEX
CHARACTERS = list(string.ascii_uppercase + 3 * string.digits + "  ..::m%")
CANVAS = 384  # Crop pixels. A mark is drawn in the middle of it.


@dataclass(frozen=True)
class Mark:
    opacity: Array  # CANVAS pixels square, from 0 to 255.
    colour: Array

    @classmethod
    def random(cls, rng: Generator) -> Mark:
        """One whose strokes are up to as thick as a small target's magnified crop shows them."""
        canvas, stroke = np.zeros((CANVAS, CANVAS), np.uint8), int(rng.integers(2, 9))
        [_crosshair, _crosshair, _text, _text, _frame][rng.integers(5)](rng, canvas, stroke)
        opacity = cv2.blur(canvas, (int(rng.integers(1, stroke // 2 + 3)),) * 2)
        colour = COLOURS[rng.integers(len(COLOURS))] if rng.random() < 0.85 else rng.random(3) * 255
        return cls(opacity, np.array(colour, np.uint8))

    def draw(self, crop: Array, centre: Array, zoom: float = 1.0) -> None:
        matrix = np.column_stack([zoom * np.eye(2), centre - zoom * CANVAS / 2])
        opacity = cv2.warpAffine(self.opacity, matrix, crop.shape[1::-1]) / np.float32(255)
        paint = cv2.resize(self.colour[None, None], crop.shape[1::-1])
        crop[:] = cv2.blendLinear(paint, crop, opacity, 1 - opacity)


def _line(canvas: Array, start: Array, end: Array, stroke: int) -> None:
    a, b = ((point + CANVAS / 2).astype(int).tolist() for point in (start, end))
    cv2.line(canvas, a, b, (255,), stroke, cv2.LINE_AA)


def _crosshair(rng: Generator, canvas: Array, stroke: int) -> None:
    reach = rng.uniform(18, 90) if rng.random() < 0.9 else CANVAS / 2
    gap = rng.uniform(5, 16) * (rng.random() < 0.25)
    arms = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    for arm in arms if rng.random() < 0.9 else arms + np.roll(arms, 1, 0):
        _line(canvas, gap * arm, reach * arm, stroke)
    if rng.random() < 0.4:
        radius = int(min(reach, 90) * rng.uniform(0.35, 1))
        cv2.circle(canvas, (CANVAS // 2,) * 2, radius, (255,), stroke, cv2.LINE_AA)


def _text(rng: Generator, canvas: Array, stroke: int) -> None:
    text, font = "".join(rng.choice(CHARACTERS, rng.integers(3, 13))), int(rng.choice(FONTS))
    scale = cv2.getFontScaleFromHeight(font, int(stroke * rng.uniform(5, 10)), stroke)
    (width, height), _ = cv2.getTextSize(text, font, scale, stroke)
    corner = (CANVAS - width) // 2, (CANVAS + height) // 2
    cv2.putText(canvas, text, corner, font, scale, (255,), stroke, cv2.LINE_AA)


def _frame(rng: Generator, canvas: Array, stroke: int) -> None:
    """A rectangle, or only its corners."""
    half, drawn = rng.uniform(20, 70, 2), rng.choice([0.4, 1])
    for corner in half * [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
        for along in np.eye(2):
            _line(canvas, corner, corner * (1 - drawn * along), stroke)
