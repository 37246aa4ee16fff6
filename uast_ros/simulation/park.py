"""Draws people and trees on flat ground, as a pinhole camera at any pose sees them.

The ground is at z = 0. Its textures are scikit-image's grass and gravel, from CC0Textures (CC0).
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data

from uast_ros.boxes import Array, Box
from uast_ros.pipeline.transforms import Pose

WIDTH, HEIGHT, FOCAL = 640, 360, 500.0
MATRIX = np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]])
TEXEL = 0.025  # Metres of ground.
STRIDE = 1.4  # Metres for two steps.
NEAR = 0.5  # Metres; nothing nearer to the camera is drawn.
SUBPIXEL_BITS = 4

Colour = tuple[float, ...]  # Blue, green, red.


class Capsule(NamedTuple):
    """All points within `radius` of the line from `start` to `end`."""

    start: Array
    end: Array
    radius: float
    colour: Colour


@dataclass(frozen=True)
class Outfit:
    shirt: Colour
    trousers: Colour
    hair: Colour = (25, 35, 50)
    skin: Colour = (120, 150, 200)
    height: float = 1.75


@dataclass(frozen=True)
class Person:
    outfit: Outfit
    place: Array  # x, y
    velocity: Array
    heading: float
    walked: float  # Metres so far, which set the phase of the gait.

    @property
    def centre(self) -> Array:
        return np.append(self.place, self.outfit.height / 2)

    @property
    def capsules(self) -> Iterator[Capsule]:
        outfit, scale = self.outfit, self.outfit.height / 1.75
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        axes = scale * np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])  # Ahead, left, up.
        origin = np.append(self.place, 0)

        def part(a: Sequence[float], b: Sequence[float], radius: float, colour: Colour) -> Capsule:
            return Capsule(origin + a @ axes, origin + b @ axes, radius * scale, colour)

        pace = min(float(np.hypot(*self.velocity)), 1.0)
        for side in 1, -1:
            swing = side * pace * math.sin(2 * math.pi * self.walked / STRIDE)
            knee, ankle = (0.04 + 0.18 * swing, 0.1 * side, 0.5), (0.3 * swing, 0.1 * side, 0.08)
            elbow = -0.1 * swing, 0.24 * side, 1.14
            yield part((0, 0.09 * side, 0.9), knee, 0.085, outfit.trousers)
            yield part(knee, ankle, 0.06, outfit.trousers)
            yield part((*ankle[:2], 0.05), (ankle[0] + 0.13, ankle[1], 0.05), 0.05, (30, 30, 30))
            yield part((0, 0.06 * side, 1.0), (0, 0.08 * side, 1.37), 0.12, outfit.shirt)
            yield part((0, 0.2 * side, 1.42), elbow, 0.055, outfit.shirt)
            yield part(elbow, (0.06 - 0.25 * swing, 0.23 * side, 0.88), 0.04, outfit.skin)
        yield part((0.02, 0, 1.55), (0.03, 0, 1.62), 0.085, outfit.skin)
        yield part((-0.02, 0, 1.64), (0, 0, 1.655), 0.095, outfit.hair)


@dataclass(frozen=True)
class Tree:
    place: Array
    height: float = 3.2  # Of the middle of its crown.
    radius: float = 1.3

    @cached_property
    def capsules(self) -> list[Capsule]:
        random, crown = np.random.default_rng(0), np.append(self.place, self.height)
        parts = [Capsule(np.append(self.place, 0.1), crown - (0, 0, 1), 0.16, (40, 65, 95))]
        parts.append(Capsule(crown, crown, 0.8 * self.radius, (30, 70, 35)))
        for direction in random.normal(size=(70, 3)):
            leaves = crown + 0.8 * self.radius * direction / np.linalg.norm(direction)
            colour = np.multiply((40, 105, 55), random.uniform(0.6, 1.3))
            size = random.uniform(0.15, 0.25) * self.radius
            parts.append(Capsule(leaves, leaves, size, tuple(colour)))
        return parts


@cache
def _ground() -> Array:
    """Patches of grass and gravel that tile without a seam."""
    random = np.random.default_rng(0)

    def patches(cells: int) -> Array:
        coarse = np.tile(random.random((cells, cells), np.float32), (3, 3))
        return cv2.resize(coarse, (3072, 3072), interpolation=cv2.INTER_CUBIC)[1024:2048, 1024:2048]

    def texture(name: str, colour: Colour) -> Array:
        grey = cv2.resize(getattr(data, name)(), (256, 256), interpolation=cv2.INTER_AREA)
        return np.asarray((0.55 + np.tile(grey, (4, 4))[..., None] / 280) * colour)

    bare = np.clip(8 * (patches(8) + 0.25 * patches(32) - 0.85), 0, 1)[..., None]
    mixed = (
        texture("grass", (70, 135, 100)) * (1 - bare) + texture("gravel", (135, 155, 170)) * bare
    )
    return np.asarray(mixed * (0.85 + 0.3 * patches(16)[..., None])).clip(0, 255).astype(np.uint8)


def _projected(camera: Pose, capsules: list[Capsule]) -> tuple[Array, Array, Array]:
    """Each capsule's two ends in pixels, their radii in pixels, and their depths."""
    local = (np.array([capsule[:2] for capsule in capsules]) - camera.position) @ camera.rotation
    depths = np.maximum(local[..., 2], NEAR)
    radii = FOCAL * np.array([[capsule.radius] for capsule in capsules]) / depths
    return FOCAL * local[..., :2] / depths[..., None] + MATRIX[:2, 2], radii, local[..., 2]


