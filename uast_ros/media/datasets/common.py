"""What the readers yield, and the kinds of label file that several of them read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.media.images import image_files


@dataclass(frozen=True)
class Label:
    box: Box
    category: str = ""
    track: str = ""  # The same for one object throughout a video; empty in a still.
    mask: Array | None = None  # As large as the picture; non-zero on the object.


Picture = tuple[Path | Array, list[Label]]  # An image file, or a video's frame.


def masked(mask: Array, category: str = "", track: str = "") -> Label:
    mask = mask.astype(np.uint8)
    return Label(Box(*cv2.boundingRect(mask)), category, track, mask)


def paired(images: Path, labels: Path, suffix: str) -> Iterator[tuple[Path, Path]]:
    """Each image below `images` that has a label file of its name below `labels`."""
    by_name = {path.stem: path for path in labels.rglob(f"*{suffix}")}
    for image in image_files(images, recursive=True):
        if image.stem in by_name:
            yield image, by_name[image.stem]


def xml_labels(path: Path, origin: int, clip: str = "") -> list[Label]:
    """Pascal VOC's XML, whose boxes name their first and last pixels, counted from `origin`."""
    root = ElementTree.parse(path).getroot()
    found = []
    for item in root.findall("object") + root.findall("object/part[name='head']"):
        name = item.findtext("name", "")
        if item.findtext("difficult") != "1" and name != "DontCare":
            left, top, right, bottom = (
                float(item.findtext(f"bndbox/{key}", ""))
                for key in ("xmin", "ymin", "xmax", "ymax")
            )
            box = Box(left - origin, top - origin, right - left + 1, bottom - top + 1)
            track = clip and f"{clip}/{int(item.findtext('trackid', ''))}"
            found.append(Label(box, name, track))
    return found
