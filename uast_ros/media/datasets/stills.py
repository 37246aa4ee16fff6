"""Data sets of single pictures."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from uast_ros.boxes import Box
from uast_ros.media.datasets.common import Label, Picture, masked, paired, xml_labels
from uast_ros.media.images import read_image
from uast_ros.media.tables import number_rows


def masks(images: Path, labels: Path) -> Iterator[Picture]:
    """DUTS and ECSSD: a PNG mask for each still. Its largest part is the object."""
    for image, path in paired(images, labels, ".png"):
        mask = (read_image(path, cv2.IMREAD_GRAYSCALE) > 127).astype(np.uint8)
        count, parts, stats, _ = cv2.connectedComponentsWithStats(mask)
        if count > 1:
            largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
            # Most DUTS names begin with an ImageNet class.
            yield image, [masked(parts == largest, category=image.stem.rpartition("_")[0])]


def voc(images: Path, labels: Path) -> Iterator[Picture]:
    """Pascal VOC and HIT-UAV: an XML file for each still. People's heads count as objects."""
    for image, path in paired(images, labels, ".xml"):
        yield image, xml_labels(path, origin=1)


def imagenet_det(images: Path, labels: Path) -> Iterator[Picture]:
    """ImageNet DET: as Pascal VOC, but 0-based. Many of its stills have no object."""
    for image, path in paired(images, labels, ".xml"):
        if found := xml_labels(path, origin=0):
            yield image, found


def coco(images: Path, labels: Path) -> Iterator[Picture]:
    """COCO and NWPU VHR-10: one JSON file. Images that it lists may be absent."""
    index = json.loads(labels.read_bytes())
    objects = defaultdict(list)
    for item in index["annotations"]:
        if not item.get("iscrowd"):
            objects[item["image_id"]].append(Label(Box(*item["bbox"]), str(item["category_id"])))
    for entry in index["images"]:
        if (images / entry["file_name"]).exists():
            yield images / entry["file_name"], objects[entry["id"]]


def yolo(images: Path, labels: Path) -> Iterator[Picture]:
    """A text file for each still: class, then centre and size as shares of the picture."""
    for image, path in paired(images, labels, ".txt"):
        height, width = read_image(image).shape[:2]
        boxes = [(Box.around(*row[1:5]), f"{row[0]:g}") for row in number_rows(path)]
        yield image, [Label(box.scaled(width, height), name) for box, name in boxes]


def visdrone(images: Path, labels: Path) -> Iterator[Picture]:
    """VisDrone-DET: box, score, class, truncation, occlusion. Score 0 marks an ignored region."""
    for image, path in paired(images, labels, ".txt"):
        rows = [row for row in number_rows(path) if row[4] and row[7] < 2]
        yield image, [Label(Box(*row[:4]), f"{row[5]:g}") for row in rows]
