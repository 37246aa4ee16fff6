"""What scenes are made of: each sequence's target as a sprite, and its picture as a backdrop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from uast_ros.boxes import Array, Box, crop_to_image
from uast_ros.media.footage import Sample, Sequence

BACKDROP_SIZE = 800, 450
SPRITE_FRAMES = 40  # A sprite is cut from at most this many of the sequence's first frames.
SPRITE_SIZE = 48  # The square root of the box's area, in pixels, as a sprite is stored.
CONTEXT = 1.5  # A sprite's picture is this many times as wide and high as its box.
# A target that is smaller or has less contrast than this cannot be told from others by eye.
MIN_SIZE, MIN_CONTRAST = 20, 14
# A sprite ends where its mean colour has changed by this many grey levels, as in a deep shadow.
MAX_DRIFT = 50
COLOUR_BINS = 8  # For each channel.


@dataclass(frozen=True)
class Sprite:
    """Consecutive pictures of one object, as BGRA, with its box in the middle of each."""

    pictures: list[Array]
    sizes: Array  # The box's width and height in each picture.

    @property
    def aspect(self) -> float:
        return float(np.median(self.sizes[:, 0] / self.sizes[:, 1]))

    @property
    def colours(self) -> Array:
        """A sample of the object's pixels."""
        pixels = np.concatenate([picture.reshape(-1, 4) for picture in self.pictures[::8]])
        solid = pixels[pixels[:, 3] >= pixels[:, 3].max() // 2, :3]
        return np.asarray(solid[:: len(solid) // 32 + 1], float)

    def mirrored(self) -> Sprite:
        return Sprite([cv2.flip(picture, 1) for picture in self.pictures], self.sizes)


@dataclass(frozen=True)
class Source:
    """What one sequence gives."""

    name: str
    video: int
    backdrop: Array
    sprite: Sprite | None

    @classmethod
    def read(cls, sequence: Sequence, video: int) -> Source:
        crops: list[Array] = []
        sizes = []
        for sample in islice(sequence, SPRITE_FRAMES):
            if np.isnan(sample.label[0]):
                break
            if not crops:
                backdrop = _without_target(sample)
            box = Box(*sample.label)
            size = sample.label[2:] * SPRITE_SIZE / math.sqrt(box.area)
            crop = _crop(sample.image, box.grown(CONTEXT), size * CONTEXT)
            if (
                crops
                and np.linalg.norm(_inside(crop).mean(0) - _inside(crops[0]).mean(0)) > MAX_DRIFT
            ):
                break
            crops.append(crop)
            sizes.append(size)
        area = np.median(sequence.labels[: len(crops), 2:].prod(1))
        usable = area >= MIN_SIZE**2 and _inside(crops[0]).std(0).mean() >= MIN_CONTRAST
        sprite = Sprite(_cut_out(crops), np.array(sizes)) if usable else None
        return cls(sequence.name, video, backdrop, sprite)


def _without_target(sample: Sample) -> Array:
    """The picture with its target painted out, as another sequence may follow the same object."""
    height, width = sample.image.shape[:2]
    picture = cv2.resize(sample.image, BACKDROP_SIZE, interpolation=cv2.INTER_AREA)
    box = Box(*sample.label).scaled(BACKDROP_SIZE[0] / width, BACKDROP_SIZE[1] / height)
    x, y, w, h = map(round, box.grown(1.2).clipped(*BACKDROP_SIZE))
    hole = np.zeros(picture.shape[:2], np.uint8)
    hole[y : y + h, x : x + w] = 1
    return cv2.inpaint(picture, hole, 2, cv2.INPAINT_TELEA)


def _crop(image: Array, window: Box, size: Array) -> Array:
    """Sampled at twice the size and then averaged down, so that a large target does not alias."""
    width, height = np.maximum(size.round().astype(int), 2)
    matrix = np.vstack([crop_to_image(window, 2 * width)[0], crop_to_image(window, 2 * height)[1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(
        image, matrix, (2 * width, 2 * height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def _radius(crop: Array) -> Array:
    """Each pixel's distance from the middle, where 1 is the box with its corners rounded."""
    down, across = (np.linspace(-CONTEXT, CONTEXT, length) for length in crop.shape[:2])
    return np.asarray(np.cbrt(abs(down[:, None]) ** 3 + abs(across) ** 3))


def _inside(crop: Array) -> Array:
    return np.asarray(crop[_radius(crop) < 1])


def _cut_out(crops: list[Array]) -> list[Array]:
    """Adds opacity. Colours that are commoner around the box than in it become clear.

    Otherwise each sprite would carry a patch of its own ground, by which it is too easily known.
    """
    radii = [_radius(crop) for crop in crops]
    colours = [(crop // (256 // COLOUR_BINS)) @ COLOUR_BINS ** np.arange(3) for crop in crops]
    all_radii, all_colours = (np.concatenate(each, axis=None) for each in (radii, colours))
    inside, around = (
        np.bincount(all_colours[region], minlength=COLOUR_BINS**3) / max(region.sum(), 1)
        for region in (all_radii < 0.9, all_radii > 1.15)
    )
    objectness = inside / (inside + around + 1e-9)
    sprites = []
    for crop, radius, colour in zip(crops, radii, colours, strict=True):
        # The middle of the box is kept whatever its colour, and nothing outside the box is.
        evidence = cv2.GaussianBlur(objectness[colour], (0, 0), 1.0) + 0.5 * (0.7 - radius)
        opacity = (5 * (evidence - 0.35)).clip(0, 1) * (6 * (1.12 - radius)).clip(0, 1)
        sprites.append(np.dstack([crop, (255 * opacity).astype(np.uint8)]))
    return sprites
