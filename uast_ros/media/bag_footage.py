"""A recorded flight as labelled footage."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.bags.bag import Bag, is_bag
from uast_ros.media.bags.topics import CameraTopics, camera_topics
from uast_ros.media.labels import label_box, read_labels
from uast_ros.media.source import BagSource, Shot
from uast_ros.media.tables import Table, read_text
from uast_ros.media.video import Picture

TOPIC_FILE = "image_topic.txt"  # Names the camera, where the bag has several.


class BagCamera:
    """The frames of a bag's camera: all of them, or the stretch that has these stamps."""

    def __init__(self, path: Path, topic_file: Path, stamps: list[int]) -> None:
        # The bag stays open, as footage is read many times and a compressed bag is slow to open.
        self._bag, self._stamps = Bag(path), stamps
        given = CameraTopics(read_text(topic_file).strip() if topic_file.exists() else "")
        self._topics = camera_topics(self._bag, given, f"write in {topic_file}: ")
        self.problems: list[str] = []

    def pictures(self) -> Iterator[Picture]:
        """Yields 8-bit BGR pictures, numbered and stamped from the first."""
        source = BagSource(self._bag, self._topics)
        first, levels = None, None
        for shot in self._labelled(source.shots()) if self._stamps else source.shots():
            first, self.problems = first or shot, source.problems
            shot.frame.steady_levels(levels)
            levels = shot.frame.levels
            number = shot.number - (first.number if self._stamps else 0)
            yield Picture(number, shot.stamp - first.stamp, shot.frame.bgr())
        self.problems = source.problems

    def _labelled(self, shots: Iterator[Shot]) -> Iterator[Shot]:
        stretch = dropwhile(lambda shot: shot.stamp != self._stamps[0], shots)
        for stamp in self._stamps:
            shot = next(stretch, None)
            if shot is None or shot.stamp > stamp:
                raise InputError(f"{self._bag.path} has no frame with the labelled stamp {stamp}")
            if shot.stamp < stamp:
                raise InputError(
                    f"{self._bag.path} has a frame at {shot.stamp}, between two labels: give "
                    "it a row, with nan,nan,nan,nan if the target is absent"
                )
            yield shot


def labelled_bag(labels_path: Path) -> tuple[BagCamera, Array]:
    """Opens the bag that the labels lie in, or beside. Labels with stamps may cover a part."""
    folder = labels_path.parent
    inner = [path for path in sorted(folder.glob("[!.]*")) if path.is_dir() and is_bag(path)]
    bags = [folder] if is_bag(folder) else inner
    if len(bags) != 1:
        found = "several bags" if bags else "no images, video or bag"
        raise InputError(f"{folder} holds {found} beside its {labels_path.name}")
    stamps: list[int] = []
    table = Table.open(labels_path)
    if table and "stamp" in table.columns:
        frames = table.by_frame(label_box)
        if len({target for rows in frames.values() for target in rows}) != 1:
            raise InputError(f"{labels_path} must hold the boxes of exactly one target")
        stamps = [stamp for _, stamp in frames if stamp is not None]
        boxes = [box or [math.nan] * 4 for rows in frames.values() for box in rows.values()]
        labels = np.array(boxes, float)
    else:
        labels = read_labels(labels_path)
    return BagCamera(bags[0], folder / TOPIC_FILE, stamps), labels
