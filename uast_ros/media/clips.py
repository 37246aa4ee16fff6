"""The clips of the tracking benchmarks, in the layouts that their authors publish.

Clips that a list names may be absent, as the benchmarks can be downloaded in parts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.images import read_image
from uast_ros.media.labels import read_labels
from uast_ros.media.tables import read_text
from uast_ros.media.video import Video

MATLAB_ORIGIN = np.array([1, 1, 0, 0])  # OTB, UAV123 and LaSOT count pixels from 1.
LASOT_TEST_LIST = "testing_set.txt"
GOT10K_FPS = 10

# Where OTB labels only a part of a folder: the number of the first frame with a label.
OTB_PARTS = {"david": 300, "diving": 1, "football1": 1, "freeman3": 1, "freeman4": 1}
OTB_LATE_STARTS = {"tiger1": 5}  # Labelled frames that the benchmark passes over.
# Where UAV123 cuts a video into NAME_1, NAME_2 and so on: the first frame of each.
UAV123_PARTS = {
    "bird1": (1, 775, 1573),
    "car1": (1, 751, 1627),
    "car6": (1, 487, 1807, 2953, 3925),
    "car8": (1, 1357),
    "car16": (1, 415),
    "group1": (1, 1333, 2515, 3925),
    "group2": (1, 907, 1771),
    "group3": (1, 1567, 2827, 4369),
    "person2": (1, 1189),
    "person4": (1, 1501),
    "person5": (1, 877),
    "person7": (1, 1249),
    "person8": (1, 1075),
    "person12": (1, 601),
    "person14": (1, 847, 1813),
    "person17": (1, 1501),
    "person19": (1, 1243, 2791),
    "truck4": (1, 577),
    "uav1": (1, 1555, 2473),
}


class Frames(Video):
    """A folder of numbered images: all of them, or those with these numbers."""

    def __init__(self, folder: Path, numbers: range | None = None, fps: float | None = None):
        super().__init__(folder, fps)
        if numbers is not None:
            by_number = {int(path.stem): path for path in self.files if path.stem.isdecimal()}
            if missing := set(numbers).difference(by_number):
                raise InputError(f"{folder} lacks frame {min(missing)}, which has a label")
            self.files = [by_number[number] for number in numbers]
            self.length = len(numbers)

    def _read_image(self, path: Path) -> Array:
        return read_image(path)  # The benchmarks hold a few damaged JPEGs, and score them too.


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Frames
    labels: Array  # x, y, w, h for each frame, 0-based; NaN where the target is absent.
    category: str = ""
    withheld: bool = False  # Only the first label is public, and the others are NaN.

    def __post_init__(self) -> None:
        if self.frames.length != len(self.labels):
            raise InputError(
                f"{self.name} has {self.frames.length} frames but {len(self.labels)} labels"
            )


def listed(path: Path) -> list[str]:
    """Reads the names in a list of clips, and drops repeats."""
    if not path.is_file():
        raise InputError(f"{path} is missing, or not a file; it should list the clips of the split")
    return list(dict.fromkeys(_words(path)))


def _words(path: Path) -> list[str]:
    return re.findall(r'[^\s,;"]+', read_text(path))


def _grades(path: Path, frames: int) -> Array:
    """Reads a whole number for each frame, such as how much of the target shows."""
    words = _words(path)[:frames]
    if len(words) < frames or not all(map(str.isdecimal, words)):
        raise InputError(f"{path} must hold a whole number for each of {frames} frames")
    return np.array(words, int)


def otb100(root: Path) -> Iterator[Clip]:
    """NAME/img/ and NAME/groundtruth_rect.txt; with two targets, groundtruth_rect.N.txt."""
    for path in sorted(root.glob("*/groundtruth_rect*.txt")):
        if not read_text(path).strip():  # Human4's first is empty.
            continue
        name = path.parent.name
        labels, numbers = read_labels(path) - MATLAB_ORIGIN, None
        if first := OTB_PARTS.get(name.lower()):
            numbers = range(first, first + len(labels))
        if late := OTB_LATE_STARTS.get(name.lower()):
            frames = Clip(name, Frames(path.parent / "img"), labels).frames.length
            labels, numbers = labels[late:], range(1 + late, 1 + frames)
        target = Path(path.stem).suffix.replace(".", "-")
        yield Clip(name + target, Frames(path.parent / "img", numbers), labels)


def uav123(root: Path) -> Iterator[Clip]:
    """anno/UAV123/NAME.txt, and the frames in data_seq/UAV123/."""
    parts = {
        f"{video}_{part}": (video, first)
        for video, firsts in UAV123_PARTS.items()
        for part, first in enumerate(firsts, 1)
    }
    for path in sorted(root.glob("anno/UAV123/[!.]*.txt")):
        video, first = parts.get(path.stem, (path.stem, 1))
        if (folder := root / "data_seq" / "UAV123" / video).is_dir():
            labels = read_labels(path) - MATLAB_ORIGIN
            yield Clip(path.stem, Frames(folder, range(first, first + len(labels))), labels)


def lasot(root: Path, split: Path) -> Iterator[Clip]:
    """CLASS/CLASS-N/, or CLASS-N/ alone, with img/, groundtruth.txt and two files of absence."""
    for name in listed(split):
        category = name.rpartition("-")[0]
        if folder := next(filter(Path.is_dir, (root / category / name, root / name)), None):
            labels = read_labels(folder / "groundtruth.txt") - MATLAB_ORIGIN
            for flags in "full_occlusion.txt", "out_of_view.txt":
                labels[_grades(folder / flags, len(labels)) > 0] = np.nan
            yield Clip(name, Frames(folder / "img", range(1, 1 + len(labels))), labels, category)


def got10k(root: Path, split: Path, least_cover: int = 1) -> Iterator[Clip]:
    """NAME/ with the frames, groundtruth.txt, and cover.label: how much shows, from 0 to 8."""
    for folder in filter(Path.is_dir, (root / name for name in listed(split))):
        frames, labels = Frames(folder, fps=GOT10K_FPS), read_labels(folder / "groundtruth.txt")
        if len(labels) == 1 < frames.length:
            unknown = np.full((frames.length - 1, 4), np.nan)
            yield Clip(folder.name, frames, np.vstack([labels, unknown]), withheld=True)
            continue
        labels[1:][_grades(folder / "cover.label", len(labels))[1:] < least_cover] = np.nan
        category = re.search(r"object_class: *(.*)", read_text(folder / "meta_info.ini"))
        yield Clip(folder.name, frames, labels, category[1].strip() if category else "")
