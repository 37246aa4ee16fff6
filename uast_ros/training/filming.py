"""What a camera adds to the crops of a pair: light, fades, noise, burnt-in marks and damage."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array, Box, template_window
from uast_ros.training import augment
from uast_ros.training.augment import Placement, spread
from uast_ros.training.marks import Mark
from uast_ros.training.recipe import PairSettings

ABSENT = Box(0, 0, 0, 0)


class Crops(NamedTuple):
    """A pair before light and the camera have changed its pixels."""

    templates: list[tuple[Array, Box]]
    search: Array
    placed: Placement  # Of the object in the search.
    identity: float = 1.0
    absent: bool = False
    twin: Box = ABSENT


def chance(rng: Generator, share: float) -> bool:
    """A share of 0 draws no random number, so it leaves the rest of the pair as it was."""
    return share > 0 and rng.random() < share


def filmed(rng: Generator, crops: Crops, settings: PairSettings) -> tuple[list[Array], bool]:
    """The search and the templates through one camera, and whether the search is blank."""
    colours = augment.scene_colours(rng)
    resolution = rng.uniform(0.25, 0.7) if rng.random() < settings.low_resolution else 1.0
    if abs(np.linalg.det(crops.placed.linear)) > 4:  # The source has few pixels already.
        resolution = 1.0
    mark = Mark.random(rng) if chance(rng, settings.marked) else None
    places = _mark_places(rng, crops) if mark else []
    tiny = not mark and chance(rng, settings.tiny)
    grain = rng.uniform(0.055, 0.17) if tiny else 1.0
    # Noise is most like a target when that has few pixels, so those pairs fade more often.
    faded = chance(rng, settings.faded * (10 if tiny else 1))
    blank = faded and rng.random() < 0.75
    images = []
    for index, image in enumerate([crops.search, *(crop for crop, _ in crops.templates)]):
        image = augment.relit(rng, image, colours)
        if faded and index == 0:
            contrast = rng.uniform(0, 0.02) if blank else rng.uniform(0.3, 0.7)
            noise = rng.uniform(0, 25 if blank else 4)
            image = augment.faded(rng, image, contrast)
            image = augment.noisy(rng, image, grain if tiny else rng.uniform(0.15, 1), noise)
        elif tiny:
            image = augment.noisy(rng, image, grain, rng.uniform(0, 4))
        if mark and (place := places[index]):
            mark.draw(image, *place)
        images.append(augment.damaged(rng, image, resolution * spread(rng, 0.2)))
    return images, blank


def _mark_places(rng: Generator, crops: Crops) -> list[tuple[Array, float] | None]:
    """The centre and zoom of a mark in the search and in each template, or None for no mark.

    It usually starts on the target. In the search it is still there, nearby or anywhere.
    """
    box, size = crops.placed.box, len(crops.search)
    first, *recent = (np.full(2, len(crop) / 2) for crop, _ in crops.templates)
    start = rng.normal(0, 8, 2)
    now = start + rng.normal(0, rng.choice([6, 25, 45, 70]), 2)
    zoom = template_window(box).area ** 0.5 / template_window(crops.templates[0][1]).area ** 0.5
    places = [(np.clip(box.centre + now * zoom, 0, size), zoom), (first + start, 1.0)]
    places += [(centre + start + (now - start) * rng.uniform(0.3, 1), 1.0) for centre in recent]
    missing = rng.choice([-1, 0, 1], p=[0.8, 0.08, 0.12])
    return [None if index == missing else place for index, place in enumerate(places)]
