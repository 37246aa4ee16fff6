"""What a camera and the passing of time do to a picture: new views, light and damage."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array, Box
from uast_ros.frame import PADDING
from uast_ros.training.patches import Sprite, bounds, rounded

LUMA = np.array([0.114, 0.587, 0.299])
STRAIGHT = np.zeros((3, 2, 2))  # The waves of a placement without a bend.


def spread(rng: Generator, limit: float) -> float:
    """A factor between e^-limit and e^limit."""
    return math.exp(rng.uniform(-limit, limit))


@dataclass(frozen=True)
class Placement:
    """A sprite's position in a crop: an affine map, then a smooth bend."""

    sprite: Sprite
    linear: Array  # 2×2
    shift: Array
    waves: Array  # Amplitude, frequency and phase, each by axis moved and axis moved along.

    def _bend(self, along: int, position: Array) -> Array:
        amplitude, frequency, phase = self.waves[:, :, along]
        return np.asarray(amplitude * np.sin(frequency * position[:, None] + phase))

    @property
    def box(self) -> Box:
        straight = points = self.sprite.outline @ self.linear.T + self.shift
        for _ in range(3):  # The bend is defined from crop to sprite; this inverts it.
            points = straight - self._bend(0, points[:, 0]) - self._bend(1, points[:, 1])
        return bounds(points)

    def render(self, columns: range, rows: range, border: int = cv2.BORDER_CONSTANT) -> Array:
        x, y = np.array(columns) + 0.5, np.array(rows) + 0.5
        inverse = np.linalg.inv(self.linear).T
        by_x = (np.outer(x, (1, 0)) + self._bend(0, x) - self.shift) @ inverse - 0.5
        by_y = (np.outer(y, (0, 1)) + self._bend(1, y)) @ inverse
        by_x, by_y = by_x.T.astype(np.float32), by_y.T.astype(np.float32)
        source_x, source_y = by_x[0] + by_y[0, :, None], by_x[1] + by_y[1, :, None]
        pixels, clear = self.sprite.pixels, (*PADDING, 0)
        return np.asarray(
            cv2.remap(pixels, source_x, source_y, cv2.INTER_LINEAR, None, border, clear)
        )

    def paste(self, crop: Array) -> None:
        """Lay a cut-out over the crop."""
        rows, columns = self.sprite.pixels.shape[:2]
        corners = np.array([(0, 0), (columns, 0), (0, rows), (columns, rows)])
        reach = bounds(corners @ self.linear.T + self.shift).grown(1.1)
        x, y, w, h = (int(value) for value in reach.clipped(len(crop), len(crop)))
        if w and h:
            pixels = self.render(range(x, x + w), range(y, y + h))
            opacity = pixels[..., 3] / np.float32(255)
            below = crop[y : y + h, x : x + w]
            above = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
            below[:] = cv2.blendLinear(above, below, opacity, 1 - opacity)


def background(rng: Generator, picture: Sprite, size: int) -> Array:
    """A square from near the middle of a picture, which is mirrored where it is too small."""
    middle = np.array(picture.pixels.shape[1::-1]) / 2 + rng.normal(0, 14, 2)
    placed = Placement(picture, np.eye(2), size / 2 - middle, STRAIGHT)
    return placed.render(range(size), range(size), cv2.BORDER_REFLECT)


def turned(angle: float, shear: float = 0.0, mirror: bool = False) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    flip = -1 if mirror else 1
    return np.array([[cos * flip, cos * shear - sin], [sin * flip, sin * shear + cos]])


def random_waves(rng: Generator, amplitude: float) -> Array:
    """A bend of up to `amplitude` crop pixels, with waves one to three targets long."""
    return rng.uniform(
        [[[0.0]], [[0.035]], [[0.0]]], [[[amplitude]], [[0.09]], [[2 * math.pi]]], (3, 2, 2)
    )


def scene_colours(rng: Generator, grey: float = 0.14) -> Array:
    """A 3×4 colour map for both crops of a pair: another palette, a grey or thermal camera."""
    colours = np.eye(3, 4)
    if rng.random() < 0.15:
        colours = rng.permutation(colours)
    if rng.random() < grey:
        colours[:, :3] = LUMA
        if rng.random() < 0.2:
            colours = -colours
            colours[:, 3] = 255
    if rng.random() < 0.2:
        contrast = rng.uniform(0.4, 1)
        colours *= contrast
        colours[:, 3] += (1 - contrast) * rng.uniform(0, 170)
    return colours


