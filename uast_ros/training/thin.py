"""Pictures of thin things, such as poles and blades, of which the data sets have hardly any."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array
from uast_ros.training import augment
from uast_ros.training.augment import STRAIGHT, Placement, turned
from uast_ros.training.patches import Sprite

ASPECTS = 4.0, 50.0
LENGTHS = 40, 140  # Pixels.
PICTURE_SIZE = 320


def rod(rng: Generator, material: Sprite) -> Sprite:
    """A horizontal thin thing: a squeezed cut-out, or a bar of its texture or one colour."""
    aspect = math.exp(rng.uniform(*np.log(ASPECTS)))
    length = round(max(rng.uniform(*LENGTHS), 2.4 * aspect))
    thickness = round(length / aspect)
    x, y, w, h = map(int, material.box.clipped(*material.pixels.shape[1::-1]))
    pixels = material.pixels[y : y + max(h, 1), x : x + max(w, 1)]
    pixels = cv2.resize(pixels, (length, thickness), interpolation=cv2.INTER_AREA)
    if aspect > 10 or rng.random() < 0.5:
        pixels[..., 3] = 255
        if rng.random() < 0.4:
            pixels[..., :3] = 0.2 * pixels[..., :3] + rng.uniform(0, 200, 3)
    corners = np.array([(0, 0), (length, 0), (length, thickness), (0, thickness)], float)
    return Sprite(cv2.copyMakeBorder(pixels, 2, 2, 2, 2, cv2.BORDER_CONSTANT), corners + 2)


def angles(rng: Generator) -> Array:
    """Of a rod in the first template, the recent one and the search. It mostly starts along an
    axis of the picture, where its box is thinnest. Then it stays so, or turns."""
    first = rng.choice([0, math.pi / 2]) + rng.normal(0, rng.choice([0, 0, 0.02, 0.3]))
    turn = rng.normal(0, rng.choice([0, 0, 0.05, 0.2, 0.7]))
    return np.asarray(first + turn * np.array([0, rng.uniform(0.6, 1), 1]))


def pictured(rng: Generator, thing: Sprite, angle: float, background: Sprite) -> Sprite:
    """The rod on a background, at the camera's resolution. A crop then stretches both alike."""
    picture, view = augment.background(rng, background, PICTURE_SIZE), turned(angle)
    centre = PICTURE_SIZE / 2 + rng.random(2)
    placed = Placement(thing, view, centre - view @ thing.box.centre, STRAIGHT)
    placed.paste(picture)
    return Sprite(picture, thing.outline @ view.T + placed.shift)
