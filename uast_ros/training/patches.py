"""Each labelled object, cut out once with its surroundings and kept in memory as JPEG."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from uast_ros.boxes import Array, Box, template_window
from uast_ros.media.datasets import LAYOUTS, Label
from uast_ros.media.images import read_image
from uast_ros.training.recipe import DataSet

WINDOW = 112  # Pixels that a template window is kept at, at most.
REACH = 4.2  # A patch's side, in template windows: room for a shifted and rescaled search.
MIN_SIDE = 8  # Smaller labels are mostly noise.
MAX_STILL_OBJECTS = 8  # Or a few crowded pictures would make up a whole data set.
THUMBNAIL_SIDE = 44  # The most pixels that a thumbnail keeps of a box's mean side.
THUMBNAIL_REACH = 3.0  # A thumbnail's size, in boxes: room for the background beside the object.
JPEG_QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 92]


@dataclass(frozen=True)
class Sprite:
    """Pixels, and points on the edge of the object in them."""

    pixels: Array  # BGR, or BGRA for an object cut free of its background.
    outline: Array

    @property
    def box(self) -> Box:
        return bounds(self.outline)


@dataclass(frozen=True)
class Patch:
    jpeg: Array
    outline: Array
    category: str
    cutout: tuple[Array, Array, Array] | None  # JPEG, PNG of its opacity, and its outline.

    def in_place(self) -> Sprite:
        return Sprite(_decode(self.jpeg), self.outline)

    def cut_free(self) -> Sprite:
        """Without a mask, the outline stands in for one. Its edge would give a target away, so
        that is only for templates and distractors."""
        if self.cutout is None:
            pixels = cv2.cvtColor(_decode(self.jpeg), cv2.COLOR_BGR2BGRA)
            shape = rounded(bounds(self.outline).grown(1.1)).round().astype(np.int32)
            inside = cv2.fillConvexPoly(np.zeros(pixels.shape[:2], np.uint8), shape, (255,))
            pixels[..., 3] = cv2.blur(inside, (5, 5))
            return Sprite(pixels, self.outline)
        jpeg, opacity, outline = self.cutout
        pixels = cv2.cvtColor(_decode(jpeg), cv2.COLOR_BGR2BGRA)
        pixels[..., 3] = _decode(opacity)
        return Sprite(pixels, outline)


Track = list[Patch]  # One object, in order of time. A still's has one patch.


def _jpeg(pixels: Array) -> Array:
    return cv2.imencode(".jpg", pixels, JPEG_QUALITY)[1]


def _decode(data: Array) -> Array:
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def bounds(points: Array) -> Box:
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    return Box(left, top, right - left, bottom - top)


def rounded(box: Box) -> Array:
    """The outline assumed for an object without a mask: its box, less the corners."""
    a, b = 0.25, 0.75
    unit = np.array([(a, 0), (b, 0), (1, a), (1, b), (b, 1), (a, 1), (0, b), (0, a)])
    return np.asarray(unit * box[2:] + box[:2])


def _outline(label: Label) -> Array:
    if label.mask is None:
        return rounded(label.box)
    edges = cv2.findContours(label.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.concatenate(edges))[:, 0]
    return np.asarray(hull + (hull > label.box.centre), dtype=float)  # To pixels' outer corners.


def _shrunk(image: Array, region: Box, scale: float, outline: Array) -> tuple[Array, Array]:
    x, y, w, h = (int(value) for value in region.clipped(image.shape[1], image.shape[0]))
    size = max(round(w * scale), 1), max(round(h * scale), 1)
    pixels = cv2.resize(image[y : y + h, x : x + w], size, interpolation=cv2.INTER_AREA)
    return pixels, ((outline - (x, y)) * size / (w, h)).astype(np.float32)


def cut_patch(image: Array, label: Label) -> Patch:
    window, outline = template_window(label.box), _outline(label)
    scale = min(1.0, WINDOW / window.area**0.5)
    pixels, placed = _shrunk(image, window.grown(REACH), scale, outline)
    cutout = None
    if label.mask is not None:
        x, y, w, h = label.box
        tight = Box(x - 4, y - 4, w + 8, h + 8)
        colour, tight_outline = _shrunk(image, tight, scale, outline)
        opacity, _ = _shrunk(label.mask * 255, tight, scale, outline)
        cutout = _jpeg(colour), cv2.imencode(".png", opacity)[1], tight_outline
    return Patch(_jpeg(pixels), placed, label.category, cutout)


def thumbnail(patch: Patch) -> Patch:
    """A small copy, which is quick to decode and has all that re-identification needs."""
    sprite = patch.in_place()
    scale = min(1.0, THUMBNAIL_SIDE / sprite.box.area**0.5)
    pixels, outline = _shrunk(
        sprite.pixels, sprite.box.grown(THUMBNAIL_REACH), scale, sprite.outline
    )
    cutout = None
    if patch.cutout:
        free = patch.cut_free()
        whole = Box(0, 0, *free.pixels.shape[1::-1])
        small, edge = _shrunk(free.pixels, whole, scale, free.outline)
        cutout = _jpeg(small[..., :3]), cv2.imencode(".png", small[..., 3])[1], edge
    return Patch(_jpeg(pixels), outline, patch.category, cutout)


def cut_all(dataset: DataSet, root: Path) -> Iterator[tuple[str, Patch]]:
    """Every usable object of a data set, with the name of its track."""
    pictures = LAYOUTS[dataset.layout](root / dataset.images, root / dataset.labels)
    pictures = iter(tqdm(pictures, f"cutting {dataset.images}", unit=" pictures", disable=None))
    for number, (source, labels) in enumerate(pictures):
        image = read_image(source) if isinstance(source, Path) else source
        height, width = image.shape[:2]
        usable = [
            label
            for label in labels
            if min(label.box[2:]) >= MIN_SIDE
            and label.box.clipped(width, height).area > 0.8 * label.box.area
            and (label.mask is None or label.mask.shape == (height, width))
        ]
        if not any(label.track for label in usable):
            usable = usable[:: len(usable) // (MAX_STILL_OBJECTS + 1) + 1]
        for index, label in enumerate(usable):
            yield label.track or f"{number}#{index}", cut_patch(image, label)