def relit(rng: Generator, crop: Array, colours: Array) -> Array:
    """The scene's colours, under this crop's own exposure and white balance."""
    gain = spread(rng, 0.5 if rng.random() < 0.2 else 0.12) * np.exp(rng.normal(0, 0.025, (3, 1)))
    saturation = spread(rng, 0.25)
    colours = gain * ((saturation * np.eye(3) + (1 - saturation) * LUMA) @ colours)
    colours[:, 3] += rng.normal(0, 6)
    return cv2.transform(crop, colours)


def recoloured(rng: Generator, sprite: Sprite) -> Sprite:
    """A look-alike: the same shape in clearly other colours."""
    colours = np.eye(4, 5)
    colours[:3, :3] = rng.permutation(np.eye(3)) * rng.uniform(0.4, 1.3, (3, 1))
    if rng.random() < 0.5:
        colours[:3] *= -1
        colours[:3, 4] = 230
    return Sprite(cv2.transform(sprite.pixels, colours), sprite.outline)


def repainted(rng: Generator, sprite: Sprite) -> Sprite:
    """The object, or its upper or lower part, in clearly other colours; the rest as it was."""
    x, y, w, h = sprite.box
    top, bottom = [(0.1, 0.9), (0.1, 0.9), (0.1, 0.55), (0.45, 0.9)][rng.integers(4)]
    body = np.zeros(sprite.pixels.shape[:2], np.float32)
    area = (x + w / 2, y + h * (top + bottom) / 2), (0.85 * w, h * (bottom - top)), 0.0
    cv2.ellipse(body, area, (1.0,), cv2.FILLED)
    body = np.asarray(cv2.blur(body, (int(w / 5) + 1, int(h / 5) + 1)))
    usual = np.array(cv2.mean(sprite.pixels, (body > 0.5).astype(np.uint8))[:3])
    # Of a few colours, the one farthest from its own. Shading is kept, so that it looks real.
    choices = rng.uniform(20, 235, (3, 1)) + rng.normal(0, rng.choice([8, 45]), (3, 3))
    colour = choices[abs(choices - usual).sum(1).argmax()]
    channels, shading = sprite.pixels.shape[2], rng.uniform(0.4, 0.9)
    paint = np.eye(channels, channels + 1)
    paint[:3, :3], paint[:3, -1] = shading * LUMA, colour - shading * (LUMA @ usual)
    painted = cv2.transform(sprite.pixels, paint)
    return Sprite(cv2.blendLinear(painted, sprite.pixels, body, 1 - body), sprite.outline)


def part_of(rng: Generator, sprite: Sprite) -> Sprite:
    """Users also track a part of a thing, such as a face or a torso."""
    x, y, w, h = sprite.box
    across, down = rng.uniform(0.4, 0.8, 2)
    left, top = x + w * (1 - across) * rng.uniform(0.2, 0.8), y + h * (1 - down) * rng.random()
    return Sprite(sprite.pixels, rounded(Box(left, top, w * across, h * down)))


def faded(rng: Generator, crop: Array, contrast: float) -> Array:
    """With only a share of its contrast left, as in a fade, in fog or behind a cover."""
    level = rng.choice([rng.uniform(0, 40), rng.uniform(0, 255), 255]) + rng.normal(0, 5, 3)
    return cv2.transform(crop, np.column_stack([contrast * np.eye(3), (1 - contrast) * level]))


def noisy(rng: Generator, crop: Array, resolution: float, noise: float) -> Array:
    """Through a sensor that has `resolution` pixels to each of the crop's, and this much noise."""
    size = len(crop)
    side = max(round(size * resolution), 2)
    sensed = cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = (sensed[..., 0] == sensed[..., 2]).all() or rng.random() < 0.3
    sensed += noise * rng.standard_normal((side, side, 1 if grey else 3), np.float32)
    return cv2.resize(sensed.clip(0, 255).astype(np.uint8), (size, size))


def damaged(rng: Generator, crop: Array, resolution: float, most_blur: int = 7) -> Array:
    """Motion blur, then a sensor with `resolution` pixels to each of the crop's, and JPEG."""
    size = len(crop)
    if rng.random() < 0.12:
        reach = int(rng.integers(2, most_blur + 1))
        streak = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
        direction = turned(rng.uniform(0, math.pi))[0]
        dx, dy = (round(reach * value) for value in direction)
        cv2.line(streak, (reach - dx, reach - dy), (reach + dx, reach + dy), (1.0,))
        crop = cv2.filter2D(crop, -1, streak / streak.sum())
    if resolution < 0.8:
        crop = cv2.resize(cv2.blur(crop, (3, 3)), (round(size * resolution),) * 2)
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
        crop = np.asarray(cv2.imdecode(cv2.imencode(".jpg", crop, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(crop, (size, size))
