"""A scene as layers of moving sprites, and its frames and labels.

Points are complex numbers, x + yj, in pixels of the view. A path has one for each frame.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.evaluation.synthetic.sprites import Sprite
from uast_ros.media.footage import Sample

WIDTH, HEIGHT = 640, 360
NOISE_FRAMES = 7  # Fresh noise would cost more than the rest of a frame, so these take turns.


@dataclass(frozen=True)
class Layer:
    """A sprite along a path, which is NaN while the sprite is not in the scene."""

    sprite: Sprite
    path: Array
    zoom: float = 1.0
    phase: int = 0  # How many frames into its animation it starts.

    @cached_property
    def _poses(self) -> Array:
        """The sprite's picture for each frame. They play forth and back, so there is no jump."""
        last = len(self.sprite.pictures) - 1
        return np.asarray(
            last - abs((np.arange(len(self.path)) + self.phase) % max(2 * last, 1) - last)
        )

    @cached_property
    def boxes(self) -> Array:
        sizes = self.sprite.sizes[self._poses] * self.zoom
        return np.hstack([np.column_stack([self.path.real, self.path.imag]) - sizes / 2, sizes])

    def draw(self, image: Array, frame: int) -> None:
        centre, picture = self.path[frame], self.sprite.pictures[self._poses[frame]]
        if np.isnan(centre):
            return
        height, width = picture.shape[:2]
        whole = Box.around(centre.real, centre.imag, width * self.zoom, height * self.zoom)
        x, y, w, h = map(math.floor, whole.clipped(WIDTH, HEIGHT))
        if not w or not h:
            return
        left, top = np.array([whole.x - x, whole.y - y]) + (self.zoom - 1) / 2
        matrix = np.array([[self.zoom, 0, left], [0, self.zoom, top]])
        placed = cv2.warpAffine(picture, matrix, (w, h))
        opacity, under = placed[..., 3] / np.float32(255), image[y : y + h, x : x + w]
        above = cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR)
        under[:] = cv2.blendLinear(above, under, opacity, 1 - opacity)


@dataclass(frozen=True)
class Scene:
    """Iterates over its labelled frames, rendering each as it is asked for."""

    rate: float  # Frames a second.
    noise: int  # The sensor's standard deviation, in grey levels.
    backdrops: list[Array]  # One for each frame.
    camera: Array  # How far the view's centre is from the backdrop's, in whole pixels.
    target: Layer
    distractor: Layer | None = None
    distractor_in_front: bool = False
    wall: Layer | None = None  # It hides the target.
    marks: list[Layer] = field(default_factory=list)  # They are burnt into the picture.
    back_at: int | None = None  # The frame on which the target is in the clear again.

    @cached_property
    def labels(self) -> Array:
        """The target's box, clipped to the view. It is NaN when under half of the box shows."""
        boxes = self.target.boxes
        shown = intersection(boxes, np.array([0, 0, WIDTH, HEIGHT]))
        area = shown[:, 2:].prod(1)
        if self.wall:
            area = area - intersection(shown, self.wall.boxes)[:, 2:].prod(1)
        return np.where((area >= boxes[:, 2:].prod(1) / 2)[:, None], shown, np.nan)

    def __iter__(self) -> Iterator[Sample]:
        actors = [self.distractor, self.target][:: -1 if self.distractor_in_front else 1]
        layers = [layer for layer in (*actors, self.wall, *self.marks) if layer]
        for frame, (backdrop, camera) in enumerate(zip(self.backdrops, self.camera, strict=True)):
            left = (backdrop.shape[1] - WIDTH) // 2 + int(camera.real)
            top = (backdrop.shape[0] - HEIGHT) // 2 + int(camera.imag)
            image = backdrop[top : top + HEIGHT, left : left + WIDTH].copy()
            for layer in layers:
                layer.draw(image, frame)
            cv2.add(image, _noise(self.noise)[frame % NOISE_FRAMES], image)
            yield Sample(frame / self.rate, image, self.labels[frame])


def intersection(a: Array, b: Array) -> Array:
    """The boxes that two series of boxes share. The size is zero where they do not meet."""
    near = np.maximum(a[..., :2], b[..., :2])
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return np.concatenate([near, np.maximum(far - near, 0)], -1)


@cache
def _noise(stddev: int) -> Array:
    """It lies above zero, like a sensor's black level, so that one addition of bytes applies it."""
    shape = NOISE_FRAMES, HEIGHT, WIDTH, 3
    normal = np.random.default_rng(stddev).standard_normal(shape, np.float32)
    return np.asarray((stddev * (normal + 2.5)).round().clip(0, 255), np.uint8)