def _outlines(ends: Array, radii: Array) -> Array:
    """Each capsule's polygon, in the fixed-point pixels that OpenCV draws by."""
    along = ends[:, 1] - ends[:, 0]
    angles = np.arctan2(along[:, 1:], along[:, :1]) + np.linspace(-math.pi / 2, math.pi / 2, 9)
    cap = radii[:, None, None] * np.dstack([np.cos(angles), np.sin(angles)])
    points = np.hstack([ends[:, 1:] + cap, ends[:, :1] - cap])
    return np.asarray(np.round(points * 2**SUBPIXEL_BITS), np.int32)


def render(camera: Pose, things: Sequence[Person | Tree]) -> Array:
    """The BGR picture from this pose of the camera's optical frame, which must look down."""
    to_camera = camera.rotation.T
    plane = np.column_stack([TEXEL * to_camera[:, :2], -to_camera @ camera.position])
    picture = cv2.warpPerspective(
        _ground(), MATRIX @ plane, (WIDTH, HEIGHT), borderMode=cv2.BORDER_WRAP
    )
    capsules = [capsule for thing in things for capsule in thing.capsules]
    ends, radii, depths = _projected(camera, capsules)
    in_view = (abs(ends - MATRIX[:2, 2]) - radii[..., None] < (WIDTH, HEIGHT)).all(axis=(1, 2))
    radii = np.maximum(radii.mean(axis=1) - 0.5, 0.1)  # Smoothing spreads an outline a little.
    shaded, lit = _outlines(ends, radii), _outlines(ends - 0.2 * radii[:, None, None], 0.6 * radii)
    for index in np.argsort(-depths.mean(axis=1)):  # The farthest first, so that nearer ones cover.
        if in_view[index] and depths[index].min() > NEAR:
            for outline, light in (shaded[index], 0.65), (lit[index], 1.0):
                colour = [light * part for part in capsules[index].colour]
                cv2.fillConvexPoly(picture, outline, colour, cv2.LINE_AA, SUBPIXEL_BITS)
    return picture


def true_box(camera: Pose, person: Person) -> Box:
    """Around the whole person, hidden or not. It may lie outside the picture."""
    ends, radii, _ = _projected(camera, list(person.capsules))
    low, high = (ends - radii[..., None]).min(axis=(0, 1)), (ends + radii[..., None]).max((0, 1))
    return Box(*(low + 0.5).tolist(), *(high - low).tolist())
