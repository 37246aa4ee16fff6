"""Data sets that show each individual in many separate pictures."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2

from uast_ros.boxes import Box
from uast_ros.media.datasets.common import Label, Picture, masked
from uast_ros.media.images import image_files, read_image

MARKET_BOX = Box(7, 3, 50, 122)  # Where a person usually stands in Market-1501's 64×128 crops.
MARKET_JUNK = "0000", "-1"  # These identities mark false detections.


def market1501(images: Path, labels: Path) -> Iterator[Picture]:
    """Market-1501: crops named PERSON_cCAMERA…, so both paths name one folder of them.

    The camera serves as the category, so that negatives have the same light and background.
    """
    for path in image_files(images):
        person, shot = path.stem.split("_")[:2]
        if person not in MARKET_JUNK:
            yield path, [Label(MARKET_BOX, shot[:2], person)]


def eth80(images: Path, labels: Path) -> Iterator[Picture]:
    """ETH-80: views named THING-ELEVATION-AZIMUTH.png, each with a mask in NAME-map.png."""
    masks = {path.stem.removesuffix("-map"): path for path in labels.rglob("*-map.png")}
    for path in image_files(images, recursive=True):
        if path.stem in masks:
            thing = path.stem.partition("-")[0]
            mask = read_image(masks[path.stem], cv2.IMREAD_GRAYSCALE) > 127
            yield path, [masked(mask, thing.rstrip("0123456789"), thing)]
