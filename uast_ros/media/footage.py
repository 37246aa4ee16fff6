"""Labelled footage: a folder of sequences, each a video, images or a bag with groundtruth.txt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.images import image_files
from uast_ros.media.labels import read_labels
from uast_ros.media.video import VIDEO_SUFFIXES, Picture, Video


class Sample(NamedTuple):
    stamp: float  # Seconds.
    image: Array
    label: Array  # x, y, w, h; NaN where the target is absent.


class Pictures(Protocol):
    """A video, or a bag's camera."""

    problems: list[str]

    def pictures(self) -> Iterator[Picture]: ...


@dataclass(frozen=True)
class Sequence:
    name: str
    video: Iterable[tuple[int, Array]]  # Stamps in nanoseconds, and BGR pictures.
    labels: Array

    def __iter__(self) -> Iterator[Sample]:
        frames = 0
        for frames, (stamp, image) in enumerate(self.video, 1):
            if frames <= len(self.labels):
                yield Sample(stamp / 1e9, image, self.labels[frames - 1])
        if frames != len(self.labels):
            raise InputError(
                f"{self.name} has {frames} frames but {len(self.labels)} labels; "
                "write nan,nan,nan,nan for a frame without the target"
            )


@dataclass(frozen=True)
class _EveryFrame:
    """Stops at a frame that is lost, since the labels after it would go with the wrong frames."""

    folder: Path
    source: Pictures
    length: int

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        expected = 0
        for number, stamp, image in self.source.pictures():
            if number != expected:
                break
            yield stamp, image
            expected += 1
        if self.source.problems and expected < self.length:
            causes = "; ".join(self.source.problems)
            raise InputError(f"{self.folder} lacks frame {expected}; {causes}")


def find_sequences(folder: Path) -> list[Sequence]:
    """The sequences in the folder's subfolders, sorted by name; or the one that it is itself."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    files = [*folder.glob("*"), *folder.glob("*/*")]
    labels = sorted(path for path in files if path.name.lower() == "groundtruth.txt")
    if not labels:
        raise InputError(f"neither {folder} nor its subfolders hold a groundtruth.txt")
    return [_sequence(path) for path in labels]


def _sequence(labels_path: Path) -> Sequence:
    folder = labels_path.parent
    videos = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES)
    if len(videos) > 1:
        raise InputError(f"{folder} holds several videos: {', '.join(v.name for v in videos)}")
    images = folder / "img" if (folder / "img").is_dir() else folder
    video: Pictures
    if videos or image_files(images):
        video, labels = Video(videos[0] if videos else images), read_labels(labels_path)
    else:
        from uast_ros.media.bag_footage import labelled_bag  # Only a bag needs rosbags.

        video, labels = labelled_bag(labels_path)
    if np.isnan(labels[0, 0]):
        raise InputError(f"{labels_path}: the target must be visible in the first frame")
    return Sequence(folder.resolve().name, _EveryFrame(folder, video, len(labels)), labels)
